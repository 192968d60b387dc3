/* The lowest level from C. */
#include <corbel/corbel.h>

corbel_status fetch_column_from_c(const int* matrix, int* column);

/* Sends a 4 by 3 matrix to GPU 0, and fetches its middle column with a wait that is a task. */
corbel_status fetch_column_from_c(const int* matrix, int* column) {
  corbel_gpu_block block = NULL;
  corbel_gpu_stream stream = NULL;
  corbel_status status = corbel_gpu_allocate(&block, 0, 12 * sizeof(int), CORBEL_SITE);
  if (status == CORBEL_OK) status = corbel_gpu_stream_create(&stream, 0);

  const corbel_dimension rows = {4, sizeof(int), 3 * sizeof(int)};
  const corbel_gpu_copy_layout up = {sizeof up, {block, NULL, 0}, {NULL, matrix, 0}, 12 * sizeof(int), 0, NULL, NULL};
  const corbel_gpu_copy_layout down = {
      sizeof down, {NULL, column, 0}, {block, NULL, sizeof(int)}, sizeof(int), 1, &rows, NULL};
  if (status == CORBEL_OK) status = corbel_gpu_copy(stream, &up, CORBEL_SITE);
  if (status == CORBEL_OK) status = corbel_gpu_start_copy(stream, &down, CORBEL_SITE);

  corbel_scope scope;
  if (status == CORBEL_OK) status = corbel_scope_open(&scope);
  if (status == CORBEL_OK) {
    const corbel_status begun = corbel_gpu_begin_wait(&scope, stream, CORBEL_SITE);
    const corbel_status joined = corbel_scope_join(&scope, CORBEL_SITE);
    status = begun != CORBEL_OK ? begun : joined;
  }
  corbel_gpu_stream_destroy(stream);
  corbel_gpu_deallocate(block);
  return status;
}

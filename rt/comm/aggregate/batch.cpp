// The owner's end of a batch.
#include "rt/base/error.hpp"
#include "rt/comm/handlers.hpp"

namespace corbel::rt::comm {

void handle_batch(const message& /*arrived*/) { throw failure(CORBEL_BAD_ARGUMENT, "its kind is unknown"); }

}  // namespace corbel::rt::comm

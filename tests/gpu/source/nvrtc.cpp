// usage: gpu_nvrtc DIRECTORY
// Compiles with NVRTC each source that CORBEL_TEST_CUDA_SOURCES has left there. Exits with 77 where there is no NVRTC.
#include "rt/gpu/backend/nvrtc.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"

int main(int count, char** arguments) {
  namespace rt = corbel::rt;
  if (count != 2) {
    fmt::print(stderr, "usage: gpu_nvrtc DIRECTORY\n");
    return 2;
  }
  if (!HAS_NVRTC) {
    fmt::print("skipped: CMake found no NVRTC. Install the CUDA toolkit, or set CUDA_HOME, and configure again.\n");
    return 77;
  }
  int compiled = 0;
  int failed = 0;
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(arguments[1], ignored)) {
    const std::string path = file.path();
    if (!path.ends_with(".cu")) continue;
    try {
      rt::gpu::compile_to_image(rt::read_file(path).value(), path.ends_with(".exact.cu"), 75);
      ++compiled;
    } catch (const rt::failure& problem) {
      fmt::print("{} does not compile:\n{}\n", path, problem.what());
      ++failed;
    }
  }
  fmt::print("{} of the {} kernels in {} compile\n", compiled, compiled + failed, arguments[1]);
  return compiled != 0 && failed == 0 ? 0 : 1;
}

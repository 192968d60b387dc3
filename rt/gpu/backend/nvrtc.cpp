// Finding NVRTC, and choosing its options.
#include "rt/gpu/backend/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

#include "rt/gpu/backend/cuda_api.hpp"
#include "rt/gpu/backend/library.hpp"

namespace corbel::rt::gpu {
namespace {

struct nvrtc_library : cuda::nvrtc_calls {
  int major = 0;
  int minor = 0;
  std::vector<int> architectures;

  void check(cuda::nvrtc_result result) const {
    if (result == cuda::nvrtc_result::success) return;
    throw failure(CORBEL_GPU_ERROR, fmt::format("NVRTC failed: {}", GetErrorString(result)));
  }

  using size_call = cuda::nvrtc_result (*)(cuda::program, std::size_t*);
  using bytes_call = cuda::nvrtc_result (*)(cuda::program, char*);
  [[nodiscard]] std::string output(cuda::program of, size_call size, bytes_call bytes) const {
    std::size_t count = 0;
    check(size(of, &count));
    std::string all(count, '\0');
    check(bytes(of, all.data()));
    return all;
  }
};

// Relaxed: it is set before any device is open.
constinit std::atomic<int> newest_preferred_nvrtc{INT_MAX};
constinit std::mutex nvrtc_loading;
constinit const nvrtc_library* loaded_nvrtc = nullptr;

std::vector<std::string> nvrtc_files() {
  std::vector<std::string> folders{""};
  for (const char* const root :
       std::array<const char*, 3>{std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), "/usr/local/cuda"}) {
    if (root == nullptr || *root == '\0') continue;
    for (const char* const part : {"/lib64/", "/lib/"}) folders.push_back(std::string(root) + part);
  }
  std::vector<std::string> files;
  for (const auto& [major, suffix] : {std::pair(13, ".13"), {12, ".12"}, {11, ".11.2"}, {0, ""}}) {
    if (major > newest_preferred_nvrtc.load(std::memory_order_relaxed)) continue;
    for (const std::string& folder : folders) files.push_back(folder + "libnvrtc.so" + suffix);
  }
  return files;
}

vendor_library open_nvrtc() {
  try {
    return vendor_library(nvrtc_files());
  } catch (const nothing_found& reason) {
    throw failure(CORBEL_GPU_ERROR,
                  fmt::format("NVRTC, which compiles kernels for CUDA, cannot be loaded: {}\n"
                              "Install the CUDA toolkit, and set CUDA_HOME or LD_LIBRARY_PATH; or use --gpus opencl.",
                              reason.what()));
  }
}

const nvrtc_library& nvrtc() {
  const std::lock_guard hold(nvrtc_loading);
  if (loaded_nvrtc != nullptr) return *loaded_nvrtc;
  const vendor_library file = open_nvrtc();
  auto made = std::make_unique<nvrtc_library>();
#define CORBEL_FIND(name, returned, parameters) file.find("nvrtc" #name, made->name);
  CORBEL_NVRTC_CALLS(CORBEL_FIND)
#undef CORBEL_FIND
  made->check(made->Version(&made->major, &made->minor));
  int count = 0;
  made->check(made->GetNumSupportedArchs(&count));
  made->architectures.resize(static_cast<std::size_t>(count));
  made->check(made->GetSupportedArchs(made->architectures.data()));
  // NVRTC loads this by its name alone, which finds it outside the loader's folders only if it is loaded already.
  if (const std::size_t slash = file.file().rfind('/'); slash != std::string::npos) {
    const std::string builtins =
        fmt::format("{}/libnvrtc-builtins.so.{}.{}", file.file().substr(0, slash), made->major, made->minor);
    ::dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  }
  loaded_nvrtc = made.release();
  return *loaded_nvrtc;
}

}  // namespace

std::string compile_to_image(const std::string& source, bool is_exact, int architecture) {
  const nvrtc_library& compiler = nvrtc();
  int known = 0;
  for (const int each : compiler.architectures) known = each <= architecture ? std::max(known, each) : known;
  if (known == 0) {
    throw failure(CORBEL_GPU_ERROR, fmt::format("NVRTC {}.{} no longer compiles for sm_{}. Install an older one.",
                                                compiler.major, compiler.minor, architecture));
  }
  const bool makes_cubin = known == architecture;
  const std::string target = fmt::format("--gpu-architecture={}_{}", makes_cubin ? "sm" : "compute", known);
  const std::array options{target.c_str(), compiler.major >= 12 ? "-std=c++20" : "-std=c++17",
                           "--device-as-default-execution-space", is_exact ? "--fmad=false" : "--fmad=true"};

  cuda::program program = nullptr;
  compiler.check(compiler.CreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<cuda::program, decltype(compiler.DestroyProgram)> owner(&program, compiler.DestroyProgram);
  if (const auto result = compiler.CompileProgram(program, static_cast<int>(options.size()), options.data());
      result != cuda::nvrtc_result::success) {
    std::string log = compiler.output(program, compiler.GetProgramLogSize, compiler.GetProgramLog);
    std::erase(log, '\0');
    if (result != cuda::nvrtc_result::compilation) log = fmt::format("{}\n{}", compiler.GetErrorString(result), log);
    throw failure(CORBEL_GPU_ERROR, log);
  }
  return makes_cubin ? compiler.output(program, compiler.GetCUBINSize, compiler.GetCUBIN)
                     : compiler.output(program, compiler.GetPTXSize, compiler.GetPTX);
}

void prefer_nvrtc_up_to(int major_version) noexcept {
  newest_preferred_nvrtc.store(major_version, std::memory_order_relaxed);
}

}  // namespace corbel::rt::gpu

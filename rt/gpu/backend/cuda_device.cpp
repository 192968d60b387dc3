// CUDA's devices. Each uses its primary context, which it shares with the CUDA runtime and so with libraries.
#include <corbel/abi/gpu.h>

#include <algorithm>
#include <array>

#include "rt/base/log.hpp"
#include "rt/base/text.hpp"
#include "rt/gpu/backend/backends.hpp"
#include "rt/gpu/backend/cuda_stream.hpp"
#include "rt/gpu/backend/library.hpp"
#include "rt/gpu/backend/nvrtc.hpp"
#include "rt/gpu/backend/spare_thread.hpp"

namespace corbel::rt::gpu {
namespace {

class cuda_device final : public driver_device {
 public:
  explicit cuda_device(int ordinal) {
    check_cuda(cu.DeviceGet(&device_, ordinal), "cuDeviceGet");
    traits_.backend = CORBEL_CUDA;
    traits_.ordinal = ordinal;
    std::array<char, 256> text{};
    constexpr int room = text.size() - 1;
    check_cuda(cu.DeviceGetName(text.data(), room, device_), "cuDeviceGetName");
    traits_.name = text.data();
    if (cu.DeviceGetPCIBusId(text.data(), room, device_) == cuda::result::success) {
      traits_.pci_address = lower_case(text.data());
    }
    std::size_t bytes = 0;
    check_cuda(cu.DeviceTotalMem(&bytes, device_), "cuDeviceTotalMem");
    traits_.memory = traits_.largest_block = bytes;
    traits_.compute_units = static_cast<std::size_t>(attribute(cuda::device_attribute::multiprocessors));
  }

  [[nodiscard]] const device_traits& traits() const noexcept override { return traits_; }

  void open() override { check_cuda(cu.DevicePrimaryCtxRetain(&context_, device_), "cuDevicePrimaryCtxRetain"); }

  [[nodiscard]] void* native_context() const noexcept override { return context_; }
  [[nodiscard]] void* native_device() const noexcept override { return nullptr; }

  void* allocate(std::size_t bytes) override {
    cuda::address made = 0;
    run_aside([&] {
      const current_context inside(context_);
      const cuda::result result = cu.MemAlloc(&made, std::max<std::size_t>(bytes, 1));
      if (result == cuda::result::out_of_memory) {
        made = 0;
      } else {
        check_cuda(result, "cuMemAlloc");
      }
    });
    return reinterpret_cast<void*>(made);
  }

  void deallocate(void* block) noexcept override {
    try {
      run_aside([&] {
        const current_context inside(context_);
        // cuMemFree only "may" wait. Any stream may use the block, the program's own among them.
        cu.CtxSynchronize();
        check_cuda(cu.MemFree(reinterpret_cast<cuda::address>(block)), "cuMemFree");
      });
    } catch (const std::exception& problem) {
      log_debug(problem.what());  // a device's failure lasts, so the next wait reports it
    }
  }

  std::unique_ptr<driver_stream> make_stream() override {
    return make_cuda_stream(context_, static_cast<std::size_t>(attribute(cuda::device_attribute::max_pitch)));
  }

  std::vector<std::unique_ptr<compiled_function>> compile(const std::string& source, bool is_exact,
                                                          std::span<const char* const> names) override {
    const int architecture = 10 * attribute(cuda::device_attribute::major) + attribute(cuda::device_attribute::minor);
    const std::string image = compile_to_image(source, is_exact, architecture);
    const current_context inside(context_);
    cuda::module module = nullptr;  // never unloaded
    check_cuda(cu.ModuleLoadData(&module, image.data()), "cuModuleLoadData");
    std::vector<std::unique_ptr<compiled_function>> functions;
    for (const char* const name : names) {
      auto made = std::make_unique<cuda_function>();
      check_cuda(cu.ModuleGetFunction(&made->entry, module, name), "cuModuleGetFunction");
      check_cuda(cu.FuncGetAttribute(&made->most_threads, cuda::function_attribute::max_threads_per_block, made->entry),
                 "cuFuncGetAttribute");
      functions.push_back(std::move(made));
    }
    return functions;
  }

 private:
  [[nodiscard]] int attribute(cuda::device_attribute which) const {
    int value = 0;
    check_cuda(cu.DeviceGetAttribute(&value, which, device_), "cuDeviceGetAttribute");
    return value;
  }

  cuda::device device_ = 0;
  device_traits traits_;
  cuda::context context_ = nullptr;  // never released
};

}  // namespace

device_list find_cuda_devices() {
  load_cuda();
  int version = 0;  // 1000 * major + 10 * minor
  check_cuda(cu.DriverGetVersion(&version), "cuDriverGetVersion");
  prefer_nvrtc_up_to(version / 1000);
  int count = 0;
  check_cuda(cu.DeviceGetCount(&count), "cuDeviceGetCount");
  device_list found;
  for (int ordinal = 0; ordinal < count; ++ordinal) found.push_back(std::make_unique<cuda_device>(ordinal));
  if (found.empty()) throw nothing_found("its driver has no device");
  return found;
}

}  // namespace corbel::rt::gpu

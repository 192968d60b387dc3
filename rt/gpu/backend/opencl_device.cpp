// OpenCL's devices: finding them, their memory, and their compiler. Each has a context of its own.
#include <corbel/abi/gpu.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "rt/base/saved_environment.hpp"
#include "rt/base/text.hpp"
#include "rt/gpu/backend/backends.hpp"
#include "rt/gpu/backend/library.hpp"
#include "rt/gpu/backend/opencl_stream.hpp"
#include "rt/gpu/backend/signal_guard.hpp"

namespace corbel::rt::gpu {
namespace {

// Of cl_khr_pci_bus_info, cl_nv_device_attribute_query and cl_amd_device_attribute_query, which not all headers have.
constexpr cl_device_info khr_pci_bus_info = 0x410F;
constexpr cl_device_info nv_pci_bus = 0x4008;
constexpr cl_device_info nv_pci_slot = 0x4009;
constexpr cl_device_info nv_pci_domain = 0x400A;
constexpr cl_device_info amd_topology = 0x4037;

template <class T>
std::optional<T> device_fact(cl_device_id device, cl_device_info which) {
  T value{};
  if (opencl.GetDeviceInfo(device, which, sizeof value, &value, nullptr) != CL_SUCCESS) return std::nullopt;
  return value;
}

// `ask(room, into, needed)` is one of OpenCL's queries.
template <class Ask>
std::string text_from(const Ask& ask) {
  std::size_t bytes = 0;
  if (ask(0, nullptr, &bytes) != CL_SUCCESS) return {};
  std::string text(bytes, '\0');
  if (ask(bytes, text.data(), nullptr) != CL_SUCCESS) return {};
  return std::string(trimmed(text.substr(0, text.find('\0'))));
}

std::string device_text(cl_device_id device, cl_device_info which) {
  return text_from([&](std::size_t room, void* into, std::size_t* needed) {
    return opencl.GetDeviceInfo(device, which, room, into, needed);
  });
}

std::string pci_address_of(cl_device_id device) {
  const std::string extensions = device_text(device, CL_DEVICE_EXTENSIONS);
  const auto has = [&](const char* name) { return extensions.find(name) != std::string::npos; };
  const auto address = [](unsigned domain, unsigned bus, unsigned slot, unsigned function) {
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, slot, function);
  };
  if (has("cl_khr_pci_bus_info")) {
    if (const auto at = device_fact<std::array<cl_uint, 4>>(device, khr_pci_bus_info)) return std::apply(address, *at);
  }
  if (has("cl_nv_device_attribute_query")) {
    const auto bus = device_fact<cl_uint>(device, nv_pci_bus);
    const auto slot = device_fact<cl_uint>(device, nv_pci_slot);
    if (bus && slot)
      return address(device_fact<cl_uint>(device, nv_pci_domain).value_or(0), *bus, *slot >> 3U, *slot & 7U);
  }
  if (has("cl_amd_device_attribute_query")) {
    struct amd_place {
      cl_uint type;  // 1 for PCI Express
      std::array<cl_uchar, 17> unused;
      cl_uchar bus, slot, function;
    };
    const auto at = device_fact<amd_place>(device, amd_topology);
    if (at && at->type == 1) return address(0, at->bus, at->slot, at->function);
  }
  return {};
}

class opencl_device final : public driver_device {
 public:
  opencl_device(cl_platform_id platform, cl_device_id device, int ordinal)
      : platform_(platform),
        device_(device),
        traits_{CORBEL_OPENCL,
                ordinal,
                device_text(device, CL_DEVICE_NAME),
                pci_address_of(device),
                device_fact<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE).value_or(0),
                device_fact<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE).value_or(0),
                device_fact<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS).value_or(1),
                (device_fact<cl_device_type>(device, CL_DEVICE_TYPE).value_or(0) & CL_DEVICE_TYPE_CPU) != 0} {}

  [[nodiscard]] const device_traits& traits() const noexcept override { return traits_; }

  void open() override {
    if (context_ != nullptr) return;
    const signal_guard signals;
    const saved_environment variables;
    const std::array<cl_context_properties, 3> properties{CL_CONTEXT_PLATFORM,
                                                          reinterpret_cast<cl_context_properties>(platform_), 0};
    cl_int code = CL_SUCCESS;
    context_ = opencl.CreateContext(properties.data(), 1, &device_, nullptr, nullptr, &code);
    check_opencl(code, "clCreateContext");
  }

  [[nodiscard]] void* native_context() const noexcept override { return context_; }
  [[nodiscard]] void* native_device() const noexcept override { return device_; }

  void* allocate(std::size_t bytes) override {
    cl_int code = CL_SUCCESS;
    cl_mem made = opencl.CreateBuffer(context_, CL_MEM_READ_WRITE, std::max<std::size_t>(bytes, 1), nullptr, &code);
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_RESOURCES || code == CL_OUT_OF_HOST_MEMORY ||
        code == CL_INVALID_BUFFER_SIZE) {
      return nullptr;
    }
    check_opencl(code, "clCreateBuffer");
    return made;
  }

  // The driver keeps it until the commands that use it have ended.
  void deallocate(void* block) noexcept override { opencl.ReleaseMemObject(static_cast<cl_mem>(block)); }

  std::unique_ptr<driver_stream> make_stream() override { return make_opencl_stream(context_, device_); }

  std::vector<std::unique_ptr<compiled_function>> compile(const std::string& source, bool is_exact,
                                                          std::span<const char* const> names) override {
    const signal_guard signals;
    const char* text = source.c_str();
    cl_int code = CL_SUCCESS;
    const opencl_owner<cl_program, &opencl_calls::ReleaseProgram> program(
        opencl.CreateProgramWithSource(context_, 1, &text, nullptr, &code));
    check_opencl(code, "clCreateProgramWithSource");
    code = opencl.BuildProgram(program.get(), 1, &device_, build_options(is_exact), nullptr, nullptr);
    if (code == CL_BUILD_PROGRAM_FAILURE) {
      throw failure(CORBEL_GPU_ERROR, text_from([&](std::size_t room, void* into, std::size_t* needed) {
                      return opencl.GetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, room, into,
                                                        needed);
                    }));
    }
    check_opencl(code, "clBuildProgram");
    std::vector<std::unique_ptr<compiled_function>> functions;
    for (const char* const name : names) functions.push_back(function_of(program.get(), name));
    return functions;
  }

 private:
  // Without -w, PoCL writes the number of warnings to standard error.
  [[nodiscard]] const char* build_options(bool is_exact) const {
    const auto single = device_fact<cl_device_fp_config>(device_, CL_DEVICE_SINGLE_FP_CONFIG).value_or(0);
    const bool rounds = is_exact && (single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    return rounds ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
  }

  // A kernel keeps its program.
  std::unique_ptr<compiled_function> function_of(cl_program program, const char* name) const {
    auto made = std::make_unique<opencl_function>();
    cl_int code = CL_SUCCESS;
    made->kernel.reset(opencl.CreateKernel(program, name, &code));
    check_opencl(code, "clCreateKernel");
    check_opencl(opencl.GetKernelWorkGroupInfo(made->kernel.get(), device_, CL_KERNEL_WORK_GROUP_SIZE,
                                               sizeof made->most_items, &made->most_items, nullptr),
                 "clGetKernelWorkGroupInfo");
    return made;
  }

  cl_platform_id platform_;
  cl_device_id device_;
  device_traits traits_;
  cl_context context_ = nullptr;  // never released
};

// `ask(room, into, count)` is one of OpenCL's listings, which fails with `none` if it is empty.
template <class Handle, class Ask>
std::vector<Handle> handles_from(const Ask& ask, cl_int none, const char* call) {
  cl_uint count = 0;
  const cl_int code = ask(0, nullptr, &count);
  if (code != none) check_opencl(code, call);
  std::vector<Handle> all(code == none ? 0 : count);
  if (!all.empty()) check_opencl(ask(count, all.data(), nullptr), call);
  return all;
}

}  // namespace

device_list find_opencl_devices() {
  const signal_guard signals;
  const saved_environment variables;
  // PoCL asks hwloc for the machine's memory, and aborts on a pretended one.
  ::unsetenv("HWLOC_SYNTHETIC");
  load_opencl();
  const auto platforms =
      handles_from<cl_platform_id>(opencl.GetPlatformIDs, CL_PLATFORM_NOT_FOUND_KHR, "clGetPlatformIDs");
  if (platforms.empty()) throw nothing_found("no OpenCL driver is installed");
  device_list found;
  std::optional<failure> broken;  // one vendor's, which must not hide the others' devices
  int ordinal = 0;
  for (cl_platform_id platform : platforms) {
    const auto ask = [&](cl_uint room, cl_device_id* into, cl_uint* count) {
      return opencl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, into, count);
    };
    try {
      for (cl_device_id each : handles_from<cl_device_id>(ask, CL_DEVICE_NOT_FOUND, "clGetDeviceIDs")) {
        auto made = std::make_unique<opencl_device>(platform, each, ordinal++);
        if (device_fact<cl_bool>(each, CL_DEVICE_AVAILABLE) == CL_TRUE) found.push_back(std::move(made));
      }
    } catch (const failure& problem) {
      broken = problem;
    }
  }
  if (found.empty() && broken) throw failure(*broken);
  if (found.empty()) throw nothing_found("no OpenCL driver has a device");
  return found;
}

}  // namespace corbel::rt::gpu

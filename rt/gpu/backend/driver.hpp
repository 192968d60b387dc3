// What the rest of rt/gpu needs of a vendor's driver. Each call throws a failure, unless it says otherwise.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace corbel::rt::gpu {

struct device_traits {
  int backend = 0;  // CORBEL_CUDA or CORBEL_OPENCL
  int ordinal = 0;
  std::string name;
  std::string pci_address;  // "0000:3b:00.0", or empty
  std::uint64_t memory = 0;
  std::uint64_t largest_block = 0;
  std::size_t compute_units = 1;
  bool is_cpu = false;
};

// Up to three dimensions, as both vendors copy in one call. Where a count is above 1, its pitch is at least what it
// steps over, and a slice's pitch is a multiple of a row's.
struct pitched_copy {
  struct end {
    void* block = nullptr;  // the driver's; null for the host
    std::byte* host = nullptr;
    std::size_t offset = 0;
    std::size_t row_pitch = 0;
    std::size_t slice_pitch = 0;
  };
  end target;
  end source;
  std::size_t row_bytes = 0;
  std::size_t rows = 1;
  std::size_t slices = 1;
};

struct grid {
  std::array<std::size_t, 3> groups{1, 1, 1};
  std::array<std::size_t, 3> group_size{1, 1, 1};
};

// A block is passed as the address of the driver's pointer to it.
struct launch_argument {
  const void* data;
  std::size_t bytes;
};

// One function of a compiled source.
class compiled_function {
 public:
  virtual ~compiled_function() = default;
  // The most work items in a group.
  [[nodiscard]] virtual std::size_t largest_group() const noexcept = 0;
};

// The `problem` of work for which the driver found no memory. It is known by its address.
inline constexpr char found_no_memory[] = "the driver found no memory for a block at its first use";

// A listener that is still to be called. It must be kept until then.
class driver_notice {
 public:
  virtual ~driver_notice() = default;
  // For now and then during a long wait, since a driver may make no call for work that has failed.
  virtual void look_for_failure() noexcept = 0;
};

// Any thread may use it, and several at once.
class driver_stream {
 public:
  // Only once its work has ended.
  virtual ~driver_stream() = default;
  [[nodiscard]] virtual void* native() const noexcept = 0;

  // `is_awaited` says that the caller will do nothing but wait for it. The call may then block the task, but never its
  // worker.
  virtual void start_copy(const pitched_copy& what, bool is_awaited) = 0;
  // The arguments are copied.
  virtual void start(compiled_function& function, const grid& shape, std::span<const launch_argument> arguments) = 0;

  // Once all work so far has ended, calls `done` once, on any thread and perhaps before this returns. `problem` is null
  // or a text that lasts. If this throws, `done` is never called. The result may be null.
  using listener = void (*)(void* context, const char* problem) noexcept;
  [[nodiscard]] virtual std::unique_ptr<driver_notice> notify(listener done, void* context) = 0;
  // The same, but it may ignore work that the program has started through `native` since the latest of this class's.
  [[nodiscard]] virtual std::unique_ptr<driver_notice> notify_of_own_work(listener done, void* context) {
    return notify(done, context);
  }
};

// Finding a device is cheap. Nothing but `traits` may be called before `open`.
class driver_device {
 public:
  virtual ~driver_device() = default;
  [[nodiscard]] virtual const device_traits& traits() const noexcept = 0;

  // This and `compile` may take seconds and start threads, so they belong on a spare thread.
  virtual void open() = 0;
  [[nodiscard]] virtual void* native_context() const noexcept = 0;
  [[nodiscard]] virtual void* native_device() const noexcept = 0;

  // Null if the device is full.
  virtual void* allocate(std::size_t bytes) = 0;
  // After the work that uses it. May block the task, but never its worker.
  virtual void deallocate(void* block) noexcept = 0;
  virtual std::unique_ptr<driver_stream> make_stream() = 0;

  // The source is OpenCL C or CUDA C++, as the back end needs. Returns the functions of these names. If the source is
  // at fault, the failure's message is the compiler's log alone.
  virtual std::vector<std::unique_ptr<compiled_function>> compile(const std::string& source, bool is_exact,
                                                                  std::span<const char* const> names) = 0;
};

}  // namespace corbel::rt::gpu

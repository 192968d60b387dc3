// The heap for standard containers: an allocator and a std::pmr resource. Each counts to the line that made it.
#pragma once

#include <corbel/memory.hpp>
#include <corbel/site.hpp>

#include <cstddef>
#include <memory_resource>
#include <source_location>
#include <type_traits>

namespace corbel {
inline namespace v1 {

// Pass one to the container: `std::vector<int, allocator<int>> v(allocator<int>{})`. One that the container makes for
// itself works too, but its line is in the standard library. Any of them can free the blocks of any other.
template <class T>
class allocator {
 public:
  using value_type = T;
  using is_always_equal = std::true_type;

  allocator(site where = std::source_location::current()) noexcept : where_(where) {}
  template <class U>
  allocator(const allocator<U>& other) noexcept : where_(other.where()) {}

  [[nodiscard]] T* allocate(std::size_t count) { return static_cast<T*>(detail::allocate_for<T>(count, where_)); }
  void deallocate(T* block, std::size_t count) noexcept { corbel::deallocate(block, count * sizeof(T)); }

  [[nodiscard]] site where() const noexcept { return where_; }

  template <class U>
  bool operator==(const allocator<U>& /*other*/) const noexcept {
    return true;
  }

 private:
  site where_;
};

// Any thread may use it, and any of them can free the blocks of any other.
class memory_resource final : public std::pmr::memory_resource {
 public:
  explicit memory_resource(site where = std::source_location::current()) noexcept : where_(where) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    return corbel::allocate_aligned(bytes, alignment, where_);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t /*alignment*/) override {
    corbel::deallocate(block, bytes);
  }
  [[nodiscard]] bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
    return dynamic_cast<const memory_resource*>(&other) != nullptr;
  }

  site where_;
};

}  // namespace v1
}  // namespace corbel

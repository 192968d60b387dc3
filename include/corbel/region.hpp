// A region: blocks that are all freed when its scope ends.
#pragma once

#include <corbel/abi/memory.h>
#include <corbel/error.hpp>
#include <corbel/memory.hpp>
#include <corbel/site.hpp>

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <source_location>
#include <span>
#include <type_traits>

namespace corbel {
inline namespace v1 {

// Several tasks may allocate from one at once. It runs no destructors. As a std::pmr resource it counts to the line
// that made it, and frees nothing early.
class region final : public std::pmr::memory_resource {
 public:
  explicit region(site where = std::source_location::current()) : where_(where) {
    detail::check(corbel_region_create(&handle_, where.handle()));
  }
  // The name is for reports.
  explicit region(const char* name, site where = std::source_location::current()) : region(where.named(name)) {}
  region(const region&) = delete;
  region& operator=(const region&) = delete;
  ~region() override { corbel_region_destroy(handle_); }

  // Uninitialised. Do not free or resize the block.
  [[nodiscard]] void* allocate(std::size_t bytes, std::size_t alignment = detail::block_alignment,
                               site where = std::source_location::current()) {
    void* block;
    detail::check(corbel_region_allocate(&block, handle_, bytes, alignment, where.handle()));
    return block;
  }

  // `count` value-initialised objects.
  template <class T>
  [[nodiscard]] std::span<T> make_span(std::size_t count, site where = std::source_location::current()) {
    static_assert(std::is_trivially_destructible_v<T>,
                  "a region runs no destructors: use corbel::make_owned, or a std::pmr container over the region");
    T* const first = static_cast<T*>(allocate(detail::bytes_for<T>(count), alignof(T), where));
    std::uninitialized_value_construct_n(first, count);
    return {first, count};
  }

  [[nodiscard]] corbel_region* handle() const noexcept { return handle_; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override { return allocate(bytes, alignment, where_); }
  void do_deallocate(void* /*block*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
  [[nodiscard]] bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
    return this == &other;
  }

  corbel_region* handle_ = nullptr;
  site where_;
};

}  // namespace v1
}  // namespace corbel

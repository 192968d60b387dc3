// Memory for a standard pool, which must never be refused any: libstdc++'s swallows the failure to list a new chunk,
// and then uses that chunk.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <string_view>

#include "rt/base/shortage.hpp"

namespace corbel::rt {

// Asks `source` as `insist` does. `problem` outlives it.
class insistent_memory final : public std::pmr::memory_resource {
 public:
  explicit insistent_memory(std::string_view problem,
                            std::pmr::memory_resource& source = *std::pmr::new_delete_resource()) noexcept
      : problem_(problem), source_(source) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    return insist(problem_, [&] { return source_.allocate(bytes, alignment); });
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    source_.deallocate(block, bytes, alignment);
  }
  [[nodiscard]] bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::string_view problem_;
  std::pmr::memory_resource& source_;
};

}  // namespace corbel::rt

// A standard pool whose source of memory fails once, at each request in turn.
#include "rt/base/insistent_memory.hpp"

#include <gtest/gtest.h>

#include <map>
#include <new>

namespace corbel::rt {
namespace {

class failing_once final : public std::pmr::memory_resource {
 public:
  explicit failing_once(int request) noexcept : countdown_(request) {}
  [[nodiscard]] bool has_failed() const noexcept { return countdown_ <= 0; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (--countdown_ == 0) throw std::bad_alloc();
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    std::pmr::new_delete_resource()->deallocate(block, bytes, alignment);
  }
  [[nodiscard]] bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
    return this == &other;
  }

  int countdown_;
};

TEST(insistent_memory, keeps_every_failure_from_a_pool) {
  int request = 1;
  for (;; ++request) {
    failing_once source(request);
    insistent_memory memory("there is no memory for the test", source);
    std::pmr::unsynchronized_pool_resource pool(&memory);
    std::pmr::map<int, int> squares(&pool);
    for (int key = 0; key < 200; ++key) squares[key] = key * key;
    for (int key = 0; key < 200; ++key) ASSERT_EQ(squares.at(key), key * key);
    if (!source.has_failed()) break;
  }
  EXPECT_GT(request, 3) << "the pools, a chunk and the list of chunks";
}

}  // namespace
}  // namespace corbel::rt

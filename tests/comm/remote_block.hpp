// Zeroed heap memory on any locale, for the length of a test.
#pragma once

#include <algorithm>
#include <corbel/global_ptr.hpp>
#include <corbel/job.hpp>
#include <corbel/memory.hpp>
#include <corbel/remote.hpp>
#include <cstddef>

namespace corbel::test {

// Another locale than 0, if the job has one.
inline int last_locale() { return num_locales() - 1; }

template <class T>
class remote_block {
 public:
  explicit remote_block(int locale, std::size_t count = 1)
      : first_(on(locale, [count] {
          auto* const block = static_cast<T*>(allocate(count * sizeof(T)));
          std::fill_n(block, count, T{});
          return to_global(block);
        })) {}
  remote_block(const remote_block&) = delete;
  remote_block& operator=(const remote_block&) = delete;
  ~remote_block() {
    on(first_.locale(), [first = first_] { deallocate(first.local()); });
  }

  [[nodiscard]] global_ptr<T> ptr() const noexcept { return first_; }

 private:
  global_ptr<T> first_;
};

}  // namespace corbel::test

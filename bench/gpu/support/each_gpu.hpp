// Dividing a program's rows among the GPUs of the job, for the levels that have no loop to do it.
#pragma once

#include <corbel/domain.hpp>
#include <corbel/gpu.hpp>
#include <corbel/loop.hpp>
#include <corbel/remote.hpp>
#include <vector>

namespace bench {

// Runs `body(device, rows)` in a task for each GPU of each locale, with an even part of that locale's rows.
template <class Body>
void on_each_gpu(const corbel::domain<1>& all_rows, Body body) {
  corbel::coforall_locales([all_rows, body] {
    const corbel::range own = all_rows.local_indices();
    const std::vector<corbel::gpu> devices = corbel::gpus();
    const corbel::index_t count = std::ssize(devices);
    corbel::coforall(count, [&](corbel::index_t k) {
      const corbel::range rows{own.first + own.size() * k / count, own.first + own.size() * (k + 1) / count};
      if (!rows.empty()) body(devices[static_cast<std::size_t>(k)], rows);
    });
  });
}

}  // namespace bench

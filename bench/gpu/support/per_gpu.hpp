// What each GPU of the job keeps from one pass to the next, for the levels at which the program owns its memory.
#pragma once

#include <corbel/gpu.hpp>
#include <corbel/per_locale.hpp>
#include <optional>
#include <type_traits>
#include <vector>

#include "bench/support/measure.hpp"

namespace bench {

// A GPU's part is `make(device, rows)`, called on its locale when it is first asked for.
template <class Make>
class per_gpu {
  struct slot {
    corbel::range rows;
    std::optional<std::invoke_result_t<Make, corbel::gpu, corbel::range>> part;
  };
  struct slots {
    std::vector<slot> all = std::vector<slot>(corbel::gpus().size());
  };

 public:
  explicit per_gpu(Make make) : make_(make) {}

  // A plain value. `ref()(device, rows)` is that GPU's part.
  [[nodiscard]] auto ref() {
    return [make = make_, kept = kept_.ref()](corbel::gpu device, corbel::range rows) -> auto& {
      slot& own = kept->all[static_cast<std::size_t>(device.number())];
      if (!own.part) own = {rows, make(device, rows)};
      require(own.rows == rows, "a GPU has the same rows in every pass");
      return *own.part;
    };
  }

 private:
  Make make_;
  corbel::per_locale<slots> kept_;
};

}  // namespace bench

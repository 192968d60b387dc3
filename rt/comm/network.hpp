// This locale's connection to the others. A job of one locale has none.
#pragma once

#include <cstddef>
#include <utility>

#include "rt/base/process.hpp"
#include "rt/comm/assembler.hpp"
#include "rt/comm/outbox.hpp"
#include "rt/comm/progress.hpp"
#include "rt/comm/requests.hpp"
#include "rt/comm/ways.hpp"

namespace corbel::rt::comm {

struct network {
  network(ways opened, assembler::handler handle, bool oversubscribed)
      : way(std::move(opened)),
        in(process.locales, handle),
        out(way, process.locale, process.locales),
        engine(way, out, oversubscribed) {}

  ways way;
  assembler in;
  outbox out;
  request_table requests;
  progress engine;
};

// Set before the job runs, and never destroyed: a program may call exit while threads still use it.
[[gnu::visibility("hidden")]] extern constinit network* the_network;

inline network& net() noexcept { return *the_network; }

// Whether this locale and that one can map each other's heaps. It is true of this locale itself, and divides the
// locales into groups: one for each host, or under `--transport ofi` one for each locale.
inline bool is_near(int locale) noexcept {
  return the_network == nullptr || net().way.is_near[static_cast<std::size_t>(locale)] != 0;
}

}  // namespace corbel::rt::comm

// This locale's connection to the others. A job of one locale has none.
#pragma once

#include <memory>
#include <utility>

#include "rt/base/process.hpp"
#include "rt/comm/assembler.hpp"
#include "rt/comm/outbox.hpp"
#include "rt/comm/progress.hpp"
#include "rt/comm/requests.hpp"
#include "rt/comm/transport.hpp"

namespace corbel::rt::comm {

struct network {
  network(std::unique_ptr<transport> opened, assembler::handler handle, bool oversubscribed)
      : way(std::move(opened)),
        in(process.locales, handle),
        out(*way, process.locale, process.locales),
        engine(*way, out, oversubscribed) {}

  std::unique_ptr<transport> way;
  assembler in;
  outbox out;
  request_table requests;
  progress engine;
};

// Set before the job runs, and never destroyed: a program may call exit while threads still use it.
extern constinit network* the_network;

inline network& net() noexcept { return *the_network; }

}  // namespace corbel::rt::comm

// One locale's share in a call on many: it passes the call on to its children, and collects their outcomes and its own.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "rt/comm/call/code.hpp"
#include "rt/comm/call/tree.hpp"
#include "rt/comm/outbox.hpp"
#include "rt/comm/requests.hpp"
#include "rt/task/trail/tree.hpp"
#include "rt/telemetry/sites.hpp"
#include "rt/telemetry/stack/walk.hpp"

namespace corbel::rt::comm {

// A spawn message is this, the argument, and then the call's two sites.
struct spawn_header {
  code_ref body;
  std::uint64_t argument_bytes;
  subtree targets;
  std::uint16_t counted;
  std::uint16_t wants_reply;
};
static_assert(sizeof(spawn_header) % 16 == 0, "the argument that follows is aligned");

struct call_sites {
  telemetry::site_id site;
  telemetry::site_id array;
  std::uint64_t joint_call;  // tells the collectives in its bodies which call they are part of
  // Of a call that has arrived.
  task::trail::node_id trail = 0;
  telemetry::stack_id origin = 0;
};

std::string encode_sites(call_sites sites);
call_sites decode_sites(std::string_view bytes);

class branch {
 public:
  branch(const branch&) = delete;
  branch& operator=(const branch&) = delete;

 protected:
  branch() = default;
  ~branch() = default;

  // Has `send(envelope, header)` pass the call on to each child. `encoded_sites` lasts as long as the branch is
  // unfinished.
  template <class Send>
  void spread(const children& below, spawn_header header, call_sites sites, std::string_view encoded_sites,
              Send send) noexcept {
    encoded_sites_ = encoded_sites;
    std::size_t index = 0;
    for (const auto& [locale, targets] : below.all()) {
      header.targets = targets;
      send(open_child(children_[index++], locale, header, sites), header);
    }
  }

  // To be called once, after `spread`, with this locale's own record. The branch may be gone before it returns.
  void finish_own(std::string record) noexcept;

  // Called once, on any thread, when all outcomes are in. It must not block.
  virtual void finished() noexcept = 0;

  [[nodiscard]] std::array<std::string_view, 1 + fan_out> records() const noexcept;

 private:
  struct child final : awaited {
    void answered(error_ptr failed, std::string_view data) noexcept override;
    envelope open() noexcept;
    void call_off() noexcept;

    branch* parent = nullptr;
    int locale = 0;
    subtree targets{};
    int refusals = 0;  // for lack of memory: of the call, and then of calling it off
    std::string records;
  };

  envelope open_child(child& next, int locale, const spawn_header& header, call_sites sites) noexcept;
  void finish_part() noexcept;

  std::string_view encoded_sites_;
  std::string own_;
  std::array<child, fan_out> children_;
  std::atomic<int> unfinished_{1};  // the own part, and the children that have not answered
};

void handle_tree_call(const message& arrived);

}  // namespace corbel::rt::comm

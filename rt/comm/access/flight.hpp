// Operations that are under way: their parts, each a request or a job for the NIC, and the bound on those.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>

#include "rt/base/error.hpp"
#include "rt/comm/access/section.hpp"
#include "rt/comm/access/wire.hpp"
#include "rt/comm/ofi/transfers.hpp"
#include "rt/comm/requests.hpp"
#include "rt/task/waiter.hpp"
#include "rt/telemetry/counters.hpp"

namespace corbel::rt::comm {

// The call that an operation comes from.
struct access_call {
  const char* name;
  telemetry::operation counted_as;
  corbel_gptr at;
  std::size_t bytes;
  telemetry::site_id site;
  telemetry::site_id array;  // the site whose name is the array's, or unknown_site
};

// "put at heat.cpp:18: PROBLEM"
std::string explain(const char* call, telemetry::site_id site, std::string_view problem);

// A failure whose message has been through `explain`.
class explained_failure : public failure {
 public:
  explicit explained_failure(const error& from) : failure(from.status(), std::string(from.message())) {}
};

// Where a part's result goes.
struct landing {
  std::byte* target = nullptr;  // null if it is not wanted
  std::size_t bytes = 0;
  // If set, the bytes are this section's runs from `first_run` on, and `target` is its start.
  std::shared_ptr<const section> scattered = nullptr;
  std::uint64_t first_run = 0;
};

// For one task at a time. Other threads touch only a part, and only until they signal it: so a flight can move, and
// results reach the program's memory in that task's own calls. The exception is the NIC, in a flight that borrows.
class flight {
 public:
  enum class buffers : std::uint8_t {
    borrowed,  // one operation, whose caller's memory stays as it is until the end. A failed part stops it.
    copied     // any number of operations, which are independent
  };

  explicit flight(buffers use) noexcept : use_(use) {}
  flight(flight&&) noexcept = default;
  flight& operator=(flight&&) = delete;
  ~flight() { forget_results(); }

  // Each may block for room, and throws a failure if it has started nothing.
  void request(const access_call& call, access_verb verb, pieces payload, landing result = {});
  void start(const access_call& call, transfer what);
  void start(const access_call& call, atomic_request what);

  [[nodiscard]] bool is_empty() const noexcept { return parts_.empty(); }

  // Lands the parts that have ended. True if none is left.
  bool advance() noexcept;
  // Lands all parts, and gives away the first failure, if there is one.
  error_ptr finish() noexcept;
  // Waits for all parts, and stores no more of their results.
  void forget_results() noexcept;

  // For a call that fails after it has added parts: they go on, but their results are not stored.
  [[nodiscard]] std::uint64_t parts_added() const noexcept { return parts_added_; }
  void disown_parts_after(std::uint64_t earlier) noexcept;

  void keep_if_first(error_ptr failed) noexcept;

 private:
  class part final : public awaited, public completion {
   public:
    part(const access_call& call, landing result, std::size_t held_bytes);

    void answered(error_ptr failed, std::string_view data) noexcept override;
    void ended(const char* fault) noexcept override;

   private:
    friend flight;

    [[nodiscard]] error_ptr why_it_failed() const;

    access_call call_;
    landing result_;
    std::size_t held_bytes_;  // in buffers at either end
    std::string copy_;        // the result, or the source of a write by the NIC

    // Written by whoever signals.
    error_ptr refusal_;
    const char* fault_ = nullptr;
    task::waiter done_;
  };

  template <class Launch>
  void add(const access_call& call, landing result, std::size_t held_bytes, Launch launch);
  void land_oldest() noexcept;

  // held_bytes_ == the sum over parts_.
  std::list<part> parts_;
  std::size_t held_bytes_ = 0;
  std::uint64_t parts_added_ = 0;
  error_ptr failed_;
  buffers use_;
};

}  // namespace corbel::rt::comm

// Parts land oldest first, in whatever order they end.
#include "rt/comm/access/flight.hpp"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "rt/base/shortage.hpp"
#include "rt/comm/access/atomic_word.hpp"
#include "rt/comm/address.hpp"
#include "rt/comm/network.hpp"

namespace corbel::rt::comm {
namespace {

// Enough to keep a link busy for a round trip, with small operations and with large ones.
constexpr std::size_t most_parts = 256;
constexpr std::size_t most_held_bytes = 256 * 1024;

const char* waits_for(telemetry::operation kind) noexcept {
  if (kind == telemetry::operation::put) return "a put";
  return kind == telemetry::operation::get ? "a get" : "an atomic";
}

}  // namespace

std::string explain(const char* call, telemetry::site_id site, std::string_view problem) {
  return fmt::format("{} at {}: {}", call, telemetry::describe_site(site), problem);
}

flight::part::part(const access_call& call, landing result, std::size_t held_bytes)
    : call_(call),
      result_(std::move(result)),
      held_bytes_(held_bytes),
      copy_(result_.bytes, '\0'),
      done_(waits_for(call.counted_as), call.site) {
  waiter_of_answer = &done_;
}

void flight::part::answered(error_ptr failed, std::string_view data) noexcept {
  refusal_ = std::move(failed);
  if (data.size() == copy_.size()) {
    data.copy(copy_.data(), data.size());
  } else {
    fault_ = "its answer has the wrong size";
  }
  done_.signal();
}

void flight::part::ended(const char* fault) noexcept {
  fault_ = fault;
  done_.signal();
}

error_ptr flight::part::why_it_failed() const {
  const std::string problem = refusal_ ? std::string(refusal_->message())
                                       : fmt::format("cannot reach locale {}: {}", locale_of(call_.at), fault_);
  return std::make_unique<error>(refusal_ ? refusal_->status() : CORBEL_PEER_LOST, process.locale,
                                 explain(call_.name, call_.site, problem), "");
}

template <class Launch>
void flight::add(const access_call& call, landing result, std::size_t held_bytes, Launch launch) {
  while (!parts_.empty() && (parts_.size() >= most_parts || held_bytes_ + held_bytes > most_held_bytes)) land_oldest();
  if (failed_ && use_ == buffers::borrowed) throw explained_failure(*failed_);
  part& added = parts_.emplace_back(call, std::move(result), held_bytes);
  try {
    launch(added);
  } catch (...) {
    parts_.pop_back();
    throw;
  }
  held_bytes_ += held_bytes;
  ++parts_added_;
}

void flight::request(const access_call& call, access_verb verb, pieces payload, landing result) {
  const std::size_t held_bytes = size_of(payload) + result.bytes;
  add(call, std::move(result), held_bytes, [&](part& added) {
    const auto peer = static_cast<int>(locale_of(call.at));
    const ticket opened = net().requests.open(peer, added);
    net().out.send({peer, message_kind::access, static_cast<std::uint8_t>(verb), opened}, payload, call.site);
  });
}

void flight::start(const access_call& call, transfer what) {
  if (use_ == buffers::borrowed) return add(call, {}, 0, [&](part& added) { start_transfer(what, added, call.site); });
  add(call, {what.writes ? nullptr : static_cast<std::byte*>(what.local), what.bytes}, what.bytes, [&](part& added) {
    if (what.writes) std::memcpy(added.copy_.data(), what.local, what.bytes);
    what.local = added.copy_.data();
    start_transfer(what, added, call.site);
  });
}

void flight::start(const access_call& call, atomic_request what) {
  add(call, {static_cast<std::byte*>(what.before), size_of(what.type)}, 0, [&](part& added) {
    if (what.before != nullptr) what.before = added.copy_.data();
    start_atomic(what, added, call.site);
  });
}

void flight::land_oldest() noexcept {
  part& oldest = parts_.front();
  oldest.done_.wait();
  if (oldest.refusal_ || oldest.fault_ != nullptr) {
    if (!failed_) failed_ = insist("there is no memory to pass an error on", [&] { return oldest.why_it_failed(); });
  } else if (const landing& result = oldest.result_; result.target != nullptr && result.scattered) {
    unpack(*result.scattered, side::local, result.target,
           {result.first_run, result.bytes / result.scattered->run_bytes()}, oldest.copy_.data());
  } else if (result.target != nullptr) {
    std::memcpy(result.target, oldest.copy_.data(), result.bytes);
  }
  held_bytes_ -= oldest.held_bytes_;
  parts_.pop_front();
}

bool flight::advance() noexcept {
  while (!parts_.empty() && parts_.front().done_.signalled()) land_oldest();
  return parts_.empty();
}

error_ptr flight::finish() noexcept {
  while (!parts_.empty()) land_oldest();
  return std::move(failed_);
}

void flight::forget_results() noexcept {
  while (!parts_.empty()) {
    parts_.front().result_.target = nullptr;
    land_oldest();
  }
}

void flight::disown_parts_after(std::uint64_t earlier) noexcept {
  std::uint64_t left = parts_added_ - earlier;
  for (auto each = parts_.rbegin(); each != parts_.rend() && left != 0; ++each, --left) each->result_.target = nullptr;
}

void flight::keep_if_first(error_ptr failed) noexcept {
  if (!failed_) failed_ = std::move(failed);
}

}  // namespace corbel::rt::comm

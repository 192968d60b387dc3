// Each call has exactly one operation in the queue, from its start to its end, with the call as the tag.
#include "agent/profile_call.hpp"

#include <algorithm>
#include <cmath>

#include "agent/rates.hpp"

namespace corbel::agent {

struct profile_calls::call {
  enum class stage : std::uint8_t { starting, reading, finishing };

  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncReader<v1::ProfilePiece>> reader;
  stage now = stage::starting;
  v1::ProfilePiece piece;
  outcome result;

  // Null for a call that only says `end_now`, and has no outcome.
  v1::Agent::Stub* agent = nullptr;
  std::function<void(grpc::ClientContext&)> authorise;
  double deadline = HUGE_VAL;
  double next_end_now = 0;
  std::optional<grpc::Status> given_up;

  void give_up(grpc::StatusCode code, const char* why) {
    if (!given_up) given_up.emplace(code, why);
    context.TryCancel();
  }
};

profile_calls::profile_calls(v1::TakeProfileRequest request, std::chrono::duration<double> timeout)
    : request_(std::move(request)), timeout_(timeout.count()) {}

profile_calls::~profile_calls() {
  for (call& each : calls_) each.context.TryCancel();
  void* tag = nullptr;
  bool is_ok = false;
  while (!calls_.empty() && queue_.Next(&tag, &is_ok)) step(*static_cast<call*>(tag), false);
  queue_.Shutdown();
  queue_.Next(&tag, &is_ok);
}

void profile_calls::start(std::size_t to, v1::Agent::Stub& agent, std::function<void(grpc::ClientContext&)> authorise) {
  call& made = open(agent, authorise, false);
  made.result.to = to;
  made.agent = &agent;
  made.authorise = std::move(authorise);
  made.deadline = monotonic_seconds() + request_.seconds() + 2 * timeout_;
}

profile_calls::call& profile_calls::open(v1::Agent::Stub& agent,
                                         const std::function<void(grpc::ClientContext&)>& authorise, bool end_now) {
  v1::TakeProfileRequest request = request_;
  request.set_end_now(end_now);
  call& made = calls_.emplace_back();
  authorise(made.context);
  made.reader = agent.AsyncTakeProfile(&made.context, request, &queue_, &made);
  return made;
}

std::optional<profile_calls::outcome> profile_calls::next(const std::function<bool()>& must_end) {
  while (std::ranges::any_of(calls_, [](const call& each) { return each.agent != nullptr; })) {
    void* tag = nullptr;
    bool is_ok = false;
    const auto pause_ends = std::chrono::system_clock::now() + std::chrono::milliseconds(100);
    if (queue_.AsyncNext(&tag, &is_ok, pause_ends) != grpc::CompletionQueue::GOT_EVENT) {
      keep_time(must_end());
    } else if (std::optional<outcome> ended = step(*static_cast<call*>(tag), is_ok)) {
      return ended;
    }
  }
  return std::nullopt;
}

void profile_calls::keep_time(bool must_end) {
  const double now = monotonic_seconds();
  // This process may have been stopped, which is no agent's fault.
  const bool was_away = now - std::exchange(last_look_, now) > 1;
  for (call& each : calls_) {
    if (was_away) each.deadline = std::max(each.deadline, now + timeout_);
    if (now > each.deadline) each.give_up(grpc::StatusCode::DEADLINE_EXCEEDED, "");
    if (!must_end || each.agent == nullptr || !each.result.parts.by_locale.empty() || now < each.next_end_now) continue;
    each.deadline = std::min(each.deadline, now + 2 * timeout_);
    // Again and again, since it may overtake the call that it is meant for.
    each.next_end_now = now + 1;
    open(*each.agent, each.authorise, true);
  }
}

std::optional<profile_calls::outcome> profile_calls::step(call& made, bool is_ok) {
  if (made.now == call::stage::finishing) {
    std::optional<outcome> ended;
    if (made.agent != nullptr) {
      if (made.given_up) made.result.status = *made.given_up;
      if (!made.result.status.ok()) made.result.parts.drop_last();
      ended = std::move(made.result);
    }
    calls_.remove_if([&](const call& each) { return &each == &made; });
    return ended;
  }
  if (is_ok && made.now == call::stage::reading) {
    made.deadline = monotonic_seconds() + timeout_;
    if (!made.result.parts.add({static_cast<int>(made.piece.locale()), made.piece.data(), made.piece.flaw()})) {
      made.give_up(grpc::StatusCode::DATA_LOSS, "its pieces make no profile");
    }
  }
  made.now = is_ok && !made.given_up ? call::stage::reading : call::stage::finishing;
  if (made.now == call::stage::reading) {
    made.reader->Read(&made.piece, &made);
  } else {
    made.reader->Finish(&made.result.status, &made);
  }
  return std::nullopt;
}

}  // namespace corbel::agent

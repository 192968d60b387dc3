// The thread that answers inquiries about this locale. It sleeps on a futex until one comes, and needs no worker.
#pragma once

#include <cstdint>
#include <string>

#include "rt/telemetry/inquiry.hpp"

namespace corbel::rt::telemetry {

// One runs at a time. The argument is the asker's, so it may be anything. If it throws there is no answer.
using answerer = std::string (*)(std::uint64_t argument);

// For an inquiry whose answer takes its time: it must return at once, and see to the answer itself. It may throw.
using inquiry_taker = void (*)(std::uint64_t argument);

// Either, before `start_inspector`.
void answer_by(inquiry what, answerer how) noexcept;
void hand_over(inquiry what, inquiry_taker to) noexcept;

// Whole or not at all, and returns which. One thread at a time for each path.
bool store_answer(const std::string& path, const answer_header& header, std::string_view bytes);

// Does nothing if the page is not a file, or no thread can be started.
void start_inspector() noexcept;
// Removes the answers. Harmless if it was not started.
void stop_inspector() noexcept;
// For an answerer that takes its time. From any thread.
bool is_inspector_stopping() noexcept;

// Leaves an answer that nobody has asked for yet, for a locale that is about to end. Blocks the thread.
void answer_unasked(inquiry what, std::uint64_t argument) noexcept;

}  // namespace corbel::rt::telemetry

// Who may write next, and how much.
#include "cli/launch/line_merger.hpp"

#include <algorithm>
#include <utility>

namespace corbel::cli {

line_merger::line_merger(std::size_t sources, std::size_t limit, std::function<void(std::string_view)> sink)
    : sources_(sources), limit_(limit), sink_(std::move(sink)) {}

void line_merger::add(std::size_t source, std::string_view bytes) {
  source_state& state = sources_[source];
  if (const std::size_t last = bytes.rfind('\n'); last != std::string_view::npos) {
    state.whole = state.held.size() + last + 1;
  }
  state.held.append(bytes);
  advance(source);
}

void line_merger::end(std::size_t source) {
  sources_[source].ended = true;
  advance(source);
}

std::size_t line_merger::ready_bytes(const source_state& state) const noexcept {
  return state.ended || state.held.size() - state.whole >= limit_ ? state.held.size() : state.whole;
}

void line_merger::pass(std::size_t source, std::size_t bytes) {
  if (bytes == 0) return;
  source_state& state = sources_[source];
  if (open_line_ && open_line_ != source) sink_("\n");
  sink_(std::string_view(state.held).substr(0, bytes));
  open_line_ = state.held[bytes - 1] == '\n' ? std::nullopt : std::optional(source);
  state.held.erase(0, bytes);
  state.whole = 0;
}

void line_merger::take_turn(std::size_t source) {
  const source_state& state = sources_[source];
  const std::size_t bytes = ready_bytes(state);
  if (bytes > state.whole && !state.ended) floor_ = source;
  pass(source, bytes);
}

void line_merger::advance(std::size_t source) {
  if (!floor_) take_turn(source);
  if (floor_ != source) return;
  const source_state& state = sources_[source];
  const bool line_ends = state.whole > 0;
  pass(source, line_ends ? state.whole : state.held.size());
  if (line_ends || state.ended) free_floor(source);
}

void line_merger::free_floor(std::size_t holder) {
  floor_.reset();
  // The holder comes last, or its next long line could keep the others out for good.
  for (std::size_t step = 1; step <= sources_.size() && !floor_; ++step) take_turn((holder + step) % sources_.size());
}

bool line_merger::is_contended() const noexcept {
  return floor_ && std::ranges::any_of(sources_, [&](const source_state& state) { return ready_bytes(state) > 0; });
}

void line_merger::interrupt() {
  if (floor_) free_floor(*floor_);
}

bool line_merger::has_fragment(std::size_t source) const noexcept { return !floor_ && !sources_[source].held.empty(); }

void line_merger::pass_fragment(std::size_t source) {
  if (has_fragment(source)) pass(source, sources_[source].held.size());
}

}  // namespace corbel::cli

// Merges several streams into one in which every line comes whole from one of them, in bounded memory.
//
// A source's bytes are held until they end a line. A source with `limit` bytes of one line takes the floor: its bytes
// then pass as they come, and the others wait until it ends the line or is interrupted. The only byte ever added is a
// newline between an unended line and the bytes of another source.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace corbel::cli {

class line_merger {
 public:
  line_merger(std::size_t sources, std::size_t limit, std::function<void(std::string_view)> sink);

  [[nodiscard]] bool has_room(std::size_t source) const noexcept { return sources_[source].held.size() < limit_; }
  void add(std::size_t source, std::string_view bytes);
  void end(std::size_t source);

  [[nodiscard]] bool has_floor(std::size_t source) const noexcept { return floor_ == source; }
  // Whether a source that has something to pass on is waiting for the floor.
  [[nodiscard]] bool is_contended() const noexcept;
  // Gives the waiting sources their turn.
  void interrupt();

  // An unended line, such as a prompt, can be passed on early. It does not take the floor.
  [[nodiscard]] bool has_fragment(std::size_t source) const noexcept;
  void pass_fragment(std::size_t source);

  [[nodiscard]] bool ends_mid_line() const noexcept { return open_line_.has_value(); }

 private:
  struct source_state {
    std::string held;
    std::size_t whole = 0;  // the length of the whole lines at the start of `held`
    bool ended = false;
  };

  [[nodiscard]] std::size_t ready_bytes(const source_state& state) const noexcept;
  void pass(std::size_t source, std::size_t bytes);
  void take_turn(std::size_t source);
  void advance(std::size_t source);
  void free_floor(std::size_t holder);

  std::vector<source_state> sources_;
  std::size_t limit_;
  std::function<void(std::string_view)> sink_;
  std::optional<std::size_t> open_line_;  // whose unended line the sink got last
  std::optional<std::size_t> floor_;      // if set, the same as open_line_
};

}  // namespace corbel::cli

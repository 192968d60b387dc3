// Idle connections to a few other locales. One breaks when its peer dies or its link is cut, and the rest carry the
// news.
//
//   the locale that connects  -->  greeting: the job's key, and its own number
//   either end                -->  one last word: why the job must end, or nothing if it has ended in order
//
// A connection that ends without a last word is a loss. One that does not greet with the key is closed, and that is
// all.
#pragma once

#include <poll.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rt/base/file.hpp"
#include "rt/boot/directory.hpp"

namespace corbel::rt::boot {

// Each locale connects to those that lie these distances ahead of it in a ring: 1, about the cube root of the job's
// size, and the square of that. So it has at most six neighbours, and news needs few hops. The graph looks the same
// from every locale, and such a graph of degree six stays connected whichever four locales are stopped.
std::vector<int> lifeline_strides(int locales);

struct loss {
  std::string cause;
  bool first_hand = true;  // not passed on by a neighbour
};

// For one thread at a time.
class lifelines {
 public:
  // `job` outlives this object. `listener` is at this locale's endpoint.
  lifelines(const directory& job, unique_fd listener);

  // Connects to the locales ahead, which need not be running. Throws a failure if one is not reached within `patience`.
  void connect(std::chrono::seconds patience);

  void add_descriptors(std::vector<pollfd>& watched) const;
  // Accepts and reads what has come.
  std::optional<loss> serve();

  // Whether every locale behind has connected. Until then, to close the listener would look like a death to one.
  [[nodiscard]] bool is_complete() const noexcept;
  [[nodiscard]] bool reaches_host(std::size_t host) const noexcept;

  // Sends the last word, and closes everything.
  void hang_up(std::string_view cause) noexcept;
  // Also for the child of a fork, which would otherwise hide its parent's death.
  void close() noexcept;

 private:
  struct line {
    int peer = -1;  // set once it has greeted or been greeted
    unique_fd socket;
    std::string received;
  };

  void admit(line& stranger);
  std::optional<loss> listen_to(line& neighbour) const;

  const directory& job_;
  std::vector<int> strides_;
  unique_fd listener_;
  // Arrays, so that the child of a fork finds them whole.
  std::array<line, 6> lines_;  // for each stride, the one ahead and the one behind
  std::array<line, 8> strangers_;
  std::size_t oldest_stranger_ = 0;
};

}  // namespace corbel::rt::boot

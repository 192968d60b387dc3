// Taking a profile: each locale records a part, and one process assembles the parts.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "rt/profile/profile.hpp"

namespace corbel::rt::profile {

// This locale's workers are sampled while any recording lives. Several may overlap, at the rate of the first.
// From any thread but a signal handler, after task::start and before task::stop.
class recording {
 public:
  // Throws a failure if no timer or signal is to be had.
  recording(unsigned hertz, bool with_timeline);
  recording(const recording&) = delete;
  recording& operator=(const recording&) = delete;
  ~recording();

  // What has happened since it began, in a versioned form that only `assemble` reads. It looks up no symbol.
  [[nodiscard]] std::string part() const;

 private:
  struct start;
  std::unique_ptr<start> start_;
};

// Joins the parts of one job, in any order, and looks up symbols and source lines in this host's files. It trusts no
// part: one that is damaged or missing is named in `flaws`. Throws a failure if none is left. Needs no running job.
profile assemble(std::span<const std::string> parts);

}  // namespace corbel::rt::profile

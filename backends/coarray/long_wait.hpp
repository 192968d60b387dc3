// Tells `corbel tasks` what a statement waits for, once it has waited for long enough that the call costs nothing.
#pragma once

#include <corbel/corbel.h>

namespace corbel::caf {

class long_wait {
 public:
  long_wait() = default;
  long_wait(const long_wait&) = delete;
  long_wait& operator=(const long_wait&) = delete;
  ~long_wait() {
    if (is_noted_) corbel_note_wait(nullptr, -1, nullptr);
  }

  // As for corbel_note_wait.
  void is_for(const char* what, int locale, corbel_site site) noexcept {
    is_noted_ = true;
    corbel_note_wait(what, locale, site);
  }

 private:
  bool is_noted_ = false;
};

}  // namespace corbel::caf

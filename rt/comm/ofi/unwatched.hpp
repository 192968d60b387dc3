// Calls into a provider, as ThreadSanitizer should see them.
#pragma once

extern "C" {
__attribute__((weak, visibility("default"))) void AnnotateIgnoreWritesBegin(const char* file, int line);
__attribute__((weak, visibility("default"))) void AnnotateIgnoreWritesEnd(const char* file, int line);
}

namespace corbel::rt::comm {

// A software provider serves peers' puts and gets inside any call that moves data. What orders those against this
// locale's tasks happens in other processes, so the tool would report races. It must not see them, as it would not see
// a NIC's. Despite their names, these hooks hide reads too.
template <class Call>
auto unwatched(Call call) noexcept {
  if (AnnotateIgnoreWritesBegin != nullptr) [[unlikely]]
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  const auto result = call();
  if (AnnotateIgnoreWritesEnd != nullptr) [[unlikely]]
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
  return result;
}

}  // namespace corbel::rt::comm

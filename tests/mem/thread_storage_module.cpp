// A library with thread-local storage, for thread_storage.cpp to load.
extern "C" long* own_word() noexcept {
  static thread_local long word = 0;
  return &word;
}

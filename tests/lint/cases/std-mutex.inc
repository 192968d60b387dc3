namespace std_mutex {

struct journal {
  void add() { const std::scoped_lock held(guard); }  // finds std-mutex `held`
  std::mutex guard;
};

void locks(std::mutex& guard, pthread_mutex_t* raw, journal& log) {
  coforall(2, [&](index_t) {
    { std::lock_guard<std::mutex> held(guard); }  // finds std-mutex `held`
    { std::unique_lock held(guard); }             // finds std-mutex `held`
    guard.lock();                                 // finds std-mutex `guard`
    guard.unlock();
    pthread_mutex_lock(raw);                      // finds std-mutex `pthread`
    log.add();
  });
}

void near_misses(std::mutex& guard, corbel::mutex& own) {
  { std::lock_guard outside(guard); }
  coforall(2, [&](index_t) {
    std::lock_guard held(own);
    use(guard.try_lock());
    blocking([&] { std::lock_guard aside(guard); });
  });
}

}

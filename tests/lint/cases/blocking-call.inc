namespace blocking_call {

void nap() { ::usleep(100); }  // finds blocking-call `::`
void nap_aside() { ::usleep(100); }

void blocks(int socket, std::thread& thread, std::future<int>& result, std::string& line) {
  sync([&](scope& tasks) {
    tasks.begin([&] {
      std::this_thread::sleep_for(1s);      // finds blocking-call `std`
      use(::read(socket, nullptr, 1));      // finds blocking-call `::`
      use(::poll(nullptr, 0, -1));          // finds blocking-call `::`
      use(::waitpid(1, nullptr, 0));        // finds blocking-call `::`
      thread.join();                        // finds blocking-call `thread`
      use(result.get());                    // finds blocking-call `result`
      std::cin >> line;                     // finds blocking-call `std`
      std::getline(std::cin, line);         // finds blocking-call `std`
      nap();
    });
  });
  use(async([] { ::sleep(1); }));                   // finds blocking-call `::`
  on(1, [] { ::sleep(1); });                        // finds blocking-call `::`
  coforall(2, [](index_t) { ::sleep(1); });         // finds blocking-call `::`
  forall(all, [](index_t) { ::sleep(1); });         // finds blocking-call `::`
}

struct sensor { int read() const; void wait() const; };

void near_misses(int socket, sensor& probe, future<int>& result, std::istringstream& text, std::string& line) {
  ::sleep(1);
  use(async([&] {
    corbel::sleep_for(1s);
    blocking([&] { return ::read(socket, nullptr, 1); });
    blocking([] { nap_aside(); });
    const auto named = [] { ::sleep(1); };
    blocking(named);
    std::thread helper([] { ::sleep(1); });
    blocking([&] { helper.join(); });
    use(::poll(nullptr, 0, 0), ::waitpid(1, nullptr, WNOHANG), probe.read(), result.get());
    probe.wait();
    std::getline(text, line);
  }));
  Kokkos::parallel_for(n, [](int) { ::sleep(1); });
}

}

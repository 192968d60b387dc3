namespace kernel_io {

void trace(index_t i) { std::fprintf(stderr, "%ld\n", i); }  // finds kernel-io `std`
void require(bool holds) {
  if (!holds) {
    std::cerr << "failed\n";
    std::abort();
  }
}
[[noreturn]] void die() {
  std::puts("dead");
  std::exit(1);
}

void prints(std::ofstream& log, double* y) {
  forall(all, [&](index_t i) {
    std::printf("%ld\n", i);             // finds kernel-io `std`
    std::cout << "at " << i << '\n';     // finds kernel-io `std`
    log << i;                            // finds kernel-io `log`
    log.flush();                         // finds kernel-io `log`
    std::ifstream input("values");       // finds kernel-io `input`
    input >> y[i];                       // finds kernel-io `input`
    trace(i);
  });
}

void near_misses(double* y) {
  forall(all, [&](index_t i) {
    char text[32];
    std::snprintf(text, sizeof text, "%ld", i << 2);
    assert(y[i] > 0);
    require(y[i] > 0);
    if (y[i] < 0) die();
  });
  forall(all, with(per_task([] { return std::ostringstream(); })), [](index_t i, auto& text) { text << i << ' '; });
  coforall_locales([] { std::cout << here() << '\n'; });
}

}

namespace kernel_container {

double with_scratch(index_t i) {
  std::vector<double> scratch(i);  // finds kernel-container `scratch`
  return scratch.size();
}
double only_called_serially() { return std::vector<double>(3).size(); }

void makes(std::vector<std::vector<int>>& lists, std::vector<int>& one, double* y) {
  forall(all, [&](index_t i) {
    std::vector<double> row(8);       // finds kernel-container `row`
    row.push_back(1);
    std::map<int, int> seen;          // finds kernel-container `seen`
    use(std::to_string(i));           // finds kernel-container `std`
    const auto copy = lists[i];       // finds kernel-container `lists`
    lists[i].push_back(1);            // finds kernel-container `lists`
    one.push_back(1);                 // finds kernel-container `one`, finds shared-write `one`
    y[i] = with_scratch(i);
  });
  device::launch(n, [&](long i) { use(one[i]); });  // finds kernel-container `one`
}

void near_misses(const std::vector<double>& x, std::vector<double>& y) {
  forall(all, [&](index_t i) {
    std::array<double, 3> small{};
    const std::vector<double>& same = x;
    const std::span<const double> part(x);
    y[i] = same[i] + small[0] + part[0] + x.size();
    static const std::vector<int> table{1, 2};
    thread_local std::vector<int> kept;
    kept.resize(4);
    if (x[i] < 0) throw std::runtime_error("negative at " + std::to_string(i));
  });
  forall(all, with(per_task([] { return std::vector<int>(8); })), [](index_t, std::vector<int>& own) { own.push_back(1); });
  forall_chunks(all, [](range) { std::vector<double> once_a_chunk(8); });
  coforall(4, [](index_t) { std::vector<double> once_a_task(8); });
  use(only_called_serially());
}

}

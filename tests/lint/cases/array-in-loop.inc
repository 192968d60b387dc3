namespace array_in_loop {

void step_with_scratch(array<double>& x, int step) {
  array<double> scratch{x.domain(), "scratch"};  // finds array-in-loop `scratch`
  use(step);
}

void each_turn(array<double>& x, const domain<1>& space) {
  for (int step = 0; step < 9; ++step) {
    array<double> next{space, "next"};              // finds array-in-loop `next`
    const auto same = block(all);
    array<double> other{same, "other", 1.0 * step};  // finds array-in-loop `other`
    const auto before = x.clone();                  // finds array-in-loop `x.clone`
    sparse_array<double> entries{space, "s"};       // finds array-in-loop `entries`
    auto owned = std::make_unique<array<double>>(space, "o");  // finds array-in-loop `std`
    step_with_scratch(x, step);
    std::swap(x, next);
  }
  while (sum(x) > 1) {
    array<double> next{x.domain(), "next"};         // finds array-in-loop `next`
    x = std::move(next);
  }
  forall_chunks(all, [&](range) { array<double> own{space, "own"}; });  // finds array-in-loop `own`
}

void measure(index_t size) { array<double> sized{block(range{0, size}), "sized"}; }
void called_once(const domain<1>& space) { array<double> once{space, "once"}; }
array<double> make(const domain<1>& space) {
  array<double> made{space, "made"};
  return made;
}

void near_misses(const domain<1>& space, const std::vector<domain<1>>& levels, std::vector<array<double>>& kept) {
  called_once(space);
  array<double> own{all, "own"};
  for (int step = 0; step < 9; ++step) {
    array<double> small{range{0, 4}, "small"};
    array<double> also_local{corbel::local(all), "local"};
    const auto copy = own.clone();
    const array<double>& same = kept[0];
    kept.push_back(array<double>{space, "field"});
    kept[step] = array<double>{space, "field"};
    array<double> moved{space, "moved"};
    kept.push_back(std::move(moved));
    kept.push_back(make(space));
  }
  for (index_t size = 1; size < n; size *= 2) {
    const auto grown = block(range{0, size});
    array<double> sized{grown, "sized"};
    auto owned = std::make_unique<array<double>>(grown, "sized");
    measure(size);
  }
  for (const auto& level : levels) {
    array<double> coarse{level, "coarse"};
    called_once(level);
  }
  do { array<double> once{space, "once"}; } while (false);
}

}

namespace wait_in_loop {

void meet() { world().barrier(); }  // finds wait-in-loop `world`

void cannot_be_met(std::vector<sync_var<int>>& ready, latch& given) {
  barrier everyone(n);
  latch all_arrived(n);
  latch nobody_counts(1);
  channel<int> values;
  sync_var<int> slot;
  std::atomic<index_t> turn = 0;
  forall(all, [&](index_t i) {
    everyone.arrive_and_wait();                        // finds wait-in-loop `everyone`
    use(world().all_reduce(i, std::plus<>{}));         // finds wait-in-loop `world`
    meet();
    all_arrived.count_down();
    all_arrived.wait();                                // finds wait-in-loop `all_arrived`
    given.count_down();
    given.wait();                                      // finds wait-in-loop `given`
    nobody_counts.wait();                              // finds wait-in-loop `nobody`
    if (i % 2 == 0) use(values.receive());             // finds wait-in-loop `values`
    else values.send(1);
    if (i == 0) use(slot.read());                      // finds wait-in-loop `slot`
    else slot.overwrite(1);
    use(ready[i - 1].peek());                          // finds wait-in-loop `ready`
    ready[i].write(1);
    while (turn.load() != i) yield();                  // finds wait-in-loop `while`
    wait_until([&] { return turn == i; });             // finds wait-in-loop `wait_until`
    ++turn;
  });
  values.close();
}

void near_misses(channel<int>& from_caller, std::atomic<bool>& go) {
  barrier everyone(4);
  coforall(4, [&](index_t) { everyone.arrive_and_wait(); });
  coforall_locales([] { world().barrier(); });

  latch loaded(1);
  channel<int> tokens;
  sync_var<int> counter(0);
  std::atomic<int> largest = 0;
  corbel::mutex guard;
  tokens.send(1);
  channel<int> work;
  auto consumer = async([&] { forall(all, [&](index_t) { use(work.receive()); }); });
  work.send(1);
  auto loader = async([&] { loaded.count_down(); });
  forall(all, [&](index_t) {
    loaded.wait();
    tokens.send(*tokens.receive());
    use(from_caller.receive(), world().rank(), tokens.try_receive());
    counter.write(counter.read() + 1);
    while (!go.load()) yield();
    int seen = largest.load();
    while (!largest.compare_exchange_weak(seen, seen + 1)) {}
    const std::lock_guard held(guard);
  });
}

}

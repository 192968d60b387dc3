// Clients on random locales that put, get and update blocks of their own on other locales, and one common counter.
#include <algorithm>
#include <corbel/aggregator.hpp>
#include <corbel/global_ptr.hpp>
#include <corbel/owned.hpp>
#include <corbel/remote.hpp>
#include <corbel/wait_word.hpp>
#include <deque>
#include <stdexcept>
#include <vector>

#include "tests/soak/check.hpp"
#include "tests/soak/mixes.hpp"

namespace soak {
namespace {

// Zeroed words on some locale, in its heap or outside, and what they should hold. A signal word follows them.
class far_block {
 public:
  explicit far_block(dice& roll) : model(roll.size(60'000)), in_heap_(!roll.one_in(4)) {
    start = corbel::on(roll.locale(), [words = model.size() + 1, in_heap = in_heap_] {
      return corbel::to_global(in_heap ? static_cast<word*>(corbel::allocate_zeroed(words * sizeof(word)))
                                       : new word[words]{});
    });
  }
  far_block(const far_block&) = delete;
  far_block& operator=(const far_block&) = delete;
  ~far_block() = default;

  // The owner compares its memory with the model.
  void check_and_free() const {
    corbel::on(start.locale(), corbel::with(model), [at = start, in_heap = in_heap_](const std::vector<word>& wanted) {
      expect_all({at.local(), wanted.size()}, wanted);
      in_heap ? corbel::deallocate(at.local()) : delete[] at.local();
    });
  }

  corbel::global_ptr<word> start;
  std::vector<word> model;
  word signals = 0;

 private:
  bool in_heap_;
};

std::vector<word> random_words(dice& roll, std::size_t count) {
  std::vector<word> made(count);
  for (word& each : made) each = roll.next();
  return made;
}

// Does `operation(how)` as a blocking call, with a handle, or unordered, and completes it.
template <class Operation>
void in_any_way(dice& roll, Operation operation) {
  const std::size_t way = roll.below(3);
  if (way == 0) {
    operation();
  } else if (way == 1) {
    corbel::transfer handle = operation(corbel::nonblocking);
    if (roll.one_in(2)) corbel::yield();
    if (!handle.test()) handle.wait();
  } else {
    operation(corbel::unordered);
    corbel::fence();
  }
}

void move_run(dice& roll, far_block& block) {
  const std::size_t count = roll.size(block.model.size());
  const std::size_t first = roll.below(block.model.size() - count + 1);
  const std::span<word> model = std::span(block.model).subspan(first, count);
  std::vector<word> values = random_words(roll, count);
  if (roll.one_in(2)) {
    in_any_way(roll, [&](auto... how) { return (block.start + first).put(how..., std::span<const word>(values)); });
    std::ranges::copy(values, model.begin());
  } else {
    in_any_way(roll, [&](auto... how) { return (block.start + first).get(how..., std::span(values)); });
    expect_all(values, model);
  }
}

// A section of the block as a matrix, which is transposed on this side.
void move_section(dice& roll, far_block& block) {
  const std::size_t width = roll.size(block.model.size());
  const std::size_t rows = 1 + roll.below(block.model.size() / width);
  const std::size_t gap = 1 + roll.below(std::min<std::size_t>(width, 3));
  const std::size_t columns = 1 + roll.below(width / gap);
  const auto far_row = static_cast<std::ptrdiff_t>(width);
  const auto far_column = static_cast<std::ptrdiff_t>(gap);
  const auto near_column = static_cast<std::ptrdiff_t>(rows);
  std::vector<word> values = random_words(roll, rows * columns);
  const bool puts = roll.one_in(2);
  in_any_way(roll, [&](auto... how) {
    if (puts)
      return block.start.put_strided(how..., values.data(), {{rows, far_row, 1}, {columns, far_column, near_column}});
    return block.start.get_strided(how..., values.data(), {{rows, 1, far_row}, {columns, near_column, far_column}});
  });
  for (std::size_t at = 0; at < values.size(); ++at) {
    word& model = block.model[at % rows * width + at / rows * gap];
    if (puts) model = values[at];
    expect(values[at], model);
  }
}

void move_indexed(dice& roll, far_block& block) {
  std::vector<std::int64_t> indices(roll.size(4000));
  std::vector<word> values;
  const bool puts = roll.one_in(2);
  const word salt = roll.next();
  for (std::int64_t& index : indices) {
    const std::size_t at = roll.below(block.model.size());
    index = static_cast<std::int64_t>(at);
    // Equal indices get equal values, since any of them may be the last.
    if (puts) block.model[at] = hash(salt, at);
    values.push_back(block.model[at]);
  }
  std::vector<word> got(values.size());
  in_any_way(roll, [&](auto... how) {
    return puts ? block.start.put_indexed(how..., indices, values) : block.start.get_indexed(how..., indices, got);
  });
  if (!puts) expect_all(got, values);
}

void update_word(dice& roll, far_block& block) {
  const std::size_t at = roll.below(block.model.size());
  const corbel::global_ptr<word> far = block.start + at;
  word& model = block.model[at];
  const word operand = roll.next();
  const word before = model;
  switch (roll.below(6)) {
    case 0:
      model += operand;
      return expect(far.fetch_add(operand), before);
    case 1:
      model ^= operand;
      return expect(far.fetch_xor(operand), before);
    case 2:
      model = std::max(model, operand);
      return expect(far.fetch_max(operand), before);
    case 3:
      model = operand;
      return expect(far.exchange(operand), before);
    case 4:
      if (operand % 2 == 0) model = operand;
      return expect(far.compare_swap(before + operand % 2, operand), before);
    default:
      model = operand;
      return expect(corbel::fast_on(far.locale(), [far, operand] { return std::exchange(*far.local(), operand); }),
                    before);
  }
}

// A task of the owner waits for the signal, and must then see the data.
void signal_owner(dice& roll, far_block& block) {
  const std::vector<word> values = random_words(roll, roll.size(block.model.size()));
  const corbel::global_ptr<word> flag = block.start + block.model.size();
  auto seen = corbel::async_on(flag.locale(), [flag, count = ++block.signals, last = block.start + values.size() - 1] {
    corbel::wait_word(flag.local(), corbel::comparison::equal, count);
    return *last.local();
  });
  in_any_way(roll, [&](auto... how) { return block.start.put_signal(how..., values, corbel::signal_add(flag)); });
  expect(seen.get(), values.back());
  std::ranges::copy(values, block.model.begin());
}

// An aggregator keeps its order on each locale, so each get sees all before it. An exception loses no write.
void aggregate(dice& roll, std::deque<far_block>& blocks) {
  const std::size_t count = roll.size(3000);
  std::vector<word> got(count);
  std::vector<word> wanted(count);
  const auto burst = [&](corbel::aggregator& batches) {
    for (std::size_t at = 0; at < count; ++at) {
      far_block& block = blocks[roll.below(blocks.size())];
      const std::size_t index = roll.below(block.model.size());
      const corbel::global_ptr<word> far = block.start + index;
      word& model = block.model[index];
      const word operand = roll.next();
      const std::size_t kind = roll.below(5);
      if (kind < 2) wanted[at] = model;
      if (kind == 0) batches.get(far, got[at]);
      if (kind == 1) batches.fetch_add(far, operand, got[at]);
      if (kind == 2) batches.add(far, operand);
      if (kind == 3) batches.on(far.locale(), [far, operand] { *far.local() += operand; });
      if (kind == 4) batches.put(far, model + operand);
      if (kind > 0) model += operand;
    }
  };
  const std::size_t memory = roll.one_in(2) ? 4096 : 1U << 20U;
  if (roll.one_in(5)) {
    return expect_throw<std::range_error>("unflushed", [&] {
      corbel::aggregator batches(memory);
      burst(batches);
      throw std::range_error("unflushed");
    });
  }
  corbel::aggregator batches(memory);
  burst(batches);
  if (roll.one_in(5)) {
    batches.on(roll.locale(), [] { throw std::range_error("in a handler"); });
    expect_throw<std::range_error>("in a handler", [&] { batches.flush(); });
  }
  batches.flush();
  expect_all(got, wanted);
}

constexpr word turns_of_client = 12;

// Returns the sum of the tickets that it drew.
word run_client(word seed, corbel::global_ptr<word> tickets) {
  constexpr std::array moves{move_run, move_run, move_section, move_indexed, update_word, update_word, signal_owner};
  dice roll(seed);
  std::deque<far_block> blocks;
  for (std::size_t count = 1 + roll.below(3); count > 0; --count) blocks.emplace_back(roll);
  word drawn = 0;
  for (word turn = 0; turn < turns_of_client; ++turn) {
    drawn += tickets.fetch_add(1);
    far_block& block = blocks[roll.below(blocks.size())];
    roll.one_in(6) ? aggregate(roll, blocks) : moves[roll.below(moves.size())](roll, block);
  }
  for (const far_block& block : blocks) block.check_and_free();
  return drawn;
}

}  // namespace

void mix_transfers(step given) {
  dice roll(given.seed);
  const corbel::owned<word> counter = corbel::make_owned<word>(word{0});
  std::vector<corbel::future<word>> clients(1 + roll.below(3));
  for (corbel::future<word>& client : clients) {
    const auto body = [seed = roll.next(), tickets = corbel::to_global(counter.get())] {
      return run_client(seed, tickets);
    };
    client = corbel::async_on(roll.locale(), body);
  }
  word drawn = 0;
  for (corbel::future<word>& client : clients) drawn += client.get();
  const word all = clients.size() * turns_of_client;
  expect(drawn, all * (all - 1) / 2);
}

}  // namespace soak

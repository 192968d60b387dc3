// Random collective calls on a team and on teams split from it. Every member makes the same choices.
#include <corbel/remote.hpp>
#include <corbel/team.hpp>
#include <functional>
#include <stdexcept>
#include <vector>

#include "tests/soak/check.hpp"
#include "tests/soak/mixes.hpp"

namespace soak {
namespace {

// Composes maps x -> a x + b of 32 bits, each packed in a word: associative, and it does not commute.
word compose(word first, word second) {
  const word factor = second >> 32U;
  return ((first >> 32U) * factor) << 32U | static_cast<std::uint32_t>(first * factor + second);
}

// What the members bring to one call.
struct contributions {
  word salt;
  std::size_t count;

  [[nodiscard]] std::vector<word> of(int rank, int addressee = 0) const {
    std::vector<word> made(count);
    const word own = hash(hash(salt, static_cast<word>(rank)), static_cast<word>(addressee));
    for (std::size_t at = 0; at < count; ++at) made[at] = hash(own, at) | word{1} << 32U;
    return made;
  }
  [[nodiscard]] std::vector<word> folded(int ranks, const std::function<word(word, word)>& op) const {
    std::vector<word> all = of(0);
    for (int rank = 1; rank < ranks; ++rank) std::ranges::transform(all, of(rank), all.begin(), op);
    return all;
  }
};

template <class Part>
std::vector<word> joined(int parts, Part part) {
  std::vector<word> all;
  for (int at = 0; at < parts; ++at) std::ranges::copy(part(at), std::back_inserter(all));
  return all;
}

void put_to_neighbour(corbel::team members, const contributions& values) {
  const int rank = members.rank();
  const auto inboxes = members.allocate<word>(values.count);
  const std::vector<word> own = values.of(rank);
  inboxes[(rank + 1) % members.size()].put(corbel::unordered, std::span(own));
  members.barrier();
  expect_all({inboxes[rank].local(), values.count}, values.of((rank + members.size() - 1) % members.size()));
  members.deallocate(inboxes);
}

void call_one(dice& roll, corbel::team members) {
  const int size = members.size();
  const int rank = members.rank();
  const auto root = static_cast<int>(roll.between(0, size - 1));
  const contributions values{roll.next(), roll.size(roll.one_in(8) ? 50'000 : 2000)};
  const auto everybodys = [&] { return joined(size, [&](int each) { return values.of(each); }); };
  std::vector<word> own = values.of(rank);
  std::vector<word> all(values.count * static_cast<std::size_t>(size));
  const auto in_order = [](word first, word second) { return compose(first, second); };
  switch (roll.below(9)) {
    case 0:
      members.broadcast(std::span(own), root);
      return expect_all(own, values.of(root));
    case 1:
      members.all_reduce(own, own, std::plus<>());
      return expect_all(own, values.folded(size, std::plus<>()));
    case 2:
      members.reduce(own, own, in_order, root);
      if (rank == root) expect_all(own, values.folded(size, compose));
      return;
    case 3:
      members.inclusive_scan(own, own, in_order);
      return expect_all(own, values.folded(rank + 1, compose));
    case 4:
      members.gather(all, own, root);
      if (rank == root) expect_all(all, everybodys());
      return;
    case 5:
      members.all_gather(all, own);
      return expect_all(all, everybodys());
    case 6:
      members.all_to_all(all, joined(size, [&](int each) { return values.of(rank, each); }));
      return expect_all(all, joined(size, [&](int each) { return values.of(each, rank); }));
    case 7:
      return put_to_neighbour(members, values);
    default:
      if (size == 1) return members.barrier();
      return expect_throw<corbel::error>(
          "different calls", [&] { rank == root ? members.barrier() : members.broadcast(std::span(own), root); });
  }
}

void call_some(word seed, corbel::team members, int depth) {
  dice roll(seed);
  for (std::size_t calls = 1 + roll.below(5); calls > 0; --calls) call_one(roll, members);
  if (depth == 2 || roll.one_in(2)) return;
  const word salt = roll.next();
  const auto colour_of = [&](int rank) { return hash(salt, static_cast<word>(rank)) % 2; };
  const word colour = colour_of(members.rank());
  const corbel::team part = members.split(static_cast<std::int64_t>(colour), -members.rank());
  word later = 0;
  for (int rank = members.rank() + 1; rank < members.size(); ++rank) later += colour_of(rank) == colour ? 1U : 0U;
  expect(static_cast<word>(part.rank()), later);
  call_some(hash(salt, colour + 100), part, depth + 1);
  part.destroy();
}

}  // namespace

void mix_collectives(step given) {
  dice roll(given.seed);
  if (roll.one_in(6)) {
    // The others are told that it will not come, and the team can still be used.
    expect_throw<std::domain_error>("absent", [&] {
      corbel::coforall_locales([everyone = given.everyone, absent = roll.locale()] {
        everyone.barrier();
        if (corbel::here() == absent) throw std::domain_error("absent");
        everyone.barrier();
        wrong("a barrier let a member pass without another");
      });
    });
  }
  corbel::coforall_locales([everyone = given.everyone, seed = roll.next()] { call_some(seed, everyone, 0); });
}

}  // namespace soak

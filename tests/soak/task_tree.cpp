// A random tree of tasks, loops, threads and remote calls, in which some nodes throw and others catch.
#include <algorithm>
#include <atomic>
#include <corbel/global_ptr.hpp>
#include <corbel/loop.hpp>
#include <corbel/owned.hpp>
#include <corbel/remote.hpp>
#include <functional>
#include <stdexcept>
#include <thread>
#include <vector>

#include "tests/soak/check.hpp"
#include "tests/soak/mixes.hpp"

namespace soak {
namespace {

// How a node runs its children. From `on` onwards they go to other locales.
enum class form : std::uint8_t {
  scope,
  futures,
  coforall,
  forall,
  reduction,
  blocking,
  thread,
  on,
  async_on,
  begin_on,
  coforall_locales,
};

struct node {
  word seed;
  std::size_t budget;  // about how many nodes lie below it
  word odds_of_throwing;
};

// All that a node does. Its value is its own, which depends on its locale, plus those of its children.
struct recipe {
  explicit recipe(node of) {
    dice roll(of.seed);
    how = static_cast<form>(roll.below(static_cast<std::size_t>(form::coforall_locales) + 1));
    throws = roll.one_in(of.odds_of_throwing);
    catches = roll.one_in(4);
    if (of.budget == 0) return;
    const std::size_t count = how == form::coforall_locales ? static_cast<std::size_t>(corbel::num_locales())
                                                            : 1 + roll.below(std::min<std::size_t>(of.budget, 5));
    for (std::size_t child = 0; child < count; ++child) {
      children.push_back({roll.next(), (of.budget - 1) / std::max<std::size_t>(count, 2), of.odds_of_throwing});
      locales.push_back(how == form::coforall_locales ? static_cast<int>(child) : roll.locale());
    }
  }

  form how;
  bool throws;   // once its children have ended
  bool catches;  // what they throw; they then count for nothing
  std::vector<node> children;
  std::vector<int> locales;
};

struct outcome {
  word value = 0;
  std::vector<word> throwers;  // if there are any, the exception of one of these comes out
};

outcome model_of(node top, int locale);

outcome model_of_children(const recipe& plan, int locale) {
  outcome all;
  for (std::size_t child = 0; child < plan.children.size(); ++child) {
    const outcome one = model_of(plan.children[child], plan.how >= form::on ? plan.locales[child] : locale);
    all.value += one.value;
    all.throwers.insert(all.throwers.end(), one.throwers.begin(), one.throwers.end());
  }
  return all;
}

outcome model_of(node top, int locale) {
  const recipe plan(top);
  outcome all = model_of_children(plan, locale);
  if (plan.catches && !all.throwers.empty()) all = {};
  if (plan.throws && all.throwers.empty()) all.throwers.push_back(top.seed);
  all.value += hash(top.seed, static_cast<word>(locale));
  return all;
}

// It owns a block, so an exception that is never destroyed is a leak.
class own_exception : public std::exception {
 public:
  explicit own_exception(const std::string& text) : text_(corbel::make_owned<std::string>(text)) {}
  [[nodiscard]] const char* what() const noexcept override { return text_->c_str(); }

 private:
  std::shared_ptr<const std::string> text_;
};

bool throws_standard_type(word thrower) { return thrower % 2 == 0; }

template <class Body>
word checked_against(const outcome& model, Body body) {
  try {
    const word value = body();
    expect(model.throwers.size(), 0);
    expect(value, model.value);
    return value;
  } catch (const std::exception& caught) {
    const auto thrower = std::ranges::find(model.throwers, std::strtoull(caught.what(), nullptr, 10));
    if (thrower == model.throwers.end()) wrong(std::string("an exception that the model lacks: ") + caught.what());
    expect(dynamic_cast<const std::out_of_range*>(&caught) != nullptr ? 1 : 0, throws_standard_type(*thrower) ? 1 : 0);
    return 0;
  }
}

word value_of(node top);

word sum_on_this_locale(const recipe& plan) {
  const std::vector<node>& children = plan.children;
  const corbel::range all{0, std::ssize(children)};
  std::atomic<word> total{0};
  const auto add = [&](corbel::index_t child) { total += value_of(children[static_cast<std::size_t>(child)]); };
  const auto add_all = [&] { corbel::forall(all, add); };
  if (plan.how == form::scope) {
    corbel::sync([&](corbel::scope& tasks) {
      for (corbel::index_t child = 1; child < all.last; ++child) tasks.begin([&add, child] { add(child); });
      add(0);
    });
  } else if (plan.how == form::futures) {
    std::vector<corbel::future<word>> futures;
    futures.reserve(children.size());
    for (const node child : children) futures.push_back(corbel::async([child] { return value_of(child); }));
    futures.back().wait_for(std::chrono::microseconds(children[0].seed % 50));
    for (corbel::future<word>& each : futures) total += each.get();
  } else if (plan.how == form::coforall) {
    corbel::coforall(all.last, add);
  } else if (plan.how == form::forall) {
    add_all();
  } else if (plan.how == form::reduction) {
    word reduced = 0;
    corbel::forall(all, children[0].seed % 2 == 0 ? corbel::dynamic_schedule(1) : corbel::guided_schedule(1),
                   corbel::with(corbel::reduce_into(reduced, std::plus<>())), [&](corbel::index_t child, word& sum) {
                     sum += value_of(children[static_cast<std::size_t>(child)]);
                   });
    total = reduced;
  } else if (plan.how == form::blocking) {
    corbel::blocking(add_all);
  } else {
    std::exception_ptr thrown;
    std::thread own([&] {
      try {
        corbel::coforall(all.last, add);
      } catch (...) {
        thrown = std::current_exception();
      }
    });
    corbel::blocking([&] { own.join(); });
    if (thrown) std::rethrow_exception(thrown);
  }
  return total;
}

word sum_on_other_locales(const recipe& plan) {
  const corbel::owned<word> total = corbel::make_owned<word>(word{0});
  const corbel::global_ptr<word> sum = corbel::to_global(total.get());
  std::vector<corbel::future<word>> futures;
  if (plan.how == form::coforall_locales) {
    corbel::coforall_locales(corbel::with(plan.children), [sum](const std::vector<node>& children) {
      sum.add(value_of(children[static_cast<std::size_t>(corbel::here())]));
    });
    return sum.load();
  }
  corbel::sync([&](corbel::scope& tasks) {
    for (std::size_t at = 0; at < plan.children.size(); ++at) {
      const node child = plan.children[at];
      const auto evaluate = [child] { return value_of(child); };
      if (plan.how == form::on) {
        sum.add(corbel::on(plan.locales[at], evaluate));
      } else if (plan.how == form::async_on) {
        futures.push_back(corbel::async_on(plan.locales[at], evaluate));
      } else {
        tasks.begin_on(plan.locales[at], [child, sum] { sum.add(corbel::unordered, value_of(child)); });
      }
    }
  });
  for (corbel::future<word>& each : futures) sum.add(each.get());
  return sum.load();
}

word value_of(node top) {
  const recipe plan(top);
  const corbel::owned<word> own = corbel::make_owned<word>(hash(top.seed, static_cast<word>(corbel::here())));
  const auto sum = [&] { return plan.how >= form::on ? sum_on_other_locales(plan) : sum_on_this_locale(plan); };
  if (!plan.children.empty()) {
    *own += plan.catches ? checked_against(model_of_children(plan, corbel::here()), sum) : sum();
  } else if (top.seed % 3 == 0) {
    corbel::yield();
  }
  if (!plan.throws) return *own;
  if (throws_standard_type(top.seed)) throw std::out_of_range(std::to_string(top.seed));
  throw own_exception(std::to_string(top.seed));
}

}  // namespace

void mix_task_tree(step given) {
  dice roll(given.seed);
  const node root{roll.next(), 4 + roll.below(100), roll.one_in(2) ? 4 + roll.below(60) : UINT64_MAX};
  checked_against(model_of(root, corbel::here()), [&] { return value_of(root); });
}

}  // namespace soak

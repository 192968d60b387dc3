// Remote calls, and what travels with them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <complex>
#include <cstdint>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "tests/comm/remote_block.hpp"

namespace {

// It holds itself, and has no default constructor.
struct family {
  family(std::string own, std::vector<family> young) : name(std::move(own)), children(std::move(young)) {}
  bool operator==(const family&) const = default;

  std::string name;
  std::vector<family> children;
};

}  // namespace

template <>
struct corbel::serializer<family> {
  static auto pack(const family& value) { return std::tie(value.name, value.children); }
  static family unpack(std::tuple<std::string, std::vector<family>> parts) {
    return std::make_from_tuple<family>(std::move(parts));
  }
};

namespace corbel::test {
namespace {

using testing::HasSubstr;
using testing::StrEq;
using testing::ThrowsMessage;

int times_locale(int factor) { return factor * here(); }

template <class T>
bool survives_the_trip(const T& value) {
  return on(last_locale(), with(value), [](T copy) { return copy; }) == value;
}

TEST(on, runs_on_each_locale_with_its_captures) {
  for (int locale = 0; locale < num_locales(); ++locale) {
    const double half = 0.5;
    EXPECT_EQ(on(locale, [half, locale] { return here() + half * locale; }), 1.5 * locale);
    EXPECT_EQ(on(locale, with(3), times_locale), 3 * locale);
  }
}

TEST(on, gives_the_body_a_copy_even_on_this_locale) {
  const std::string text = "original";
  EXPECT_EQ(on(here(), with(text), [](std::string&& copy) { return copy += "!"; }), "original!");
  EXPECT_EQ(text, "original");
}

TEST(on, carries_standard_types) {
  using std::string;
  EXPECT_TRUE(survives_the_trip(std::tuple(string("a\0b", 3), string(), std::u32string(U"wide"), std::tuple<>())));
  EXPECT_TRUE(survives_the_trip(std::tuple(std::vector{1, 2}, std::vector{true, false}, std::vector<string>{"a", ""})));
  EXPECT_TRUE(survives_the_trip(std::tuple(std::deque{1, 2}, std::list{3, 4}, std::forward_list{5, 6})));
  EXPECT_TRUE(survives_the_trip(std::pair(std::map<string, std::set<int>>{{"a", {1, 2}}}, std::multiset{1, 1})));
  EXPECT_TRUE(survives_the_trip(std::unordered_map<int, std::array<string, 2>>{{1, {"a", "b"}}}));
  EXPECT_TRUE(survives_the_trip(std::vector<std::optional<int>>{1, std::nullopt}));
  EXPECT_TRUE(survives_the_trip(std::vector<std::variant<int, string, std::monostate>>{1, "b", std::monostate()}));
  EXPECT_TRUE(survives_the_trip(std::pair(std::complex(1.0, 2.0), std::vector{std::complex(3.0F, 4.0F)})));
  EXPECT_TRUE(survives_the_trip(std::tuple<>()));
}

TEST(on, carries_types_that_opt_in) {
  EXPECT_TRUE(survives_the_trip(family("a", {family("b", {family("c", {})}), family("d", {})})));
}

TEST(on, carries_pointers_to_functions_of_the_program_and_of_libraries) {
  const auto apply = [](auto function, auto value) { return function(value); };
  EXPECT_EQ(on(last_locale(), with(times_locale, 5), apply), 5 * last_locale());
  EXPECT_EQ(on(last_locale(), with(static_cast<double (*)(double)>(std::floor), 2.5), apply), 2.0);
  EXPECT_TRUE(survives_the_trip(&times_locale));
  EXPECT_TRUE(survives_the_trip<int (*)(int)>(nullptr));

  static char data = 0;
  corbel_code code{1, 1};
  corbel_any_fn function = nullptr;
  EXPECT_EQ(corbel_code_resolve(code, &function), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(corbel_code_of(reinterpret_cast<corbel_any_fn>(&data), &code), CORBEL_BAD_ARGUMENT);
}

TEST(on, carries_arguments_and_results_of_any_size) {
  std::string text(3'000'000, ' ');
  for (std::size_t index = 0; index < text.size(); ++index) text[index] = static_cast<char>(index % 253);
  EXPECT_TRUE(survives_the_trip(text));
  // Across the end of the encoder's own buffer, and across the size of one packet.
  for (std::size_t bytes = 240; bytes < 260; ++bytes) EXPECT_TRUE(survives_the_trip(text.substr(0, bytes)));
  for (std::size_t bytes = 16'200; bytes < 16'400; ++bytes) EXPECT_TRUE(survives_the_trip(text.substr(0, bytes)));
}

TEST(decoder, refuses_bytes_that_are_cut_short) {
  using sample = std::pair<std::vector<std::string>, std::variant<int, char>>;
  detail::encoder whole;
  whole.put(sample({"one", "two"}, 3));
  for (std::size_t bytes = 0; bytes < whole.size(); ++bytes) {
    EXPECT_THROW(detail::decoder(whole.data(), bytes).take<sample>(), error);
  }
}

int hop(int left) {
  if (left == 0) return 0;
  return 1 + on((here() + 1) % num_locales(), [left] { return hop(left - 1); });
}

// With one worker on each locale, every hop needs the worker of a task that waits on the network.
TEST(on, nests_and_frees_the_worker_of_a_waiting_task) { EXPECT_EQ(hop(40), 40); }

struct own_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

TEST(on, throws_the_same_from_every_locale) {
  for (int locale = 0; locale < num_locales(); ++locale) {
    EXPECT_THAT([&] { on(locale, [] { throw std::out_of_range("far"); }); },
                ThrowsMessage<std::out_of_range>(StrEq("far")));
    const auto own_type_lost = testing::Throws<remote_error>(testing::AllOf(
        testing::Property(&remote_error::locale, locale), testing::Property(&remote_error::what, HasSubstr("mine"))));
    EXPECT_THAT([&] { on(locale, [] { throw own_error("mine"); }); }, own_type_lost);
    EXPECT_THAT([&] { on(last_locale(), [locale] { on(locale, [] { throw own_error("mine"); }); }); }, own_type_lost);
    EXPECT_THAT([&] { sync([&](scope& tasks) { tasks.begin_on(locale, [] { throw own_error("mine"); }); }); },
                own_type_lost);
  }
}

TEST(on, refuses_a_locale_that_does_not_exist) {
  for (const int locale : {-1, num_locales(), INT32_MAX}) {
    const auto names_it = ThrowsMessage<error>(HasSubstr("no locale " + std::to_string(locale)));
    EXPECT_THAT([&] { on(locale, [] {}); }, names_it);
    EXPECT_THAT([&] { sync([&](scope& tasks) { tasks.begin_on(locale, [] {}); }); }, names_it);
  }
  EXPECT_EQ(corbel_on(0, nullptr, nullptr, 0, nullptr, nullptr, nullptr), CORBEL_BAD_ARGUMENT);
}

TEST(begin_on, tasks_run_at_the_same_time_and_are_joined) {
  const remote_block<int> arrived(0);
  const remote_block<std::size_t> sum(0);
  sync([&](scope& tasks) {
    for (int locale = 0; locale < num_locales(); ++locale) {
      tasks.begin_on(locale, with(std::string("four")),
                     [arrived = arrived.ptr(), sum = sum.ptr()](const std::string& text) {
                       arrived.fetch_add(1);
                       wait_until([&] { return arrived.fetch_add(0) == num_locales(); });
                       sum.fetch_add(text.size());
                     });
    }
  });
  EXPECT_EQ(sum.ptr().get(), 4U * static_cast<std::size_t>(num_locales()));
}

// Each sends far more than the other's inbox holds, so both are full at once.
TEST(begin_on, floods_in_every_direction_end) {
  constexpr std::size_t messages = 300;
  static std::atomic<std::size_t> received;
  coforall_locales([] { received = 0; });
  coforall_locales([] {
    const std::string load(5000, 'x');
    sync([&](scope& tasks) {
      for (std::size_t message = 0; message < messages; ++message) {
        for (const int step : {1, num_locales() - 1}) {
          tasks.begin_on((here() + step) % num_locales(), with(load),
                         [](const std::string& text) { received += text.size(); });
        }
      }
    });
  });
  for (int locale = 0; locale < num_locales(); ++locale) {
    EXPECT_EQ(on(locale, [] { return received.load(); }), 2 * messages * 5000);
  }
}

TEST(coforall_locales, runs_once_on_each_from_any_locale) {
  const auto locales = static_cast<std::size_t>(num_locales());
  const remote_block<std::size_t> runs(0, locales);
  for (int caller = 0; caller < num_locales(); ++caller) {
    on(caller, [runs = runs.ptr()] {
      coforall_locales(with(std::vector<char>(100'000, 1)), [runs](const std::vector<char>& ones) {
        (runs + here()).fetch_add(static_cast<std::size_t>(std::ranges::count(ones, 1)));
      });
    });
  }
  std::vector<std::size_t> got(locales);
  runs.ptr().get(got);
  EXPECT_THAT(got, testing::Each(locales * 100'000));
}

TEST(coforall_locales, waits_for_all_and_throws_the_lowest_locales_exception) {
  const remote_block<int> ended(0);
  const auto all_fail = [ended = ended.ptr()] {
    coforall_locales([ended] {
      ended.fetch_add(1);
      throw std::invalid_argument(std::to_string(here()));
    });
  };
  EXPECT_THAT([&] { on(last_locale(), all_fail); }, ThrowsMessage<std::invalid_argument>(StrEq("0")));
  EXPECT_EQ(ended.ptr().get(), num_locales());
}

TEST(on_all, gives_replies_in_order_and_a_status_with_its_payload) {
  const corbel_remote_fn body = [](const void* argument, std::size_t bytes, corbel_reply* reply) {
    if (reinterpret_cast<std::uintptr_t>(argument) % 16 != 0) return corbel_fail(1, "not aligned", nullptr, 0);
    corbel_reply_write(reply, argument, bytes);
    corbel_reply_write(reply, std::to_string(here()).data(), 1);
    return here() == last_locale() ? corbel_fail(42, "the last", "load", 4) : CORBEL_OK;
  };
  const corbel_receive_fn collect = [](void* all, int, const void* data, std::size_t bytes) -> corbel_status {
    static_cast<std::string*>(all)->append(static_cast<const char*>(data), bytes);
    return CORBEL_OK;
  };
  alignas(16) const char argument[] = "..<";
  std::string replies;
  ASSERT_EQ(corbel_coforall_locales(body, argument + 2, 1, collect, &replies, nullptr), 42);
  EXPECT_EQ(replies, std::string("<0<1<2<3<4<5<6<7<8").substr(0, 2 * static_cast<std::size_t>(last_locale())));
  const corbel_error& failed = *corbel_last_error();
  EXPECT_EQ(failed.locale, last_locale());
  EXPECT_STREQ(failed.message, "the last");
  EXPECT_EQ(std::string(static_cast<const char*>(failed.payload), failed.payload_bytes), "load");
}

}  // namespace
}  // namespace corbel::test

// The analysis, on given samples.
#include <gmock/gmock.h>

#include <map>

#include "cli/report/spellings.hpp"
#include "tests/profile/builder.hpp"

namespace corbel::cli::report {
namespace {

using enum statement_kind;
using rt::profile::frame;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Inclusive and exclusive ticks, by name.
using figures = std::map<std::string, std::pair<ticks, ticks>>;

figures blame_in(const builder& given) {
  figures all;
  for (const blame& each : blame_by_variable(given.made)) {
    all[given.made.variables[each.variable].name] = {each.inclusive, each.exclusive};
  }
  return all;
}

figures functions_in(const builder& given, bool with_runtime = false) {
  const analysis found(given.made, with_runtime);
  figures all;
  for (const code_time& each : found.functions)
    all[found.tree.functions[each.code].name] = {each.inclusive, each.exclusive};
  return all;
}

figures lines_in(const builder& given) {
  const analysis found(given.made, false);
  figures all;
  for (const code_time& each : found.lines)
    all[found.named.of(found.tree.lines[each.code])] = {each.inclusive, each.exclusive};
  return all;
}

std::vector<advice> advice_for(const builder& given) { return analysis(given.made, false).advised; }

TEST(blame, follows_scalars_back_whether_or_not_the_header_encloses_the_body) {
  for (const bool encloses : {false, true}) {
    builder given;
    const row a = given.variable("a"), b = given.variable("b"), c = given.variable("c"), i = given.variable("i");
    given.spend(1, {given.statement(region, 1, {a})});
    given.spend(2, {given.statement(region, 2, {b}, {a})});
    const row header = given.statement(region, 3, {i});
    given.spend(1, {header});
    const row body = given.statement(region, 4, {b}, {b, i});
    if (encloses) given.nest({header, body});
    given.spend(1, {given.statement(region, 5, {c}, {a, b})});
    given.spend(95, {}, state::idle);
    EXPECT_EQ(blame_in(given), (figures{{"a", {1, 1}}, {"b", {4, 2}}, {"c", {5, 1}}, {"i", {1, 1}}}));
    EXPECT_EQ(analysis(given.made, false).share(4), 0.8);
  }
}

TEST(blame, gives_the_time_of_nested_writers_to_them_and_to_the_statement_around) {
  for (const bool names_its_reads : {false, true}) {
    builder given;
    const row a = given.variable("A"), b = given.variable("B"), c = given.variable("C");
    const row whole = given.statement(loop, 9, {a}, names_its_reads ? std::vector{b, c} : std::vector<row>{});
    given.spend(100, {whole, given.statement(region, 2, {b}, {b})});
    given.spend(200, {whole, given.statement(region, 2, {c}, {c})});
    EXPECT_EQ(blame_in(given), (figures{{"A", {300, 0}}, {"B", {100, 100}}, {"C", {200, 200}}}));
  }
}

TEST(blame, takes_a_get_as_an_input_of_its_loop_and_only_of_that_one) {
  builder given;
  const row from = given.variable("from"), x = given.variable("x"), y = given.variable("y");
  const row read = given.statement(get, 2, {}, {from});
  given.spend(1, {given.statement(assignment, 1, {from})});
  given.spend(10, {given.statement(loop, 3, {x}), read}, state::communication);
  given.spend(100, {given.statement(loop, 4, {y}), read}, state::communication);
  EXPECT_EQ(blame_in(given), (figures{{"from", {1, 1}}, {"x", {11, 10}}, {"y", {101, 100}}}));
  const std::vector<blame> rows = blame_by_variable(given.made);
  EXPECT_EQ(rows.at(0).in_transfers, 110U);
  EXPECT_EQ(rows.at(1).in_transfers, 0U);
  EXPECT_EQ(rows.at(1).waiting, 100U);
}

TEST(blame, gives_a_put_the_inputs_of_its_loop) {
  for (const bool loop_writes : {false, true}) {
    builder given;
    const row in = given.variable("in"), got = given.variable("got"), to = given.variable("to");
    const row own = given.variable("own");
    given.spend(1, {given.statement(assignment, 1, {in})});
    given.spend(2, {given.statement(assignment, 2, {got})});
    const row around = given.statement(loop, 3, loop_writes ? std::vector{own} : std::vector<row>{}, {in});
    given.spend(4, {around, given.statement(get, 4, {}, {got})}, state::communication);
    given.spend(8, {around, given.statement(put, 5, {to})}, state::communication);
    given.spend(16, {around});
    EXPECT_EQ(blame_in(given).at("to"), std::pair(ticks{loop_writes ? 15U : 31U}, ticks{8}));
  }
}

TEST(blame, passes_through_cycles_and_unsampled_statements) {
  builder given;
  const row a = given.variable("a"), b = given.variable("b"), c = given.variable("c");
  given.spend(1, {given.statement(loop, 1, {a}, {c})});
  given.statement(loop, 2, {b}, {a});
  given.spend(2, {given.statement(loop, 3, {c}, {b})});
  EXPECT_EQ(blame_in(given), (figures{{"a", {3, 1}}, {"b", {3, 0}}, {"c", {3, 2}}}));
}

TEST(code_time, counts_a_recursion_once_and_folds_the_runtime_into_its_caller) {
  builder given;
  const frame start{"main", "a.cpp", 9}, turn{"fib(int)", "a.cpp", 3};
  const frame spawn{.function = "corbel_spawn", .file = "spawn.cpp", .line = 5, .is_runtime = true};
  given.add({.stack = given.stack({start, turn, spawn, turn, {"fib(int)", "a.cpp", 2}}), .ticks = 4});
  given.add({.stack = given.stack({start, turn, spawn}), .ticks = 2});
  given.add({.stack = given.stack({spawn}), .ticks = 1});
  given.add({.doing = state::idle, .stack = given.stack({start}), .ticks = 50});
  EXPECT_EQ(functions_in(given), (figures{{"main", {6, 0}}, {"fib", {6, 6}}, {"(runtime)", {1, 1}}}));
  EXPECT_EQ(functions_in(given, true), (figures{{"main", {6, 0}}, {"fib", {6, 4}}, {"corbel_spawn", {7, 3}}}));
  EXPECT_EQ(lines_in(given), (figures{{"a.cpp:9", {6, 0}}, {"a.cpp:3", {6, 2}}, {"a.cpp:2", {4, 4}}}));
}

TEST(code_time, charges_a_line_of_the_program_for_the_system_or_else_the_statement) {
  builder given;
  given.add(
      {.stack = given.stack({{"main", "x/a.cpp", 9}, {"std::sort()", "/usr/include/c++/12/algo.h", 70}}), .ticks = 1});
  given.add({.stack = given.stack({{"stripped"}}), .nest = given.nest({given.statement(loop, 4, {})}), .ticks = 2});
  EXPECT_EQ(lines_in(given), (figures{{"x/a.cpp:9", {1, 1}}, {"a.cpp:4", {2, 2}}}));
}

TEST(code_time, tells_inlined_lambdas_apart) {
  builder given;
  const auto in_loop = [&](const char* host, std::uint32_t line) {
    const frame body{.function = "operator()", .file = "a.cpp", .line = line, .inlined = true};
    given.add({.stack = given.stack({{.function = host, .is_runtime = true}, body}), .ticks = line});
  };
  in_loop("run<{lambda()#1}>()", 11);
  in_loop("run<{lambda()#1}>()", 10);
  in_loop("run<{lambda()#2}>()", 30);
  EXPECT_EQ(functions_in(given), (figures{{"lambda at a.cpp:10", {21, 21}}, {"lambda at a.cpp:30", {30, 30}}}));
}

TEST(code_time, keeps_overlapped_waits_out_of_the_total) {
  builder given;
  const row waits = given.stack({{"main", "a.cpp", 7}});
  given.add({.doing = state::synchronisation, .stack = waits, .ticks = 3, .overlapped_ticks = 40});
  const analysis found(given.made, false);
  ASSERT_EQ(found.blocked.size(), 1U);
  EXPECT_EQ(found.tree.lines.at(found.blocked[0].line).line, 7U);
  EXPECT_EQ(found.blocked[0].waited, 3U);
  EXPECT_EQ(found.blocked[0].overlapped, 40U);
  EXPECT_EQ(found.total.all(), 3U);
}

TEST(code_time, charges_the_caller_of_the_maths_library) {
  builder given;
  given.add({.stack = given.stack({{"main", "a.cpp", 9}, {"hypot", "e_hypot.c", 70, "/lib/libm.so.6"}}), .ticks = 1});
  EXPECT_EQ(lines_in(given), (figures{{"a.cpp:9", {1, 1}}}));
}

TEST(spellings, of_one_file_become_one_and_those_of_two_stay) {
  profile taken;
  for (const char* file : {"../../src/a.cpp", "/home/b.cpp", "x/c.cpp", "y/c.cpp", "xx/d.cpp"}) {
    taken.frames.push_back({.file = file});
  }
  for (const char* file : {"src/a.cpp", "./b.cpp", "c.cpp", "x/d.cpp"}) taken.statements.push_back({.file = file});
  taken.sources = {{"/home/b.cpp", {{1, "one"}}}, {"./b.cpp", {{2, "two"}}}};
  unify_spellings(taken);
  std::vector<std::string> files;
  files.reserve(taken.frames.size());
  for (const frame& each : taken.frames) files.push_back(each.file);
  EXPECT_THAT(files, ElementsAre("src/a.cpp", "./b.cpp", "x/c.cpp", "y/c.cpp", "xx/d.cpp"));
  EXPECT_EQ(taken.sources, (decltype(taken.sources){{"./b.cpp", {{1, "one"}, {2, "two"}}}}));
}

TEST(names, are_short) {
  for (const auto& [demangled, brief] : std::map<std::string, std::string>{
           {"main", "main"},
           {"__solver_MOD_step", "__solver_MOD_step"},
           {"(anonymous namespace)::step(int, double (*)(int))", "step"},
           {"std::vector<int, std::allocator<int> > a::(anonymous namespace)::f<3>(long) const &", "a::f"},
           {"std::__cxx11::basic_string<char>::size[abi:cxx11]() const", "std::basic_string::size"},
           {"unsigned long corbel::v1::sum<long>(long) [clone .cold]", "corbel::sum"},
           {"bool operator< <int>(box<int>, box<int>)", "operator<"},
           {"std::ostream& operator<<(std::ostream&, cell)", "operator<<"},
           {"f<&a::operator>(int)>()", "f"},
           {"grid<2>::operator[](long)", "grid::operator[]"},
           {"operator new(unsigned long)", "operator new"},
           {"my_operator<int>(int)", "my_operator"},
           {"auto main::{lambda()#1}::operator()() const::{lambda(auto:1)#2}::operator()<long>(long) const",
            "main::{lambda#1}::operator()::{lambda#2}::operator()"},
           {"unbalanced<(", "unbalanced<("}}) {
    EXPECT_EQ(short_function_name(demangled), brief);
  }
  EXPECT_TRUE(is_lambda("main::{lambda#2}::operator()"));
  EXPECT_TRUE(is_lambda("main::$_0::operator()"));
  EXPECT_FALSE(is_lambda("grid::operator()"));
}

// One worker on each locale. Each waits, at the barrier or at the loop's end, for the slowest.
builder loop_with(const std::vector<ticks>& work, bool has_barrier) {
  builder given(std::vector<int>(work.size(), 1));
  const row uneven = given.statement(loop, 5, {given.variable("a")});
  const ticks longest = std::ranges::max(work);
  given.made.length_ns = longest * given.made.tick_ns;
  for (int locale = 0; const ticks time : work) {
    given.add({.locale = locale, .nest = given.nest({uneven}), .ticks = time});
    given.add({.locale = locale++,
               .doing = state::synchronisation,
               .nest = given.nest({has_barrier ? given.statement(barrier, 6, {}) : uneven}),
               .follows = has_barrier ? uneven : none,
               .ticks = longest - time});
  }
  return given;
}

TEST(imbalance, is_of_work_and_not_of_the_wait_at_the_end) {
  const builder given = loop_with({600, 100, 100, 0}, false);
  for (const std::vector<spread>& rows : {spread_by_loop(given.made), spread_by_variable(given.made)}) {
    ASSERT_EQ(rows.size(), 1U);
    EXPECT_EQ(rows[0].by_locale(), (std::map<int, ticks>{{0, 600}, {1, 100}, {2, 100}}));
    EXPECT_EQ(rows[0].saving(), 400);
    EXPECT_EQ(rows[0].waited_inside, 1600U);
  }
}

TEST(imbalance, of_a_local_loop_is_among_the_workers_of_its_locale) {
  builder given({2, 2});
  const row local = given.nest({given.statement(loop, 5, {})});
  for (const int worker : {0, 1}) {
    given.add({.locale = 0, .worker = worker, .doing = state::idle, .ticks = 1000});
    given.add({.locale = 1, .worker = worker, .nest = local, .ticks = 1000});
  }
  EXPECT_EQ(spread_by_loop(given.made).at(0).saving(), 0);
  EXPECT_THAT(advice_for(given), IsEmpty());
}

TEST(advice, names_the_barrier_or_the_end_of_an_uneven_loop) {
  for (const bool has_barrier : {false, true}) {
    const std::vector<advice> given = advice_for(loop_with({200, 800}, has_barrier));
    ASSERT_EQ(given.size(), 1U);
    EXPECT_EQ(std::tie(given[0].kind, given[0].where.line, given[0].variable), std::tuple("balance", 5U, "a"));
    EXPECT_DOUBLE_EQ(given[0].seconds, 0.6);
    EXPECT_THAT(given[0].finding,
                HasSubstr(has_barrier ? "600 ms at the barrier after it, at a.cpp:6" : "for its end"));
    EXPECT_THAT(given[0].remedy, HasSubstr("save 300 ms of the run's 800 ms"));
  }
}

TEST(advice, names_the_barrier_after_uneven_work_that_is_in_no_loop_of_corbels) {
  const auto advice_after = [](ticks first, ticks second) {
    builder given({1, 1});
    const row meeting = given.nest({given.statement(barrier, 6, {})});
    given.add({.locale = 0, .ticks = first});
    given.add({.locale = 0, .doing = state::synchronisation, .nest = meeting, .ticks = 1000 - first});
    given.add({.locale = 1, .ticks = second});
    given.add({.locale = 1, .doing = state::synchronisation, .nest = meeting, .ticks = 1000 - second});
    return advice_for(given);
  };
  const std::vector<advice> given = advice_after(200, 1000);
  ASSERT_EQ(given.size(), 1U);
  EXPECT_EQ(given[0].where.line, 6U);
  EXPECT_THAT(given[0].finding, HasSubstr("locale 1 worked 1.00 s"));
  EXPECT_THAT(advice_after(600, 620), IsEmpty());
}

TEST(advice, is_silent_on_a_loop_that_is_nearly_even_or_hardly_sampled_or_overlapped) {
  EXPECT_THAT(advice_for(loop_with({900, 1000}, true)), IsEmpty());
  EXPECT_THAT(advice_for(loop_with({2, 12}, true)), IsEmpty());
  builder overlapped = loop_with({200, 800}, false);
  overlapped.made.samples.at(1) = {.ticks = 600};
  EXPECT_THAT(advice_for(overlapped), IsEmpty());
}

TEST(advice, hoists_an_array_that_is_made_often_at_a_cost) {
  const auto with = [](std::uint64_t made, std::uint64_t freed, ticks cost, std::size_t locales = 2) {
    builder given(std::vector<int>(locales, 1));
    const row scratch = given.variable("scratch");
    given.spend(cost, {given.statement(creation, 7, {scratch}, {}, made)}, state::allocating);
    given.spend(cost, {given.statement(destruction, 9, {scratch}, {}, freed)}, state::communication);
    given.spend(2000, {});
    return advice_for(given);
  };
  const std::vector<advice> given = with(100, 100, 150);
  ASSERT_EQ(given.size(), 1U);
  EXPECT_EQ(std::tie(given[0].kind, given[0].where.line, given[0].variable), std::tuple("hoist", 7U, "scratch"));
  EXPECT_DOUBLE_EQ(given[0].seconds, 0.3);
  EXPECT_THAT(with(2, 2, 150), IsEmpty());
  EXPECT_THAT(with(100, 0, 150), IsEmpty());
  EXPECT_THAT(with(100, 100, 10), IsEmpty());
  EXPECT_THAT(with(64, 64, 150, 64), IsEmpty());
}

struct transfers {
  statement_kind kind = get;
  std::uint64_t count = 50'000;
  std::uint64_t bytes_each = 8;
  ticks time = 500;
  std::uint64_t rewrites = 1;
  state doing = state::communication;
  const char* in_traffic = "table";
};

std::vector<advice> advice_for(const transfers& habit) {
  builder given;
  const row table = given.variable("table");
  given.statement(loop, 2, {table}, {}, habit.rewrites);
  const row access =
      habit.kind == get ? given.statement(get, 8, {}, {table}, 0) : given.statement(habit.kind, 8, {table}, {}, 0);
  given.spend(habit.time, {access}, habit.doing);
  given.spend(1000, {});
  given.made.by_site = {
      {"a.cpp", 8, habit.in_traffic, std::string(name_of(habit.kind)), habit.count, habit.count * habit.bytes_each}};
  return advice_for(given);
}

TEST(advice, replicates_what_is_read_in_small_pieces_and_aggregates_what_is_written_so) {
  for (const statement_kind kind : {get, put, atomic}) {
    EXPECT_THAT(advice_for(transfers{.kind = kind}),
                ElementsAre(testing::FieldsAre(kind == get ? "replicate" : "aggregate", place{"a.cpp", 8}, "table", 0.5,
                                               HasSubstr("50,000 times, 8 bytes at a time"), testing::_)));
    EXPECT_THAT(advice_for(transfers{.kind = kind, .count = 500}), IsEmpty());
    EXPECT_THAT(advice_for(transfers{.kind = kind, .bytes_each = 4096}), IsEmpty());
    EXPECT_THAT(advice_for(transfers{.kind = kind, .time = 20}), IsEmpty());
    EXPECT_THAT(advice_for(transfers{.kind = kind, .doing = state::computing}), IsEmpty());
  }
  EXPECT_EQ(advice_for(transfers{.in_traffic = ""}).at(0).variable, "table");
  EXPECT_THAT(advice_for(transfers{.rewrites = 25'000}), IsEmpty());
}

TEST(advice, puts_replication_last_for_an_array_that_keeps_changing) {
  EXPECT_THAT(advice_for(transfers{.rewrites = 1}).at(0).remedy, testing::StartsWith("Replicate it"));
  EXPECT_THAT(advice_for(transfers{.rewrites = 200}).at(0).remedy,
              testing::AllOf(testing::StartsWith("Give it a halo"), HasSubstr("index_plan")));
}

}  // namespace
}  // namespace corbel::cli::report

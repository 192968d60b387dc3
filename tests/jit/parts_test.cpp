// Reading a kernel's text, and the files of the cache.
#include <corbel/abi/kernel.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/time.h>

#include <filesystem>

#include "rt/jit/cache.hpp"
#include "rt/jit/entry.hpp"
#include "rt/jit/form.hpp"
#include "rt/jit/state.hpp"
#include "rt/jit/tokens.hpp"
#include "tests/support/process.hpp"

namespace corbel::rt::jit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::vector<corbel_kernel_item> five_values(5, {CORBEL_KERNEL_VALUE, 0, "int", sizeof(int), 0});

corbel_kernel_source source_with(const char* text, std::size_t items) {
  return {sizeof(corbel_kernel_source), text, nullptr, "a.cpp", 7, 1, five_values.data(), items, 0};
}

std::string refusal_of(const corbel_kernel_source& source) {
  auto made = reinterpret_cast<corbel_kernel>(1);
  EXPECT_EQ(corbel_kernel_create(&made, &source), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(made, nullptr);
  return corbel_last_error()->message;
}

TEST(form, has_the_names_of_the_parameters) {
  const kernel_form form = form_of(
      source_with("(corbel::index_t, const std::array<int, 2>& pair, unsigned int, /* a, b */ [[maybe_unused]] int n,\n"
                  " const T, double* __restrict p) -> void\n{ p[n == 1] = '}'; R\"x(})\")x\"; pair = {}; // }\n}",
                  5));
  std::vector<std::string> names;
  names.reserve(form.items.size());
  for (const item& each : form.items) names.push_back(each.name + (each.is_assigned ? "=" : ""));
  EXPECT_EQ(form.indices[0].name, "");
  EXPECT_THAT(names, ElementsAre("pair=", "", "n", "", "p"));
  EXPECT_EQ(form.items[2].declaration, "int n");
  EXPECT_EQ(form.body_line, 9U);
}

TEST(form, that_is_wrong_is_refused_with_its_line) {
  for (const char* text :
       {"", "(", "(int i", "(int i)", "(int i) {", "{ }", "(int i) {} more", "(int i) { \" }", "(int i) { R\""}) {
    EXPECT_EQ(refusal_of(source_with(text, 0)), "the kernel at a.cpp:7 is not of the form (PARAMETERS) { BODY }")
        << text;
  }
  EXPECT_THAT(refusal_of(source_with(nullptr, 0)), HasSubstr("has no text"));
  EXPECT_THAT(refusal_of(source_with("(int i) {}", 1)), HasSubstr("has 1 parameter, but"));
  EXPECT_THAT(refusal_of(source_with("(int i, ) {}", 1)), HasSubstr("empty parameter"));
  EXPECT_THAT(refusal_of(source_with("(int i, auto... rest) {}", 1)), HasSubstr("a pack"));
  corbel_kernel_source source = source_with("(int i, int n) {}", 1);
  for (const corbel_kernel_item bad : {corbel_kernel_item{0, 0, "int", 4, 0},
                                       {CORBEL_KERNEL_VALUE, 0, nullptr, 4, 0},
                                       {CORBEL_KERNEL_CONSTANT, 0, "long double", 16, 0},
                                       {CORBEL_KERNEL_VALUE, 0, "int", 4, 1},
                                       {CORBEL_KERNEL_VIEW, 7, "int", 4, 0},
                                       {CORBEL_KERNEL_ACCUMULATOR, 0, "int", 4, 0}}) {
    source.items = &bad;
    EXPECT_THAT(refusal_of(source), HasSubstr("bad item for \"int n\""));
  }
  source.size = 0;
  EXPECT_THAT(refusal_of(source), HasSubstr("size"));
}

TEST(form, may_come_in_a_larger_struct_that_sets_no_unknown_field) {
  struct {
    corbel_kernel_source known;
    std::uint64_t added;
  } newer{source_with("(int i) {}", 0), 0};
  newer.known.size = sizeof newer;
  corbel_kernel made = nullptr;
  EXPECT_EQ(corbel_kernel_create(&made, &newer.known), CORBEL_OK);
  newer.added = 1;
  EXPECT_THAT(refusal_of(newer.known), HasSubstr("only a newer Corbel"));
}

TEST(form, that_is_equal_has_the_same_handle) {
  const auto create = [](const std::string& text) {
    corbel_kernel made = nullptr;
    const corbel_kernel_source source = source_with(text.c_str(), 0);
    EXPECT_EQ(corbel_kernel_create(&made, &source), CORBEL_OK);
    return made;
  };
  EXPECT_EQ(create("(int i) {}"), create("(int i) {}"));
  EXPECT_NE(create("(int i) {}"), create("(int j) {}"));
}

TEST(state, is_any_static_variable_that_is_not_constexpr) {
  const auto objection = [](const char* preamble) {
    kernel_form form;
    form.preamble = preamble;
    return objection_to_text(form).value_or("");
  };
  for (const char* text : {"static const double f = c * 2;", "const static double f(c);", "thread_local int f;",
                           "static std::array<int, (2)> f{};", "static decltype(c) f[2];", "static int f, g();"}) {
    EXPECT_THAT(objection(text), HasSubstr("variable, \"f\"")) << text;
  }
  for (const char* text : {"static constexpr int f = 1;", "constexpr static int f = 1;", "static inline int f(int) {}",
                           "static auto f() -> int {}", "static int f() noexcept {}", "puts(\"static int f;\");"}) {
    EXPECT_EQ(objection(text), "") << text;
  }
}

TEST(state, cannot_be_ruled_out_in_a_library_without_symbols) {
  for (const std::string& library : {std::string(), std::string(200, '\xff')}) {
    EXPECT_THAT(objection_to_library(library).value_or(""), HasSubstr("no symbols"));
  }
}

TEST(entry, is_current_only_if_whole_and_for_the_same_key_and_headers) {
  const test::scratch_dir dir;
  const std::string header = dir.write("a header", "one");
  const std::string entry = make_entry("library", "key", {{header, digest_of("one")}});
  EXPECT_TRUE(is_current_entry(entry, "key"));
  EXPECT_FALSE(is_current_entry(entry, "ke"));
  for (std::size_t at = 0; at < entry.size(); ++at) {
    std::string damaged = entry;
    damaged[at] ^= 1;
    EXPECT_FALSE(is_current_entry(damaged, "key")) << at;
    EXPECT_FALSE(is_current_entry(entry.substr(0, at), "key")) << at;
  }
  dir.write("a header", "two");
  EXPECT_FALSE(is_current_entry(entry, "key"));
}

TEST(entry, has_the_headers_of_a_rule) {
  EXPECT_THAT(prerequisites_of("kernel: a.cpp /b\\ c.h \\\n d$$\\#:.h\n"), ElementsAre("a.cpp", "/b c.h", "d$#:.h"));
}

TEST(cache, is_trimmed_of_the_least_recently_used_and_of_remains_but_never_of_other_files) {
  const test::scratch_dir dir;
  const auto add = [&](const std::string& name, long minutes_ago) {
    dir.write(name, std::string(1000, 'x'));
    const std::string top = dir.path() + "/" + name.substr(0, name.find('/'));
    const timeval then{std::time(nullptr) - 60 * minutes_ago, 0};
    ::chmod(top.c_str(), 0700);
    ::utimes(top.c_str(), std::array{then, then}.data());
  };
  add("000000000000000a.so", 30);
  add("000000000000000b.so", 20);
  add("000000000000000c.failed", 10);
  add("000000000000000d.work-old/kernel.cpp", 60);
  add("000000000000000d.lock", 60);
  add("000000000000000e.work-new/kernel.cpp", 1);
  add("libmine.so", 90);
  jit_options chosen;
  chosen.cache = dir.path();
  chosen.cache_size = 2500;
  const kernel_cache cache(chosen);
  ASSERT_TRUE(cache.read("000000000000000a.so"));
  cache.trim();
  name_set left;
  for (const auto& each : std::filesystem::directory_iterator(dir.path())) left.insert(each.path().filename());
  EXPECT_THAT(left,
              ElementsAre("000000000000000a.so", "000000000000000c.failed", "000000000000000e.work-new", "libmine.so"));
}

TEST(cache, reads_no_link_no_pipe_and_no_file_that_others_can_write) {
  const test::scratch_dir dir;
  jit_options chosen;
  chosen.cache = dir.path();
  const kernel_cache cache(chosen);
  ::chmod(dir.write("own", "code").c_str(), 0600);
  ::chmod(dir.write("shared", "code").c_str(), 0660);
  std::filesystem::create_symlink("own", dir.path() + "/link");
  ::mkfifo((dir.path() + "/pipe").c_str(), 0600);
  EXPECT_EQ(cache.read("own"), "code");
  for (const char* name : {"shared", "link", "pipe", "missing"}) EXPECT_FALSE(cache.read(name)) << name;
}

TEST(cache, stays_with_its_directory_where_others_could_rename_that) {
  const test::scratch_dir dir;
  ::chmod(dir.write("shared/cache/entry", "checked").c_str(), 0600);
  ::chmod((dir.path() + "/shared/cache").c_str(), 0700);
  ::chmod((dir.path() + "/shared").c_str(), 0777);
  jit_options chosen;
  chosen.cache = dir.path() + "/shared/cache";
  const kernel_cache cache(chosen);
  std::filesystem::rename(chosen.cache, chosen.cache + ".moved");
  dir.write("shared/cache/entry", "planted");
  EXPECT_EQ(cache.read("entry"), "checked");
}

}  // namespace
}  // namespace corbel::rt::jit

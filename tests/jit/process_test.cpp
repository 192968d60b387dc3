// Whole jobs with kernels: the cache, the compiler, and all that can go wrong with either.
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>
#include <thread>

#include "tests/support/eventually.hpp"
#include "tests/support/process.hpp"

namespace corbel::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using words = std::vector<std::string>;

const std::string by_gcc = CORBEL_TEST_BIN "/jit_scenarios";
const std::string by_clang = CORBEL_TEST_BIN "/jit_scenarios_by_clang";

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::size_t count_of(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

bool is_alive(pid_t process) {
  const std::string state = contents_of("/proc/" + std::to_string(process) + "/stat");
  return !state.empty() && state.find(") Z") == std::string::npos;
}

// A job has a cache of its own, waits for its kernels, and has a compiler that counts its compiles.
class specialising : public testing::Test {
 protected:
  specialising() { use_compiler("exec c++ \"$@\""); }

  void use_compiler(const std::string& compile) {
    const std::string script =
        "#!/bin/sh\n[ \"$1\" = --version ] && exec c++ --version\n"
        "echo $$ >>'" +
        dir_.path() + "/compiles'\n" + compile + "\n";
    ::chmod(dir_.write("compiler", script).c_str(), 0700);
  }
  // It compiles once the file `go` exists, and gives up after a minute.
  void use_held_compiler() {
    use_compiler("for i in $(seq 3000); do [ -e '" + dir_.path() +
                 "/go' ] && exec c++ \"$@\"; sleep 0.02; done; exit 1");
  }
  pid_t held_compile() {
    EXPECT_TRUE(eventually([&] { return compiles() > 0; }));
    return std::stoi(contents_of(dir_.path() + "/compiles"));
  }

  [[nodiscard]] command job(const words& options, const words& scenario, const std::string& program = by_gcc) const {
    command made{{CORBEL_COMMAND, "run", "--workers", "2"}, environment()};
    made.argv.insert(made.argv.end(), options.begin(), options.end());
    made.argv.push_back(program);
    made.argv.insert(made.argv.end(), scenario.begin(), scenario.end());
    return made;
  }
  [[nodiscard]] std::map<std::string, std::string> environment(const char* mode = "wait") const {
    return {{"CORBEL_JIT", mode}, {"CORBEL_JIT_CACHE", cache_}, {"CORBEL_JIT_COMPILER", dir_.path() + "/compiler"}};
  }

  static std::string clean_output(const command& what) {
    const outcome ended = run(what);
    EXPECT_EQ(ended.status, 0);
    EXPECT_EQ(ended.err, "");
    return ended.out;
  }
  static std::string one_warning(const command& what, const std::string& output) {
    const outcome ended = run(what);
    EXPECT_EQ(ended.status, 0);
    EXPECT_EQ(ended.out, output);
    EXPECT_EQ(count_of(ended.err, "corbel: locale"), 1U) << ended.err;
    return ended.err;
  }

  [[nodiscard]] std::size_t compiles() const { return count_of(contents_of(dir_.path() + "/compiles"), "\n"); }
  [[nodiscard]] words cached() const {
    words names;
    for (const auto& each : fs::directory_iterator(cache_)) names.push_back(each.path());
    return names;
  }

  const scratch_dir dir_;
  // A shell would stumble over it.
  std::string cache_ = dir_.path() + "/a cache; $(false) '\"/kernels";
};

TEST_F(specialising, compiles_a_variant_once_for_all_locales_and_later_jobs) {
  EXPECT_EQ(clean_output(job({"-n", "5"}, {"scale", "2", "3", "2"})),
            "9900 specialised\n14850 specialised\n9900 specialised\n");
  EXPECT_EQ(clean_output(job({"-n", "2"}, {"scale", "3"})), "14850 specialised\n");
  EXPECT_EQ(compiles(), 2U);
  EXPECT_THAT(cached(), ElementsAre(EndsWith(".so"), EndsWith(".so")));
  EXPECT_EQ(fs::status(cache_).permissions(), fs::perms::owner_all);
}

TEST_F(specialising, compiles_once_for_many_jobs_at_once) {
  std::vector<std::unique_ptr<child>> jobs;
  jobs.reserve(6);
  for (int each = 0; each < 6; ++each) jobs.push_back(std::make_unique<child>(job({}, {"scale", "2"})));
  for (const auto& each : jobs) EXPECT_EQ(each->wait().out, "9900 specialised\n");
  EXPECT_EQ(compiles(), 1U);
}

TEST_F(specialising, compiles_again_for_other_flags_another_compiler_or_a_damaged_entry) {
  const auto compiles_after = [&](const words& options) {
    EXPECT_EQ(clean_output(job(options, {"scale", "2"})), "9900 specialised\n");
    return compiles();
  };
  EXPECT_EQ(compiles_after({}), 1U);
  fs::resize_file(cached().at(0), 5000);
  EXPECT_EQ(compiles_after({}), 2U);
  EXPECT_EQ(compiles_after({"--jit-flags", "-O2 -DX"}), 3U);
  EXPECT_EQ(compiles_after({"--jit-math", "fast"}), 4U);
  use_compiler("exec c++ -DY \"$@\"");
  EXPECT_EQ(compiles_after({}), 5U);
}

TEST_F(specialising, compiles_again_when_a_header_of_a_header_has_changed) {
  dir_.write("my headers/the header.hpp", "#include \"inner.hpp\"\ninline int from_header() { return value; }\n");
  const command with_header = job({"--jit-flags", "-I'" + dir_.path() + "/my headers'"}, {"header"});
  dir_.write("my headers/inner.hpp", "constexpr int value = 1;\n");
  EXPECT_EQ(clean_output(with_header), "10\n");
  EXPECT_EQ(clean_output(with_header), "10\n");
  EXPECT_EQ(compiles(), 1U);
  dir_.write("my headers/inner.hpp", "constexpr int value = 2;\n");
  EXPECT_EQ(clean_output(with_header), "20\n");
}

TEST_F(specialising, keeps_the_cache_within_its_size) {
  clean_output(job({"--jit-cache-size", "64K"}, {"scale", "1", "2", "3", "4", "5", "6"}));
  std::uintmax_t bytes = 0;
  for (const std::string& each : cached()) bytes += fs::file_size(each);
  EXPECT_THAT(bytes, AllOf(testing::Gt(0U), testing::Le(64U << 10U)));
  EXPECT_LT(cached().size(), 6U);
}

TEST_F(specialising, gives_the_same_bits_whichever_compiler_makes_either_version) {
  const std::string general = clean_output(job({"--jit", "off"}, {"arithmetic"}));
  EXPECT_EQ(count_of(general, "\n"), 7U);
  EXPECT_FALSE(fs::exists(cache_));
  EXPECT_EQ(clean_output(job({"--jit", "off"}, {"arithmetic"}, by_clang)), general);
  EXPECT_EQ(clean_output(job({}, {"arithmetic"})), general);
  EXPECT_EQ(clean_output(job({}, {"arithmetic"}, by_clang)), general);
  EXPECT_EQ(compiles(), 4U);
  EXPECT_EQ(clean_output(job({"--jit-compiler", CLANG_COMMAND}, {"arithmetic"}, by_clang)), general);
  EXPECT_NE(clean_output(job({"--jit-math", "fast"}, {"arithmetic"})), general);
}

TEST_F(specialising, fuses_no_product_of_complex_numbers) {
  EXPECT_EQ(clean_output(job({}, {"rotation"})), clean_output(job({"--jit", "off"}, {"rotation"}, by_clang)));
}

TEST_F(specialising, takes_text_through_the_c_abi) {
  const std::string program = CORBEL_TEST_BIN "/jit_from_c";
  EXPECT_EQ(clean_output(job({}, {}, program)), "1000000 specialised\n");
  EXPECT_EQ(clean_output(job({"--jit", "off"}, {}, program)), "1000000 general\n");
  EXPECT_THAT(one_warning(job({}, {"checked"}, program), "1000000 general\n"),
              AllOf(HasSubstr("model.lang:12"), HasSubstr("views check each access")));
}

TEST_F(specialising, runs_the_general_version_until_the_compile_has_ended) {
  use_held_compiler();
  child program(job({"--jit", "background"}, {"each-line"}));
  const auto next = [&] { return program.write("2\n"), program.read_line(); };
  EXPECT_EQ(next(), "9900 general");
  held_compile();
  EXPECT_EQ(next(), "9900 general");
  dir_.write("go", "");
  EXPECT_TRUE(eventually([&] { return next() == "9900 specialised"; }));
  EXPECT_EQ(program.wait().err, "");
}

TEST_F(specialising, ends_a_compile_with_the_job_and_leaves_nothing) {
  use_held_compiler();
  for (const char* scenario : {"each-line", "each-line-then-exit"}) {
    fs::remove(dir_.path() + "/compiles");
    // With no launcher, which would end the compiler itself.
    child program({{by_gcc, scenario}, environment("background"), "2\n"});
    const pid_t compile = held_compile();
    EXPECT_EQ(program.wait().status, 0);
    EXPECT_FALSE(is_alive(compile));
    EXPECT_THAT(cached(), IsEmpty());
  }
}

TEST_F(specialising, takes_over_from_a_job_that_is_killed_while_it_compiles) {
  use_held_compiler();
  child killed({{by_gcc, "scale", "2"}, environment()});
  const pid_t orphan = held_compile();
  child second(job({}, {"scale", "2"}));
  killed.signal(SIGKILL);
  killed.wait_for_exit();
  dir_.write("go", "");
  const outcome ended = second.wait();
  EXPECT_EQ(ended.out + ended.err, "9900 specialised\n");
  EXPECT_TRUE(eventually([&] { return !is_alive(orphan); }));
}

TEST_F(specialising, stops_for_a_constant_that_keeps_changing_and_goes_on_for_the_others) {
  const outcome ended = run(job({}, {"changing"}));
  std::string expected;
  for (int factor = 0; factor < 50; ++factor) expected += std::to_string(4950 * factor + 700) + " specialised\n";
  EXPECT_EQ(ended.out, expected);
  EXPECT_EQ(compiles(), 33U);
  EXPECT_EQ(count_of(ended.err, "corbel: locale"), 1U);
  EXPECT_THAT(ended.err, HasSubstr("the value of \"by\", which keeps changing"));
}

TEST_F(specialising, stops_for_the_constant_with_the_most_values_when_their_combinations_are_many) {
  use_held_compiler();
  const outcome ended = run(job({"--jit", "background"}, {"combined"}));
  EXPECT_THAT(ended.out, EndsWith("94450 general\n"));
  EXPECT_EQ(count_of(ended.err, "corbel: locale"), 1U);
  EXPECT_THAT(ended.err, HasSubstr("the value of \"by\", which keeps changing"));
}

TEST_F(specialising, passes_a_large_constant_as_a_value) {
  EXPECT_THAT(one_warning(job({"-n", "2"}, {"large"}), "1000020\n"), HasSubstr("\"c\", which is over 32"));
}

TEST_F(specialising, warns_once_without_a_compiler) {
  const std::string general = "9900 general\n14850 general\n";
  for (const char* mode : {"wait", "background"}) {
    command what = job({"-n", "3", "--jit", mode, "--jit-compiler", "auto"}, {"scale", "2", "3"});
    what.env["PATH"] = dir_.path();
    EXPECT_THAT(one_warning(what, general), HasSubstr("there is no compiler: PATH has no c++"));
  }
  EXPECT_THAT(one_warning(job({"--jit-compiler", dir_.path() + "/none"}, {"scale", "2", "3"}), general),
              HasSubstr("/none: No such file"));
  EXPECT_THAT(one_warning(job({"--jit-compiler", "false"}, {"scale", "2", "3"}), general),
              HasSubstr("exited with status 1"));
  use_compiler("exit 0");
  EXPECT_THAT(one_warning(job({}, {"scale", "2", "3"}), general), HasSubstr("made no library"));
}

TEST_F(specialising, warns_once_of_a_kernel_that_does_not_compile_and_goes_on_with_the_others) {
  const std::string warning = one_warning(job({"-n", "3"}, {"broken", "1", "2"}), "50\n100\n9900 specialised\n");
  EXPECT_THAT(warning, testing::ContainsRegex("scenarios.cpp:[0-9]+:[0-9]+: error: .unknown_to_kernels"));
  EXPECT_EQ(compiles(), 2U);
  const std::size_t first = warning.find(cache_);
  ASSERT_NE(first, std::string::npos);
  EXPECT_THAT(contents_of(warning.substr(first, warning.find('\n', first) - first)), HasSubstr("sum += c[0] *"));
  // The next job does not take this one's word for it.
  run(job({}, {"broken", "1"}));
  EXPECT_EQ(compiles(), 3U);
}

TEST_F(specialising, leaves_a_kernel_with_a_static_variable_alone) {
  EXPECT_THAT(one_warning(job({}, {"static"}), "10\n"), HasSubstr("it has a static variable, \"first\""));
  EXPECT_THAT(one_warning(job({}, {"static-const"}), "20\n20\n"), HasSubstr("\"twice\""));
  EXPECT_THAT(one_warning(job({}, {"seeded"}), "10\n"), HasSubstr("\"seed\""));
  EXPECT_THAT(one_warning(job({}, {"tuned"}), "20\n"), HasSubstr("tunable::level\""));
}

TEST_F(specialising, leaves_a_kernel_alone_whose_header_has_a_variable) {
  for (const char* compiler : {"c++", CLANG_COMMAND}) {
    const command with_header =
        job({"-n", "2", "--jit-compiler", compiler, "--jit-flags", "-I" + dir_.path()}, {"header"});
    for (const std::string kind : {"inline", "static", "inline thread_local"}) {
      dir_.write("the header.hpp", kind + " int gam = 1;\ninline int from_header() { return gam; }\n");
      EXPECT_THAT(one_warning(with_header, "-10\n"), HasSubstr("variable, \"gam\"")) << compiler << " " << kind;
    }
  }
}

TEST_F(specialising, takes_a_header_with_constants_and_gives_it_the_overloads_of_abs) {
  dir_.write("the header.hpp",
             "#include <iostream>\nconst char* const names[] = {\"ab\", \"cd\"};\n"
             "inline int from_header() { volatile int k = 1; return int(abs(-2.5) * 2) + names[k][0] - 'c'; }\n");
  EXPECT_EQ(clean_output(job({"--jit-flags", "-I" + dir_.path()}, {"header"})), "50\n");
}

TEST_F(specialising, loses_no_update_where_iterations_meet) {
  EXPECT_EQ(clean_output(job({}, {"overlap", "1"})), "1024\n1024\n");
  EXPECT_EQ(compiles(), 2U);
}

TEST_F(specialising, binds_each_name_as_the_general_version_does_or_not_at_all) {
  EXPECT_EQ(clean_output(job({"--jit", "off"}, {"names"})), "2.75 4 1\n");
  EXPECT_EQ(clean_output(job({}, {"names"})), "2.75 4 1\n");
  EXPECT_EQ(clean_output(job({}, {"names"}, by_clang)), "2.75 4 1\n");
  EXPECT_THAT(one_warning(job({}, {"hidden"}), "100\n"), HasSubstr("weight"));
  EXPECT_THAT(one_warning(job({}, {"directive"}), "10\n"), HasSubstr("`using namespace`"));
}

TEST_F(specialising, rounds_functions_of_literals_and_complex_constants_as_the_general_version_does) {
  const words scenario{"folding", "0", "1", "7"};
  const std::string general = clean_output(job({"--jit", "off"}, scenario));
  EXPECT_THAT(general, HasSubstr(" 0x0p+0 0x0p+0 -0x0p+0 -0x0p+0 0x1.8p+1 "));
  EXPECT_EQ(clean_output(job({}, scenario)), general);
  EXPECT_EQ(clean_output(job({"--jit-compiler", CLANG_COMMAND}, scenario, by_clang)),
            clean_output(job({"--jit", "off"}, scenario, by_clang)));
}

TEST_F(specialising, uses_a_read_only_cache_for_what_it_has) {
  clean_output(job({}, {"scale", "2"}));
  ::chmod(cache_.c_str(), 0500);
  EXPECT_THAT(
      one_warning(job({"-n", "3"}, {"scale", "3", "2", "4"}), "14850 general\n9900 specialised\n19800 general\n"),
      HasSubstr("it is read-only"));
  ::chmod(cache_.c_str(), 0700);
}

TEST_F(specialising, refuses_a_cache_that_is_not_private) {
  clean_output(job({}, {"scale", "2"}));
  ::chmod(cache_.c_str(), 0770);
  EXPECT_THAT(one_warning(job({}, {"scale", "2"}), "9900 general\n"), HasSubstr("other users can write to it"));
  ::chmod(cache_.c_str(), 0700);
  if (::chown(cache_.c_str(), ::geteuid() + 1, ::getegid()) == 0) {
    EXPECT_THAT(one_warning(job({}, {"scale", "2"}), "9900 general\n"), HasSubstr("another user owns it"));
  }
  cache_ = dir_.write("a file", "") + "/cache";
  EXPECT_THAT(one_warning(job({}, {"scale", "2"}), "9900 general\n"), HasSubstr("Not a directory"));
}

TEST_F(specialising, works_below_a_directory_that_a_group_shares) {
  fs::create_directories(fs::path(cache_).parent_path());
  ::chmod(fs::path(cache_).parent_path().c_str(), 0770);
  for (int each = 0; each < 2; ++each) EXPECT_EQ(clean_output(job({"-n", "2"}, {"scale", "2"})), "9900 specialised\n");
  EXPECT_EQ(compiles(), 1U);
}

TEST_F(specialising, has_its_cache_in_the_home_directory_by_default) {
  command what = job({"--jit-cache", "auto"}, {"scale", "2"});
  what.env["HOME"] = dir_.path();
  what.env["XDG_CACHE_HOME"] = "";
  clean_output(what);
  cache_ = dir_.path() + "/.cache/corbel/kernels";
  EXPECT_THAT(cached(), ElementsAre(EndsWith(".so")));
}

TEST_F(specialising, works_in_a_program_that_ignores_its_children) {
  command what = job({}, {"broken", "1"});
  what.env["IGNORE_CHILDREN"] = "1";
  EXPECT_THAT(one_warning(what, "50\n9900 specialised\n"), HasSubstr("unknown_to_kernels"));
}

TEST_F(specialising, shows_no_leak_of_its_own_or_of_the_compiler) {
  EXPECT_EQ(clean_output(job({"-n", "2", "--leaks", "all", "--fail-on-leak"}, {"scale", "2"})), "9900 specialised\n");
}

}  // namespace
}  // namespace corbel::test

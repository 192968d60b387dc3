// Whole jobs that use a GPU, seen from outside: their errors, their reports, and the commands that watch them.

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "rt/profile/profile_file.hpp"
#include "tests/cli/support.hpp"

namespace corbel::test {
namespace {

using testing::AllOf, testing::ContainsRegex, testing::HasSubstr, testing::Not, testing::UnorderedElementsAre;

std::string backend() {
  const char* const chosen = std::getenv("CORBEL_GPUS");
  return chosen != nullptr && *chosen != '\0' ? chosen : "opencl";
}

command scene(const std::string& name, const std::string& options = "-n 1", const std::string& gpus = backend()) {
  command job = corbel_with("run --gpus " + gpus + " " + options);
  job.env["POCL_CACHE_DIR"] = CORBEL_POCL_CACHE;
  job.env["CORBEL_JIT_CACHE"] = CORBEL_POCL_CACHE "-kernels";
  job.argv.insert(job.argv.end(), {CORBEL_TEST_BIN "/gpu_scenes", name});
  return job;
}

command with(command plain, const std::string& variable, const std::string& value) {
  plain.env[variable] = value;
  return plain;
}

// PoCL must use its compiler.
command uncached(command plain) { return with(std::move(plain), "POCL_KERNEL_CACHE", "0"); }

// Neither back end finds a device, whatever is installed.
command without_devices(command plain) {
  return with(with(std::move(plain), "OCL_ICD_VENDORS", "/nonexistent/"), "CUDA_VISIBLE_DEVICES", "");
}

TEST(SharedCache, OnlyOneOfAHostsLocalesWritesANewKernel) {
  const scratch_dir folder;
  command job = scene("everywhere", "-n 3 --workers 1 --jit off", "opencl");
  job.env["POCL_CACHE_DIR"] = folder.path() + "/driver";
  job.env["CORBEL_JIT_CACHE"] = folder.path() + "/kernels";
  job.env["POCL_DEBUG"] = "llvm";
  const outcome ended = run(job);
  EXPECT_EQ(ended.status, 0);
  if (!std::filesystem::exists(folder.path() + "/driver")) GTEST_SKIP() << "the driver is not PoCL";
  EXPECT_THAT(split(ended.err, '\n'), testing::Contains(HasSubstr("Writing program.bc")).Times(1));
}

TEST(NoDevice, IsNoErrorUntilMemoryIsAskedFor) {
  const outcome listed = run(without_devices(scene("list", "-n 1", "auto")));
  EXPECT_EQ(listed.status, 0);
  EXPECT_EQ(listed.out + listed.err, "0:\n");
  EXPECT_THAT(run(without_devices(scene("leak", "-n 1", "auto"))).err,
              AllOf(HasSubstr("there is no GPU 0: locale 0 has none"), HasSubstr("CUDA: "), HasSubstr("OpenCL: ")));
  EXPECT_THAT(run(scene("leak", "-n 1", "off")).err, HasSubstr("--gpus off"));
}

TEST(NoDevice, IsAnErrorIfABackEndIsNamed) {
  for (const std::string named : {"cuda", "opencl"}) {
    const outcome ended = run(without_devices(scene("list", "-n 1", named)));
    EXPECT_NE(ended.status, 0);
    EXPECT_THAT(ended.err, HasSubstr("--gpus " + named + " finds no device: "));
  }
}

TEST(NoDevice, TheToolkitsStubIsKnownForWhatItIs) {
  if (std::string_view(CORBEL_CUDA_STUB).empty()) GTEST_SKIP() << "the CUDA toolkit is not installed";
  const scratch_dir folder;
  std::filesystem::create_symlink(CORBEL_CUDA_STUB, folder.path() + "/libcuda.so.1");
  EXPECT_THAT(run(with(scene("list", "-n 1", "cuda"), "LD_LIBRARY_PATH", folder.path())).err, HasSubstr("stub"));
}

TEST(NoDevice, ALibraryThatLacksACallIsAWarning) {
  const scratch_dir folder;
  std::filesystem::create_symlink(CORBEL_OTHER_LIBRARY, folder.path() + "/libOpenCL.so.1");
  const outcome ended = run(with(without_devices(scene("list", "-n 1", "auto")), "LD_LIBRARY_PATH", folder.path()));
  EXPECT_EQ(ended.status, 0);
  EXPECT_THAT(ended.err, HasSubstr("OpenCL is not used: libOpenCL.so.1 is too old"));
}

TEST(Loading, AJobThatAsksForNoGpuLoadsNoDriver) { EXPECT_EQ(run(scene("loaded", "-n 1", "auto")).out, "0\n"); }

TEST(Loading, LeavesSignalsAndTheEnvironmentAlone) {
  const outcome ended = run(uncached(scene("undisturbed")));
  EXPECT_EQ(ended.out + ended.err, "undisturbed\n");
}

// For what needs PoCL's made-up devices, or OpenCL's own calls.
class OnPocl : public testing::Test {
 protected:
  void SetUp() override {
    if (!testing::Value(run(corbel_with("info --gpus " + backend())).out, ContainsRegex("pthread.*for locale"))) {
      GTEST_SKIP() << "the device is not PoCL's";
    }
  }
};

TEST_F(OnPocl, LocalesShareOutTheirHostsDevices) {
  const auto shares = [](const std::string& options, const std::string& hosts = "1") {
    return split(
        run(with(with(scene("list", options), "POCL_DEVICES", "pthread pthread"), "CORBEL_TEST_HOSTS", hosts)).out);
  };
  EXPECT_THAT(shares("-n 1"), UnorderedElementsAre("0: 0 1"));
  EXPECT_THAT(shares("-n 2"), UnorderedElementsAre("0: 0", "1: 1"));
  EXPECT_THAT(shares("-n 3"), UnorderedElementsAre("0: 0", "1: 1", "2: 0"));
  EXPECT_THAT(shares("-n 2", "2"), UnorderedElementsAre("0: 0 1", "1: 0 1"));

  command apart = scene("list", "-n 2");
  apart.argv.insert(apart.argv.end() - 2, {"sh", "-c", "ZE_AFFINITY_MASK=$$ exec \"$@\"", "sh"});
  EXPECT_THAT(split(run(with(apart, "POCL_DEVICES", "pthread pthread")).out), UnorderedElementsAre("0: 0 1", "1: 0 1"));
}

TEST_F(OnPocl, InfoSaysWhoGetsEachDevice) {
  const auto info = [](const std::string& options) {
    const outcome ended = run(with(corbel_with("info " + options), "POCL_DEVICES", "pthread pthread"));
    return ended.err + ended.out;
  };
  EXPECT_THAT(info("-n 3 --gpus opencl"),
              ContainsRegex("OpenCL 0 +pthread[^\n]*iB, for locales 0,2\n +OpenCL 1 [^\n]*for locale 1\n"));
  EXPECT_THAT(info("-n 1"), ContainsRegex("^Corbel.*OpenCL 0 [^\n]*not used: it is a CPU"));
}

TEST_F(OnPocl, AFullDeviceThrowsAndLeaksNothing) {
  const outcome ended = run(with(scene("fill", "-n 1 --fail-on-leak --memory-limit 64M"), "POCL_MEMORY_LIMIT", "1"));
  EXPECT_EQ(ended.status, 0) << ended.err;
  EXPECT_THAT(ended.out, AllOf(ContainsRegex("GPU 0 .* has no room for 128.0 MiB at .*scenes.cpp"),
                               HasSubstr("uses 896.0 MiB of its 1.0 GiB"), HasSubstr("filled alike")));
}

TEST_F(OnPocl, TheCommandsShowAWaitItsMemoryAndItsCopies) {
#ifndef CORBEL_HAS_WATCH
  GTEST_SKIP() << "the agent is not built";
#endif
  child job(scene("wait", "-n 1 --workers 1"));
  ASSERT_EQ(job.read_line(), "waiting");
  const auto ask = [&](const std::string& words) {
    return run(with(corbel_with(words), "CORBEL_RUN_DIR", job.run_dir())).out;
  };
  EXPECT_TRUE(eventually([&] { return testing::Value(ask("tasks"), HasSubstr("a GPU")); })) << ask("tasks");
  EXPECT_THAT(ask("leaks"), ContainsRegex("scenes.cpp:[0-9]+ GPU memory \"field\""));
  EXPECT_THAT(ask("comm"), ContainsRegex("upload +field +[^ ]*scenes.cpp"));
  EXPECT_THAT(ask("top --count 1"), AllOf(HasSubstr("\"field\" (GPU memory)"), HasSubstr("upload")));
  EXPECT_EQ(job.wait().status, 0);
}

class EachLeakMode : public testing::TestWithParam<std::string> {};

TEST_P(EachLeakMode, ReportsOnlyTheBlockThatWasLost) {
  for (const std::string name : {"leak", "leak_and_exit"}) {
    const outcome ended = run(scene(name, "-n 1 --fail-on-leak --leaks " + GetParam()));
    EXPECT_NE(ended.status, 0);
    EXPECT_THAT(ended.err, AllOf(ContainsRegex("3,000 bytes [a-z ]*in 1 block at 1 site"),
                                 ContainsRegex("scenes.cpp:[0-9]+ GPU memory \"lost\""), Not(HasSubstr("\"freed\""))));
    if (GetParam() != "sites" && name == "leak") {
      EXPECT_THAT(ended.err, ContainsRegex("#0 [^\n]*allocate_and_forget"));
    }
  }
}

TEST_P(EachLeakMode, FindsNothingInAJobThatFreesAll) {
  const outcome ended = run(scene("copy", "-n 1 --fail-on-leak --leaks " + GetParam()));
  EXPECT_EQ(ended.status, 0) << ended.err;
}

TEST(LeaksAll, BlamesTheProgramForNothingThatADriversCompilerLoses) {
  const outcome ended = run(uncached(scene("undisturbed", "-n 1 --fail-on-leak --leaks all")));
  EXPECT_EQ(ended.status, 0) << ended.err;
}

INSTANTIATE_TEST_SUITE_P(, EachLeakMode, testing::Values("sites", "stacks", "all"),
                         [](const auto& of) { return of.param; });

TEST(Endings, ADoubleFreeEndsTheJob) {
  const outcome ended = run(scene("free_twice"));
  EXPECT_NE(ended.status, 0);
  EXPECT_THAT(ended.err, HasSubstr("not a live block of GPU memory"));
}

TEST(Endings, AForkedChildLeavesTheDeviceAlone) {
  const outcome ended = run(scene("fork", "-n 1 --fail-on-leak"));
  EXPECT_EQ(ended.status, 0) << ended.err;
  EXPECT_EQ(ended.out, "child 0\n");
}

TEST(Endings, AProgramMayExitDuringALaunch) { EXPECT_EQ(run(uncached(scene("exit"))).status, 5); }

void expect_copies_in_profile_of(const char* name) {
  namespace profile = rt::profile;
  const scratch_dir folder;
  const std::string path = folder.path() + "/p.json";
  ASSERT_EQ(run(scene(name, "-n 1 --workers 1 --jit off --profile " + path)).status, 0);
  const profile::profile taken = profile::load(path);
  std::set<std::string> seen;
  for (const profile::sample& each : taken.samples) {
    if (each.nest == profile::none || each.doing != profile::state::communication) continue;
    const profile::statement& copy = taken.statements[taken.nests[each.nest].statement];
    if (copy.kind == profile::statement_kind::loop) continue;
    const std::string kind(profile::statement_kind_names.at(static_cast<std::size_t>(copy.kind)));
    EXPECT_THAT(copy.file, testing::EndsWith("scenes.cpp"));
    for (const profile::row read : copy.reads) seen.insert(kind + " reads " + taken.variables[read].name);
    for (const profile::row written : copy.writes) seen.insert(kind + " writes " + taken.variables[written].name);
  }
  EXPECT_THAT(seen, UnorderedElementsAre("upload reads field", "download writes field"));
}

TEST(Profile, ShowsCopiesAsCommunicationWithTheirLineAndArray) { expect_copies_in_profile_of("copy"); }
TEST(Profile, ShowsThoseOfALoopThatTheWorkersShare) { expect_copies_in_profile_of("loop"); }

}  // namespace
}  // namespace corbel::test

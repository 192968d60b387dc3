// Runs GoogleTest as the main task of locale 0, and fails each test for what went wrong in it on any locale.
#include <corbel/abi/remote.h>
#include <corbel/gtest.hpp>
#include <corbel/job.hpp>

#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "death_tests.hpp"

// Null unless the program uses GoogleMock.
namespace testing {
// NOLINTNEXTLINE(readability-identifier-naming): GoogleMock's name.
[[gnu::weak]] void InitGoogleMock(int* argc, char** argv);
}  // namespace testing

namespace corbel {
inline namespace v1 {
namespace gtest {
namespace {

constexpr std::size_t most_failures_for_leaks = 20;
constexpr std::string_view skip_word = "skip";

constexpr void (*init_google_test)(int*, char**) = testing::InitGoogleTest;

// For the other locales, where no test is running. It cannot pass a failure on at once, since GoogleTest holds a lock
// meanwhile that another task of the same worker may want.
class failure_store final : public testing::EmptyTestEventListener {
 public:
  // The kind, the file, the line and the message of each failure or skip, each ended by a zero byte.
  std::string take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(failures_, {});
  }

 private:
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (result.passed() || here() == 0) return;
    const std::lock_guard lock(mutex_);
    failures_.append(result.skipped() ? skip_word : "failure").push_back('\0');
    failures_.append(result.file_name() != nullptr ? result.file_name() : "").push_back('\0');
    failures_.append(std::to_string(result.line_number())).push_back('\0');
    failures_.append(result.message()).push_back('\0');
  }

  std::mutex mutex_;
  std::string failures_;
};

failure_store* stored_failures = nullptr;  // GoogleTest owns it

corbel_status send_failures(const void* /*argument*/, std::size_t /*bytes*/, corbel_reply* reply) noexcept {
  return detail::invoke_body([reply] {
    const std::string failures = stored_failures->take();
    detail::check(corbel_reply_write(reply, failures.data(), failures.size()));
  });
}

void repeat_skip(const char* file, int line, int locale, const char* message) {
  GTEST_SKIP() << "On locale " << locale << ", at " << file << ":" << line << ": " << message;
}

corbel_status repeat_failures(void* /*context*/, int locale, const void* data, std::size_t bytes) noexcept {
  return detail::invoke_body([&] {
    std::string_view rest(static_cast<const char*>(data), bytes);
    const auto take = [&] { return std::exchange(rest, rest.substr(rest.find('\0') + 1)).data(); };
    while (!rest.empty()) {
      const bool is_skip = take() == skip_word;
      const char* const file = take();
      const int line = std::stoi(take());
      if (is_skip) {
        repeat_skip(file, line, locale, take());
      } else {
        ADD_FAILURE_AT(file, line) << "On locale " << locale << ": " << take();
      }
    }
  });
}

void fail_for_other_locales() {
  if (num_locales() == 1) return;
  detail::check(corbel_coforall_locales(send_failures, nullptr, 0, repeat_failures, nullptr,
                                        corbel_site_at("(GoogleTest)", 0, "")));
}

void fail_for(const std::vector<finding>& leaks) {
  for (std::size_t at = 0; at < leaks.size(); ++at) {
    if (at == most_failures_for_leaks) {
      ADD_FAILURE_AT(leaks[at].file.c_str(), static_cast<int>(leaks[at].line))
          << "Further leaks at this and other sites: " << leaks.size() - at;
      return;
    }
    ADD_FAILURE_AT(leaks[at].file.c_str(), static_cast<int>(leaks[at].line)) << leaks[at].text;
  }
}

// A test's fixture is made after OnTestStart and destroyed before OnTestEnd. The listener that was added last hears of
// the end first, so the printers see what this one adds.
class job_listener final : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override { checker_.emplace(); }

  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    fail_for_other_locales();
    // An exception may own blocks.
    corbel_error_attach(nullptr, nullptr);
    fail_for(checker_->leaks());
    checker_.reset();
  }

  void OnTestSuiteEnd(const testing::TestSuite& /*suite*/) override { fail_for_other_locales(); }
  void OnEnvironmentsTearDownEnd(const testing::UnitTest& /*all*/) override { fail_for_other_locales(); }

  std::optional<leak_checker> checker_;
};

}  // namespace

int run(int argc, char** argv) {
  const detail::death_tests deaths({argv, argv + argc});
  // For what leaks outside any test, as in SetUpTestSuite.
  if (!deaths.is_child()) corbel_set_option("fail-on-leak", "1");
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  stored_failures = new failure_store;
  listeners.Append(stored_failures);
  if (corbel_init() != CORBEL_OK) return detail::report_failure("");
  deaths.join_job();
  int status = 0;
  if (here() == 0) {
    (&testing::InitGoogleMock != nullptr ? testing::InitGoogleMock : init_google_test)(&argc, argv);
    deaths.enable();
    listeners.Append(new job_listener);
    status = RUN_ALL_TESTS();
  }
  return corbel_finalize() == CORBEL_OK ? status : detail::report_failure("");
}

}  // namespace gtest
}  // namespace v1
}  // namespace corbel

// How large a test's workload may be in this build.
#pragma once

namespace corbel::test {

// ThreadSanitizer needs about a megabyte for each fiber, and slows every step tenfold.
#if defined(__SANITIZE_THREAD__)
constexpr bool under_tsan = true;
#elif defined(__has_feature)
constexpr bool under_tsan = __has_feature(thread_sanitizer);
#else
constexpr bool under_tsan = false;
#endif

constexpr int many_blocked_tasks = under_tsan ? 100 : 3000;
constexpr int many_rounds = under_tsan ? 1000 : 20'000;

}  // namespace corbel::test

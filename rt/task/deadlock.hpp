// The report that ends a job in which no task can go on.
#pragma once

namespace corbel::rt::task {

// Every worker must be dormant, and the caller must keep them so.
[[noreturn]] void report_deadlock() noexcept;

}  // namespace corbel::rt::task

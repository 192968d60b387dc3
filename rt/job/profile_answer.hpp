// This locale's answers to `corbel profile`. A thread of their own keeps the time, so the inspector stays free, and a
// recording ends whatever becomes of its asker.
#pragma once

namespace corbel::rt::job {

// After the task layer has started, and before the inspector does.
void offer_profiles() noexcept;

// Answers with what has been recorded so far, and takes no further order. Before the task layer stops, and
// before any other thread takes a recording's part.
void stop_profile_answers() noexcept;

// The same for a process that exits in mid-job, from any thread. It waits a few seconds at most.
void hurry_profile_answers() noexcept;

}  // namespace corbel::rt::job

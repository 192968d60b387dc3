// Bringing communication up and down. With one locale there is no transport, and these calls do next to nothing.
#pragma once

#include "rt/base/options.hpp"
#include "rt/boot/membership.hpp"

namespace corbel::rt::comm {

// Whether other locales will map this one's heap.
bool needs_shared_heap(const options& chosen) noexcept;

// Opens the transports, and checks that every locale runs the same build. On every locale, after the heap has started.
// Peers' messages wait until `serve`. Throws a failure.
void connect(boot::membership& job, const options& chosen, bool oversubscribed);

// Starts to answer peers. The job must be running, and must have no task yet. Throws a failure.
void serve();

// Returns when every locale has called it. It is not counted, and never pairs with a barrier of the program's.
void finish_barrier();

// Ends the threads and closes the transport. No peer may need this locale any more. Harmless after a failed `connect`.
void stop() noexcept;

void detach_after_fork() noexcept;

}  // namespace corbel::rt::comm

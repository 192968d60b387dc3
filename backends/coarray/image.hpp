// This process as an image: its start, its end, and what it knows of the others' ends. Image i of the initial team is
// locale i - 1.
#pragma once

#include <corbel/abi/gptr.h>

#include <cstdint>

#include "backends/coarray/gfortran.hpp"

namespace corbel::caf {

// `ended` is a stop by END PROGRAM.
enum class image_state : std::uint64_t { running, stopped, ended, failed };

// Joins the job, unless that is done. Collective. Static coarrays need it before the main program begins.
// `code` is an address in the program's Fortran.
void start_image(const void* code) noexcept;

// Publishes the state, serves the other images until all have ended, and frees the coarrays.
void end_image(image_state state) noexcept;

// Error termination: ends all images at once.
[[noreturn]] void abort_job(int status) noexcept;

// The first two ask the locale, unless it is known to have ended. Only the first makes the answer known.
image_state state_of(int locale, corbel_site site);
image_state peek_at_state(int locale, corbel_site site);
image_state known_state_of(int locale) noexcept;

// Fails with the STAT= value for a state that is not `running`. `image` is for the message.
[[noreturn]] void fail_for_state(image_state state, int image);

// How often `partner` has executed a SYNC IMAGES that names `owner`, in the memory of `owner`. Both are locales.
corbel_gptr sync_counter(int owner, int partner) noexcept;

// Random, and the same on all images.
std::uint64_t job_seed() noexcept;

// How long a wait lasts before it asks whether it is in vain, in nanoseconds.
constexpr std::int64_t patience = 20'000'000;

}  // namespace corbel::caf

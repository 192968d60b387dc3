/* Statuses, and the error that stands behind a failed one. Include <corbel/corbel.h> instead of this file. */
#ifndef CORBEL_ABI_STATUS_H
#define CORBEL_ABI_STATUS_H

#include <stddef.h>
#include <stdint.h>

#if defined(__cplusplus)
#define CORBEL_LINKAGE extern "C"
#define CORBEL_NOEXCEPT noexcept
#else
#define CORBEL_LINKAGE extern
#define CORBEL_NOEXCEPT
#endif

/* Calls go straight through the global offset table: a stub's extra jump shows in a 5 ns allocation. */
#if defined(__has_attribute) && !defined(__clang__)
#if __has_attribute(noplt)
#define CORBEL_API CORBEL_LINKAGE __attribute__((visibility("default"), noplt))
#endif
#endif
#ifndef CORBEL_API
#define CORBEL_API CORBEL_LINKAGE __attribute__((visibility("default")))
#endif

/* Zero is success. Negative values are Corbel's. Positive values are the program's own, and pass through unchanged.
 *
 * Any call that returns a status may fail with CORBEL_BAD_STATE outside corbel_init ... corbel_finalize, and with
 * CORBEL_NO_MEMORY. Each call's comment lists its other failures. A pointer must be valid unless that comment says what
 * null does; a site may always be null. What a handler may call is told at corbel_fast_on. A buffer's size of 2^48 or
 * more is a CORBEL_BAD_ARGUMENT, and for a put or get a CORBEL_BAD_ADDRESS. */
typedef int32_t corbel_status;
enum {
  CORBEL_OK = 0,
  CORBEL_BAD_ARGUMENT = -1,
  CORBEL_BAD_STATE = -2,
  CORBEL_NO_MEMORY = -3,
  CORBEL_BAD_ADDRESS = -4,
  CORBEL_PEER_LOST = -5,
  CORBEL_SYSTEM_ERROR = -6,
  CORBEL_OUT_OF_RANGE = -7,
  CORBEL_USE_AFTER_SCOPE = -8,
  CORBEL_EXCEPTION = -9, /* a C++ body threw */
  CORBEL_TIMED_OUT = -10,
  /* A member of a team takes no part in a collective call: see abi/team.h. */
  CORBEL_STOPPED = -11,
  CORBEL_FAILED = -12,
  CORBEL_ABANDONED = -13,
  CORBEL_GPU_ERROR = -14,   /* a GPU's driver or compiler failed */
  CORBEL_CHECK_FAILED = -15 /* a leak check or a budget does not hold; the message lists the lines */
};

/* What is known about a failure. Corbel owns it, and may add fields at the end. */
typedef struct corbel_error {
  size_t size; /* of this struct */
  corbel_status status;
  int locale; /* where it arose */
  const char* message;
  const void* payload;
  size_t payload_bytes;
  void* object; /* from corbel_error_attach; null once the error has passed through a remote call */
} corbel_error;

/* The error behind the failure that the calling task has just got; null only if there was no memory for it. After a
 * success it is null or an older error. It is valid until the task ends, fails again, or makes a call that runs a body.
 * From any thread; never blocks. */
CORBEL_API const corbel_error* corbel_last_error(void) CORBEL_NOEXCEPT;

/* Records an error for the calling task and returns `status`, so that a body can end with `return corbel_fail(...)`.
 * Copies of `message` and `payload`, either of which may be null, reach the joiner on any locale. From any thread;
 * never blocks.
 * With CORBEL_OK it records nothing. A body that returns a failure without this call passes on its task's last error if
 * that has the same status, and otherwise one whose message gives the number. */
CORBEL_API corbel_status corbel_fail(corbel_status status, const char* message, const void* payload,
                                     size_t payload_bytes) CORBEL_NOEXCEPT;

/* As corbel_fail, for passing on an error that arose on `locale`. */
CORBEL_API corbel_status corbel_fail_from(int locale, corbel_status status, const char* message, const void* payload,
                                          size_t payload_bytes) CORBEL_NOEXCEPT;

/* Gives the calling task's last error an object that only makes sense on this locale. The C++ headers attach a
 * std::exception_ptr to CORBEL_EXCEPTION and to Corbel's own statuses, so other languages attach to their own.
 * `release(object)` is called once, when the error is dropped, leaves the locale or gets another object; at once if the
 * task has no error. Either argument may be null. From any thread; never blocks. */
CORBEL_API void corbel_error_attach(void* object, void (*release)(void* object)) CORBEL_NOEXCEPT;

#endif

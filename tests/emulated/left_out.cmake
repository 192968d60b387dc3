# The tests that cannot run under qemu-user, and why. CTest reads this as CTestCustom.cmake.
set(CTEST_CUSTOM_TESTS_IGNORE
  # qemu ignores MADV_REMOVE, so a shared heap keeps its pages.
  heap_test.heap.released_pages_leave_the_file_and_read_as_zeros
  heap_test.footprint.retained_memory_is_told_from_live_and_released_on_request
  # It ignores a limit on address space.
  heap_test.footprint.running_out_of_address_space_can_be_caught
  # It refuses seccomp, with which the test takes membarrier away.
  task_process.Sleep.AMillionSpawnsAtBedtimeLoseNoWakeUp
  # It has a thread of its own, and a message of its own about a crash.
  task_process.Workers.StartAtTheFirstSpawnAndOnlyTheMainThreadKeepsTheWholeCpuset
  task_process.Overflow.IsNotBlamedForAnotherFault
  # The host's shell cannot start the program.
  task_process.Overflow.OfTheMainTaskNamesUlimit
  # The host's strip cannot read it.
  leak_stacks.stacks_mode.stripped_code_shows_module_and_offset
  # AddressSanitizer refuses to start behind qemu_shim, and ThreadSanitizer starts the program anew by a raw execve.
  heap_test.address_sanitizer.sees_mistakes_in_blocks
  heap_test.address_sanitizer.accepts_correct_use
  heap_test.address_sanitizer.follows_pointers_in_blocks
  heap_test.thread_sanitizer.sees_a_race_in_a_block
  heap_test.thread_sanitizer.accepts_reuse_by_another_thread
  task_process.UsersSanitizer.IsSilentOnCorrectTasks
  task_process.UsersSanitizer.StillFindsRealFaults
)
if(DEFINED ENV{QEMU_PAGESIZE})
  # /proc/self/statm still counts the host's pages, so resident memory reads too high.
  list(APPEND CTEST_CUSTOM_TESTS_IGNORE
    heap_test.footprint.the_limit_bounds_resident_memory_for_blocks_of_any_size
    heap_test.footprint.retained_memory_goes_back_by_itself
  )
endif()

corbel_layer(task
  SOURCES blocking.cpp carrier.cpp coforall.cpp deadlock.cpp deque.cpp forall.cpp locals.cpp overflow.cpp pool.cpp
          restrictions.cpp schedule.cpp scope.cpp sleep.cpp spawn.cpp stack.cpp sync.cpp wait_note.cpp waiter.cpp
          worker.cpp census/census.cpp census/sampler.cpp census/unstarted.cpp
          trail/events.cpp trail/origin.cpp trail/remote.cpp trail/statement.cpp trail/tree.cpp
  USES corbel_mem Boost::context)

# There a walk from a parked task finds the first stack pointer by the frame pointer.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_compile_options(corbel_task PRIVATE -fno-omit-frame-pointer)
endif()

if(CORBEL_SANITIZE)
  # The file says why. Optimised, so that it shares no inline function with the files that are instrumented.
  set_source_files_properties(carrier.cpp PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-O2")
endif()

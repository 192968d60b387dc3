# The tests of a build for another processor, which run under qemu-user. docs/platforms.md says what they can show.

# It is preloaded into every program.
set(shim "${PROJECT_BINARY_DIR}/lib/libqemu_shim.so")
add_library(qemu_shim MODULE emulated/qemu_shim.cpp)
list(GET CMAKE_CROSSCOMPILING_EMULATOR 0 emulator)
find_program(CORBEL_QEMU "${emulator}" REQUIRED)
target_compile_definitions(qemu_shim PRIVATE QEMU="${CORBEL_QEMU}" SYSROOT="${CMAKE_SYSROOT}" SHIM="${shim}")
target_compile_options(qemu_shim PRIVATE -fno-exceptions)
# Its constructor must come before those of the libraries that it is there for.
target_link_options(qemu_shim PRIVATE "LINKER:--as-needed,-z,initfirst")
list(APPEND CMAKE_CROSSCOMPILING_EMULATOR -E "LD_PRELOAD=${shim}")

configure_file(emulated/left_out.cmake "${PROJECT_BINARY_DIR}/CTestCustom.cmake" COPYONLY)

# CMake itself puts the emulator only before a command that is a target's name.
function(add_test)
  cmake_parse_arguments(PARSE_ARGV 0 test "" "NAME;WORKING_DIRECTORY" "COMMAND")
  _add_test(NAME "${test_NAME}" WORKING_DIRECTORY "${test_WORKING_DIRECTORY}"
            COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} ${test_COMMAND})
endfunction()

# The task and memory layers, and whatever else has code for one processor.
foreach(part mem task leakcheck/modes)
  add_subdirectory(${part})
endforeach()
corbel_test_program(profiled profile/profiled.cpp profile/marked.c)
foreach(program storm recursion sleeps)
  corbel_add_test(NAME profiled.${program} COMMAND profiled ${program} WORKERS 2 OPTIONS --profile ${program}.json
                  PROPERTIES TIMEOUT ${test_seconds} ENVIRONMENT "CORBEL_RUN_DIR=${PROJECT_BINARY_DIR}/tests/run")
endforeach()

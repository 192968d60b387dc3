# Benchmarks. Corbel and each peer are separate programs, built with the same flags; each folder's rows.toml pairs them.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bench/bin")

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# corbel_bench_program(NAME SOURCES file... [USES library...] [DEFINES macro...]) makes bench/bin/NAME.
function(corbel_bench_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;USES;DEFINES")
  add_executable(${name} ${program_SOURCES})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(${name} PRIVATE ${program_DEFINES})
  target_link_libraries(${name} PRIVATE ${program_USES} Threads::Threads)
endfunction()

foreach(topic mem leak task comm array irregular jit gpu abi coarray profile)
  add_subdirectory(${topic})
endforeach()
if(CORBEL_BUILD_AGENT)
  add_subdirectory(agent)
endif()

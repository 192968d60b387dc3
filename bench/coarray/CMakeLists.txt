# Each program is compiled once, and the same object code is linked against Corbel and against OpenCoarrays.
enable_language(Fortran)
find_library(CORBEL_BENCH_opencoarrays caf_openmpi REQUIRED)

# The project's other options are for C and C++.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-std=f2018")
set(CMAKE_Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/modules")

add_library(coarray_measure OBJECT measure.f90)
target_link_libraries(coarray_measure PRIVATE Corbel::caf)

foreach(program operations stencil transpose wavefront)
  add_library(coarray_${program} OBJECT ${program}.f90)
  target_link_libraries(coarray_${program} PRIVATE coarray_measure Corbel::caf)
  set(objects $<TARGET_OBJECTS:coarray_${program}> $<TARGET_OBJECTS:coarray_measure>)
  corbel_bench_program(${program}_corbel SOURCES ${objects} USES Corbel::caf)
  corbel_bench_program(${program}_opencoarrays SOURCES ${objects} USES ${CORBEL_BENCH_opencoarrays})
  set_target_properties(${program}_corbel ${program}_opencoarrays PROPERTIES LINKER_LANGUAGE Fortran)
endforeach()

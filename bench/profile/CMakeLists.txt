# The examples themselves, which a build without tests does not make.
foreach(name mesh mesh_fixed)
  corbel_bench_program(${name}_example SOURCES "${PROJECT_SOURCE_DIR}/examples/${name}.cpp" USES Corbel::corbel)
endforeach()
configure_file(mesh_steps.sh "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mesh_steps" COPYONLY)

# The general versions, the templates and the plain loops get all that rt/jit/compiler.cpp gives a kernel, so that the
# values of the constants are the only difference.
set(flags -O3 -march=native -ffp-contract=off -fno-math-errno)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND flags --param=max-completely-peel-times=128 --param=max-completely-peeled-insns=600)
endif()
add_compile_options(${flags})

corbel_bench_program(jit_loops SOURCES loops.cpp USES Corbel::corbel)
corbel_bench_program(jit_tensor SOURCES tensor.cpp USES Corbel::corbel)
corbel_bench_program(jit_tensor_templates SOURCES tensor.cpp USES Corbel::corbel DEFINES TEMPLATES)

list(JOIN flags " " flags)
configure_file(build_cost.py "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/jit_build_cost" @ONLY)

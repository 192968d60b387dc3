# The general versions, the templates and the plain loops get all that rt/jit/compiler.cpp gives a kernel, so that the
# values of the constants are the only difference. They lack -fno-tree-pre, which is for a table of constants alone.
set(flags -O3 -march=native -ffp-contract=off -fno-math-errno)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # The second is for clang-tidy, which reads these commands.
  list(APPEND flags --param=max-completely-peel-times=128 -Wno-unused-command-line-argument)
endif()
add_compile_options(${flags})

corbel_bench_program(jit_loops SOURCES loops.cpp USES Corbel::corbel)
# A general version whose inner loop happens to cross a cache line would flatter the specialised one.
target_compile_options(jit_loops PRIVATE -falign-loops=64)
corbel_bench_program(jit_tensor SOURCES tensor.cpp USES Corbel::corbel)
corbel_bench_program(jit_tensor_templates SOURCES tensor.cpp USES Corbel::corbel DEFINES TEMPLATES)

list(JOIN flags " " flags)
configure_file(build_cost.py "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/jit_build_cost" @ONLY)

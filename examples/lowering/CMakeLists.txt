# What a compiler would emit for each construct of docs/compilers.md. They are strict C11.
add_library(lowering_support OBJECT support.c)
target_link_libraries(lowering_support PUBLIC Corbel::corbel)
target_compile_options(lowering_support PUBLIC -Wpedantic)

foreach(construct task loop on array scope_exit error assign)
  add_executable(lowering_${construct} ${construct}.c)
  target_link_libraries(lowering_${construct} PRIVATE lowering_support)
endforeach()

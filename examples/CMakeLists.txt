foreach(source bfs.cpp cg.cpp heat.cpp mesh.cpp mesh_fixed.cpp primes.c spmv.cpp triad.cpp word_count.cpp)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE Corbel::corbel)
endforeach()

add_subdirectory(lowering)

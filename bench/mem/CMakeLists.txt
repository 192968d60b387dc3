corbel_bench_program(mem_corbel SOURCES corbel.cpp USES Corbel::corbel)

foreach(peer jemalloc mimalloc tcmalloc)
  find_library(CORBEL_BENCH_${peer} NAMES ${peer}_minimal ${peer} REQUIRED)
  corbel_bench_program(mem_${peer} SOURCES malloc.cpp USES ${CORBEL_BENCH_${peer}} ${CMAKE_DL_LIBS}
                       DEFINES PEER="${peer}")
  # Corbel's header makes its calls skip the stub, so the peers' calls do too.
  target_compile_options(mem_${peer} PRIVATE -fno-plt)
endforeach()

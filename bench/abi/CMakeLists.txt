corbel_bench_program(abi_corbel SOURCES main.cpp from_c.c from_cpp.cpp USES Corbel::corbel)
# A loop of a few nanoseconds is faster or slower by where it lies in a cache line, so both versions start alike.
target_compile_options(abi_corbel PRIVATE -falign-functions=64 -falign-loops=64)

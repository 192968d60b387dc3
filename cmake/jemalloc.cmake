# corbel_jemalloc: the system's jemalloc archive, with its malloc and operator new renamed out of the way.
#
# The shared jemalloc would take over the program's own malloc and new. A merely hidden copy would take over
# libcorbel's, which then frees with jemalloc what libc allocated.

set(renames "")
foreach(symbol malloc calloc realloc free posix_memalign aligned_alloc memalign valloc pvalloc malloc_usable_size)
  list(APPEND renames --redefine-sym ${symbol}=unused_jemalloc_${symbol})
endforeach()
foreach(stem _Znwm _Znam _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm)
  foreach(tail "" RKSt9nothrow_t St11align_val_t St11align_val_tRKSt9nothrow_t)
    list(APPEND renames --redefine-sym ${stem}${tail}=unused_jemalloc_${stem}${tail})
  endforeach()
endforeach()

# Its settings, fork handlers and thread key come from rt/mem/arena.cpp, not from the environment and the C library.
list(APPEND renames
  --redefine-sym malloc_conf=private_jemalloc_conf --redefine-sym secure_getenv=private_jemalloc_getenv
  --redefine-sym readlink=private_jemalloc_readlink --redefine-sym pthread_atfork=private_jemalloc_atfork
  --redefine-sym pthread_key_create=private_jemalloc_key_create)

set(renamed "${PROJECT_BINARY_DIR}/libcorbel_jemalloc.a")
add_custom_command(
  OUTPUT "${renamed}"
  COMMAND "${CMAKE_OBJCOPY}" --strip-debug ${renames} "${CORBEL_JEMALLOC_ARCHIVE}" "${renamed}"
  DEPENDS "${CORBEL_JEMALLOC_ARCHIVE}" "${CMAKE_CURRENT_LIST_FILE}"
  COMMENT "Renaming jemalloc's malloc and operator new"
  VERBATIM)
add_custom_target(corbel_jemalloc_archive DEPENDS "${renamed}")

add_library(corbel_jemalloc INTERFACE)
add_dependencies(corbel_jemalloc corbel_jemalloc_archive)
target_include_directories(corbel_jemalloc SYSTEM INTERFACE "${CORBEL_JEMALLOC_INCLUDE_DIR}")
target_link_libraries(corbel_jemalloc INTERFACE "${renamed}" m ${CMAKE_DL_LIBS})

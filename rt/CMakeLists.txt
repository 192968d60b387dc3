# libcorbel: one object library for each layer, linked into one shared library that exports corbel_* alone.

# corbel_layer(NAME SOURCES file... [USES library...]) makes the object library corbel_NAME.
function(corbel_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;USES")
  add_library(corbel_${name} OBJECT ${layer_SOURCES})
  set_target_properties(corbel_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(corbel_${name} PUBLIC "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
  # Initial-exec makes a thread_local one load. jemalloc already needs static TLS, so this costs nothing more.
  target_compile_options(corbel_${name} PRIVATE -ftls-model=initial-exec -fno-semantic-interposition)
  # GCC would store the two registers of a corbel_gptr and load them as one vector, which waits for both stores.
  target_compile_options(corbel_${name} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-tree-slp-vectorize>)
  if(CORBEL_SANITIZE MATCHES "thread")
    target_compile_definitions(corbel_${name} PUBLIC CORBEL_UNDER_TSAN)
  endif()
  target_link_libraries(corbel_${name} PUBLIC Threads::Threads ${layer_USES})
  set_property(GLOBAL APPEND PROPERTY corbel_layers corbel_${name})
endfunction()

# corbel_bare_layer(NAME SOURCES file...) is for code that also goes into libcorbel_preload, and so uses no C++ library.
# It reads stacks and freed memory, which a sanitizer would object to. It is always optimised, so that it shares no inline
# function with the files that are instrumented.
function(corbel_bare_layer name)
  corbel_layer(${name} ${ARGN})
  target_compile_options(corbel_${name} PRIVATE -O2 -fno-exceptions -fno-rtti -fasynchronous-unwind-tables
                                                -fno-sanitize=all -U_GLIBCXX_ASSERTIONS)
endfunction()

foreach(layer base boot telemetry leakcheck mem task comm array jit gpu profile job)
  add_subdirectory(${layer})
endforeach()
get_property(layers GLOBAL PROPERTY corbel_layers)
add_subdirectory(leakcheck/preload)

add_library(corbel SHARED)
add_library(Corbel::corbel ALIAS corbel)
target_link_libraries(corbel PRIVATE ${layers})
target_include_directories(corbel INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                            "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
# Features of a language that the user's project has not enabled are an error, so a C project must not see this one.
target_compile_features(corbel INTERFACE "$<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>")
# Without stack probes, a large local array could step over the guard below a task's stack.
target_compile_options(corbel INTERFACE "$<$<COMPILE_LANGUAGE:C,CXX>:-fstack-clash-protection>")
# nodelete: threads keep exit hooks that point into the library.
target_link_options(corbel PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
                    "LINKER:--as-needed" "LINKER:-z,nodelete" "LINKER:-Bsymbolic-functions")
set_target_properties(corbel PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1
                                        LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

# The same layers as an archive, for the command, the agent and tests of internals. Each takes only what it calls.
add_library(corbel_internals STATIC)
target_link_libraries(corbel_internals PUBLIC ${layers})

# libcorbel_caf: what `gfortran -fcoarray=lib` calls. It needs no Fortran compiler to build.
add_library(corbel_caf SHARED
  accessor.cpp accessor_calls.cpp atomics.cpp blame.cpp coarray.cpp collectives.cpp compiler.cpp component.cpp convert.cpp
  image.cpp inquiries.cpp locks.cpp operations.cpp random.cpp reference.cpp section.cpp statement.cpp stop.cpp
  sync.cpp team.cpp transfer.cpp)
add_library(Corbel::caf ALIAS corbel_caf)
target_include_directories(corbel_caf PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(corbel_caf PRIVATE Corbel::corbel)
# A tail call would lose the return address that names the site.
target_compile_options(corbel_caf INTERFACE "$<$<COMPILE_LANGUAGE:Fortran>:-fcoarray=lib;-fno-optimize-sibling-calls>")
target_link_options(corbel_caf PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
                    "LINKER:-z,nodelete")
set_target_properties(corbel_caf PROPERTIES EXPORT_NAME caf VERSION ${PROJECT_VERSION} SOVERSION 1
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                      LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

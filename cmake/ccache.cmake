# Compiles through ccache in such a way that a checkout in another folder finds the same objects. The presets include it.

find_program(CORBEL_CCACHE ccache)
if(CORBEL_CCACHE)
  # With a base directory, ccache hands the compiler paths that are relative to the build folder.
  set(CMAKE_C_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CORBEL_CCACHE}")
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_C_COMPILER_LAUNCHER})

  block()
    # So a site would read "../../examples/heat.cpp", were that prefix not dropped too.
    file(RELATIVE_PATH source_from_build "${PROJECT_BINARY_DIR}" "${PROJECT_SOURCE_DIR}/")
    string(REGEX REPLACE "/$" "" source_from_build "${source_from_build}")
    add_compile_options("-fmacro-prefix-map=${source_from_build}/=")

    # A unity file includes its sources by their whole paths.
    if(CMAKE_UNITY_BUILD)
      add_compile_options("-fdebug-prefix-map=${PROJECT_SOURCE_DIR}/=${source_from_build}/")
    endif()

    # Debug information names the build folder. Relative to the checkout, that is the same in every checkout.
    file(RELATIVE_PATH build_from_source "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}")
    add_compile_options("-fdebug-prefix-map=${PROJECT_BINARY_DIR}=${build_from_source}")
  endblock()
endif()

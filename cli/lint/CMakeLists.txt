add_library(corbel_linter STATIC
  clang_query.cpp findings.cpp flags.cpp lint.cpp matches.cpp project.cpp query_file.cpp rule.cpp sarif_output.cpp
  script.cpp selection.cpp source.cpp subprocess.cpp text_output.cpp words.cpp)
target_link_libraries(corbel_linter PUBLIC corbel_internals)
file(RELATIVE_PATH installed_data "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_DATADIR}")
target_compile_definitions(corbel_linter PRIVATE CORBEL_DATADIR="${installed_data}"
                                               CORBEL_VERSION_TEXT="${PROJECT_VERSION}")

# Links give the build tree the shape of an install, and an edited rule needs no build.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/corbel")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/queries" "${PROJECT_BINARY_DIR}/share/corbel/lint" SYMBOLIC)
if(NOT EXISTS "${PROJECT_BINARY_DIR}/include")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/include" SYMBOLIC)
endif()

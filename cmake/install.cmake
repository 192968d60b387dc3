# What `cmake --install` lays down. Every path in the tree is relative, so the tree can be moved, unless it is /usr.

include(CMakePackageConfigHelpers)

# corbel_install_binary(TARGET [argument of install...])
function(corbel_install_binary target)
  # Libraries from outside the system's folders, such as conda's, are found where they were at build time.
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(NOT CMAKE_SKIP_INSTALL_RPATH)
    # Otherwise CMake keeps room for that path with empty entries, which the loader takes for the working directory.
    set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  endif()
  install(TARGETS ${target} ${ARGN})
endfunction()

set_property(TARGET corbel_caf APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
corbel_install_binary(corbel EXPORT Corbel)
corbel_install_binary(corbel_caf EXPORT Corbel)
install(TARGETS corbel_preload)
install(DIRECTORY include/corbel TYPE INCLUDE)

# The programs keep the places that they have in the build tree, since they find each other by them.
if(CORBEL_BUILD_COMMAND)
  corbel_install_binary(corbel_cli EXPORT Corbel RUNTIME DESTINATION bin)
  install(FILES "${PROJECT_BINARY_DIR}/bin/corbel-gfortran" DESTINATION bin)
  install(FILES "${PROJECT_BINARY_DIR}/share/man/man1/corbel.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
  install(FILES cli/completion.bash DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" RENAME corbel)
  install(DIRECTORY cli/lint/queries/ DESTINATION "${CMAKE_INSTALL_DATADIR}/corbel/lint")
endif()
if(CORBEL_BUILD_AGENT)
  corbel_install_binary(corbel_watch RUNTIME DESTINATION libexec/corbel)
  install(FILES agent/agent.proto agent/deploy/corbel-agent.service agent/deploy/grafana-dashboard.json
          DESTINATION "${CMAKE_INSTALL_DATADIR}/corbel")
endif()

block()
  # libcorbel's own dependencies are private, so find_package looks for none of them.
  set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/Corbel")
  install(EXPORT Corbel NAMESPACE Corbel:: FILE CorbelTargets.cmake DESTINATION "${package_folder}")
  install(FILES cmake/CorbelConfig.cmake cmake/CorbelTesting.cmake cmake/CorbelLint.cmake
          DESTINATION "${package_folder}")
  install(DIRECTORY backends/gtest DESTINATION "${package_folder}")
  write_basic_package_version_file("${PROJECT_BINARY_DIR}/package/CorbelConfigVersion.cmake"
                                   COMPATIBILITY SameMajorVersion)
  install(FILES "${PROJECT_BINARY_DIR}/package/CorbelConfigVersion.cmake" DESTINATION "${package_folder}")

  if(system_libdir)
    # pkg-config leaves out the system's folders only if they are spelt plainly.
    set(pc_prefix "${CMAKE_INSTALL_PREFIX}")
    set(pc_rpath "")
  else()
    cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
               OUTPUT_VARIABLE pc_prefix)
    string(PREPEND pc_prefix "\${pcfiledir}/")
    set(pc_rpath " -Wl,-rpath,\${libdir}")
  endif()
  file(RELATIVE_PATH pc_libdir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  file(RELATIVE_PATH pc_includedir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  foreach(module corbel corbel-caf)
    configure_file(cmake/${module}.pc.in "${PROJECT_BINARY_DIR}/package/${module}.pc" @ONLY)
    install(FILES "${PROJECT_BINARY_DIR}/package/${module}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
  endforeach()
endblock()

# What `cmake --install` lays down. Every path in the tree is relative, so the tree can be moved.

include(CMakePackageConfigHelpers)

# Features of a language that the user's project has not enabled are an error, so a C project must not see this one.
target_compile_features(corbel INTERFACE "$<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>")
# Libraries from outside the system's folders, such as conda's, are found where they were at build time.
set_target_properties(corbel PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

set_target_properties(corbel_caf PROPERTIES INSTALL_RPATH "$ORIGIN")

install(TARGETS corbel_preload)
install(TARGETS corbel corbel_caf EXPORT Corbel)
install(FILES "${PROJECT_BINARY_DIR}/bin/corbel-gfortran" DESTINATION bin)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/corbel" TYPE INCLUDE)

# The programs of `folder` keep the places that they have in the build tree, since they find each other by them.
function(corbel_install_programs folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE)
      get_target_property(built_in ${target} RUNTIME_OUTPUT_DIRECTORY)
      file(RELATIVE_PATH place "${PROJECT_BINARY_DIR}" "${built_in}")
      file(RELATIVE_PATH to_libraries "${CMAKE_INSTALL_PREFIX}/${place}" "${CMAKE_INSTALL_FULL_LIBDIR}")
      set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/${to_libraries}" INSTALL_RPATH_USE_LINK_PATH ON)
      set(exported "")
      if(target STREQUAL corbel_cli)
        set(exported EXPORT Corbel)
      endif()
      install(TARGETS ${target} ${exported} RUNTIME DESTINATION "${place}")
    endif()
  endforeach()
  get_directory_property(subfolders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    corbel_install_programs("${subfolder}")
  endforeach()
endfunction()

block()
  get_directory_property(folders SUBDIRECTORIES)
  foreach(part agent cli)
    if("${PROJECT_SOURCE_DIR}/${part}" IN_LIST folders)
      corbel_install_programs("${PROJECT_SOURCE_DIR}/${part}")
    endif()
  endforeach()

  # libcorbel's own dependencies are private, so find_package looks for none of them.
  set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/Corbel")
  install(EXPORT Corbel NAMESPACE Corbel:: FILE CorbelTargets.cmake DESTINATION "${package_folder}")
  install(FILES "${CMAKE_CURRENT_LIST_DIR}/CorbelConfig.cmake" "${CMAKE_CURRENT_LIST_DIR}/CorbelTesting.cmake"
                "${CMAKE_CURRENT_LIST_DIR}/CorbelLint.cmake" DESTINATION "${package_folder}")
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/backends/gtest" DESTINATION "${package_folder}")
  write_basic_package_version_file("${PROJECT_BINARY_DIR}/package/CorbelConfigVersion.cmake"
                                   COMPATIBILITY SameMajorVersion)
  install(FILES "${PROJECT_BINARY_DIR}/package/CorbelConfigVersion.cmake" DESTINATION "${package_folder}")

  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
             OUTPUT_VARIABLE pc_prefix)
  file(RELATIVE_PATH pc_libdir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  file(RELATIVE_PATH pc_includedir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  foreach(module corbel corbel-caf)
    configure_file("${CMAKE_CURRENT_LIST_DIR}/${module}.pc.in" "${PROJECT_BINARY_DIR}/package/${module}.pc" @ONLY)
    install(FILES "${PROJECT_BINARY_DIR}/package/${module}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
  endforeach()
endblock()

# For the presets of `./dev port`, each of which is one more whole build. What only drives the runtime is not optimised,
# which more than halves its time to compile: the command, the agent and the GoogleTest programs.

function(_corbel_leave_unoptimised folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  file(RELATIVE_PATH place "${PROJECT_SOURCE_DIR}" "${folder}")
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(libraries ${target} LINK_LIBRARIES)
    if(type MATCHES "^(EXECUTABLE|STATIC_LIBRARY)$" AND (place MATCHES "^(agent|cli)" OR libraries MATCHES "GTest::gmock"))
      # Before, so that a target's own choice stands.
      target_compile_options(${target} BEFORE PRIVATE -O0)
    endif()
  endforeach()
  get_directory_property(subfolders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    _corbel_leave_unoptimised("${subfolder}")
  endforeach()
endfunction()

cmake_language(DEFER CALL _corbel_leave_unoptimised "${PROJECT_SOURCE_DIR}")

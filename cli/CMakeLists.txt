# Apart from the command, so that tests can reach its parts.
add_library(corbel_launch STATIC
  launch/channel.cpp launch/descendants.cpp launch/launch.cpp launch/line_merger.cpp launch/relay.cpp launch/roster.cpp
  launch/findings.cpp libraries.cpp
  launch/remains.cpp launch/signals.cpp launch/start.cpp launch/supervisor.cpp launch/verdict.cpp)
target_link_libraries(corbel_launch PUBLIC corbel_internals)

add_subdirectory(lint)
add_subdirectory(report)

add_executable(corbel_cli fc.cpp info.cpp job_options.cpp main.cpp)
set_target_properties(corbel_cli PROPERTIES OUTPUT_NAME corbel EXPORT_NAME command)
add_executable(Corbel::command ALIAS corbel_cli)
add_dependencies(corbel_cli corbel_preload)
target_compile_definitions(corbel_cli PRIVATE CORBEL_VERSION_TEXT="${PROJECT_VERSION}")
file(RELATIVE_PATH installed_libraries "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_source_files_properties(libraries.cpp PROPERTIES COMPILE_DEFINITIONS CORBEL_LIBDIR="${installed_libraries}")
set_source_files_properties(fc.cpp PROPERTIES COMPILE_DEFINITIONS CORBEL_SYSTEM_LIBDIR="${system_libdir}")
# `corbel completion` prints the script that is also installed where bash looks for it.
file(READ completion.bash completion_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS completion.bash)
file(CONFIGURE OUTPUT generated/completion_script.inc CONTENT "R\"script(@completion_script@)script\"\n" @ONLY)
target_include_directories(corbel_cli SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
configure_file(corbel.1.in "${PROJECT_BINARY_DIR}/share/man/man1/corbel.1" @ONLY)
# `corbel fc` in one word, for tools that cannot take two.
add_custom_command(TARGET corbel_cli POST_BUILD
                   COMMAND "${CMAKE_COMMAND}" -E create_symlink corbel "${PROJECT_BINARY_DIR}/bin/corbel-gfortran")
target_link_libraries(corbel_cli PRIVATE corbel_launch corbel_linter corbel_report CLI11::CLI11)
target_link_options(corbel_cli PRIVATE "LINKER:--as-needed")

if(TARGET corbel_agent)
  # Apart from the command, so that tests can reach what it prints without gRPC or a terminal.
  add_library(corbel_views STATIC
    watch/flow_text.cpp watch/job_json.cpp watch/job_text.cpp watch/units.cpp watch/top/canvas.cpp watch/top/heat_map.cpp
    watch/top/listing.cpp watch/top/listings.cpp watch/top/summary.cpp watch/top/view.cpp
    watch/tasks/diagnosis.cpp watch/tasks/groups.cpp watch/tasks/output.cpp watch/tasks/wait_graph.cpp)
  target_link_libraries(corbel_views PUBLIC corbel_agent_logic)

  add_executable(corbel_watch
    watch/arguments.cpp watch/commands.cpp watch/main.cpp watch/serving.cpp watch/top/feed.cpp watch/top/terminal.cpp
    watch/profile/command.cpp watch/profile/destination.cpp watch/tasks/command.cpp)
  set_target_properties(corbel_watch PROPERTIES OUTPUT_NAME corbel-watch
                                                RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/corbel")
  target_link_libraries(corbel_watch PRIVATE corbel_views corbel_report corbel_agent corbel_health CLI11::CLI11
                                             PkgConfig::ncurses)
  target_link_options(corbel_watch PRIVATE "LINKER:--as-needed")
endif()

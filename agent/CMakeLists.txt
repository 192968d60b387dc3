# The agent and its client, as two archives. Only corbel-watch and the tests link them, and only one needs gRPC.

add_library(corbel_grpc INTERFACE)
target_link_libraries(corbel_grpc INTERFACE ${corbel_grpc_target})
# Without NDEBUG, a newer Abseil's headers call functions that its release builds lack.
if(corbel_grpc_version VERSION_GREATER_EQUAL 1.60)
  target_compile_definitions(corbel_grpc INTERFACE NDEBUG)
endif()

set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(generated_sources "${generated}/agent.pb.cc" "${generated}/agent.grpc.pb.cc")
file(MAKE_DIRECTORY "${generated}")
add_custom_command(
  OUTPUT ${generated_sources} "${generated}/agent.pb.h" "${generated}/agent.grpc.pb.h"
  COMMAND "${CORBEL_PROTOC}" "--proto_path=${CMAKE_CURRENT_SOURCE_DIR}" "--cpp_out=${generated}"
          "--grpc_out=${generated}" "--plugin=protoc-gen-grpc=${CORBEL_GRPC_PLUGIN}" agent.proto
  DEPENDS agent.proto
  VERBATIM)
add_custom_target(corbel_agent_generated DEPENDS ${generated_sources})
set_source_files_properties(${generated_sources} PROPERTIES COMPILE_OPTIONS -w)

add_library(corbel_agent_logic STATIC
  address.cpp certificates.cpp directory_watch.cpp ending.cpp growth.cpp history.cpp job_pages.cpp job_reader.cpp keys.cpp
  merge.cpp metrics.cpp observer.cpp profile_model.cpp profile_reader.cpp rates.cpp run_directories.cpp site_tables.cpp
  socket.cpp task_reader.cpp users.cpp)
target_link_libraries(corbel_agent_logic PUBLIC corbel_internals PRIVATE PkgConfig::agent_libraries)

add_library(corbel_agent STATIC client.cpp links.cpp messages.cpp profile_call.cpp server.cpp service.cpp
  task_messages.cpp tcp_access.cpp ${generated_sources})
add_dependencies(corbel_agent corbel_agent_generated)
target_include_directories(corbel_agent SYSTEM PUBLIC "${generated}")
target_compile_definitions(corbel_agent PRIVATE CORBEL_VERSION_TEXT="${PROJECT_VERSION}")
# Nothing calls the reflection library, which adds itself to each server when it is loaded.
target_link_libraries(corbel_agent PUBLIC corbel_agent_logic corbel_grpc
                      "-Wl,--push-state,--no-as-needed,${CORBEL_GRPC_REFLECTION},--pop-state")

# Nothing calls this either, so it is linked as an object and not from the archive.
add_custom_command(
  OUTPUT "${generated}/health.pb.cc" "${generated}/health.pb.h"
  COMMAND "${CORBEL_PROTOC}" "--proto_path=${CMAKE_CURRENT_SOURCE_DIR}" "--cpp_out=${generated}" health.proto
  DEPENDS health.proto
  VERBATIM)
add_library(corbel_health OBJECT "${generated}/health.pb.cc")
target_compile_options(corbel_health PRIVATE -w -O0)
target_link_libraries(corbel_health PRIVATE corbel_grpc)

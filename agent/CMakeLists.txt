# The agent and its client, as an archive. Only corbel-watch and the tests link it, and through it gRPC.

# Through pkg-config, since gRPC's CMake package on Debian needs every language's plugin to be installed.
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET GLOBAL grpc++ protobuf)
find_program(CORBEL_PROTOC protoc REQUIRED)
find_program(CORBEL_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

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

add_library(corbel_agent STATIC client.cpp jobs.cpp messages.cpp server.cpp service.cpp socket.cpp ${generated_sources})
add_dependencies(corbel_agent corbel_agent_generated)
target_include_directories(corbel_agent SYSTEM PUBLIC "${generated}")
target_compile_definitions(corbel_agent PRIVATE CORBEL_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(corbel_agent PUBLIC corbel_internals PkgConfig::grpc)

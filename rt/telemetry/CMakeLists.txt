corbel_layer(telemetry
  SOURCES call_sites.cpp counters.cpp ended_pages.cpp inquiry.cpp inspector.cpp
          leak_order.cpp page.cpp page_log.cpp page_parser.cpp page_reader.cpp report.cpp report_json.cpp
          report_file.cpp report_junit.cpp report_leak_text.cpp report_sarif.cpp
          report_text.cpp run_dir.cpp side_file.cpp sites.cpp source_lines.cpp table.cpp task_list.cpp
  USES corbel_base nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
# Headers only: libdw is loaded when a line is first looked up.
target_include_directories(corbel_telemetry SYSTEM PRIVATE "${CORBEL_LIBDW_INCLUDE_DIR}")

add_subdirectory(stack)

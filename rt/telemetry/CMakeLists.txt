find_package(nlohmann_json 3.11 REQUIRED GLOBAL)

corbel_layer(telemetry
  SOURCES counters.cpp page.cpp page_log.cpp page_parser.cpp page_reader.cpp report.cpp report_json.cpp report_text.cpp
          run_dir.cpp sites.cpp table.cpp
  USES corbel_base nlohmann_json::nlohmann_json)

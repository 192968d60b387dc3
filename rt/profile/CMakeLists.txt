corbel_layer(profile
  SOURCES profile_file.cpp profile_json.cpp profile_parser.cpp
  USES corbel_telemetry)

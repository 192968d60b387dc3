corbel_layer(profile
  SOURCES assemble.cpp classify.cpp interrupted_wait.cpp joiner.cpp marks.cpp part.cpp profile_file.cpp
          profile_json.cpp profile_parser.cpp recording.cpp sample.cpp sampler.cpp source_lines.cpp
  USES corbel_task corbel_telemetry)

corbel_layer(base
  SOURCES cgroup.cpp error.cpp file.cpp hosts.cpp log.cpp options.cpp peek.cpp placement.cpp process.cpp
          saved_environment.cpp shortage.cpp sizes.cpp spelling.cpp text.cpp text_file.cpp thread.cpp topology.cpp
  USES fmt::fmt spdlog::spdlog PkgConfig::hwloc)

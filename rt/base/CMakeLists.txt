find_package(fmt REQUIRED GLOBAL)
find_package(spdlog REQUIRED GLOBAL)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.4)

corbel_layer(base
  SOURCES cgroup.cpp error.cpp file.cpp hosts.cpp log.cpp options.cpp peek.cpp placement.cpp process.cpp
          saved_environment.cpp shortage.cpp spelling.cpp text.cpp text_file.cpp thread.cpp topology.cpp
  USES fmt::fmt spdlog::spdlog PkgConfig::hwloc)

# conda-forge's GCC and libraries, as `./dev port conda` fetches them. What that folder lacks comes from the system.

get_filename_component(conda_prefix "${CMAKE_CURRENT_LIST_DIR}/../../build/conda/prefix" ABSOLUTE)
set(CMAKE_C_COMPILER "${conda_prefix}/compilers/gcc")
set(CMAKE_CXX_COMPILER "${conda_prefix}/compilers/g++")
set(CMAKE_PREFIX_PATH "${conda_prefix}")

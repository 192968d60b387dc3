corbel_plain_test(gpu_text CORE SOURCES text_test.cpp)
add_dependencies(gpu_tests gpu_text)

add_executable(gpu_language language_test.cpp)
target_link_libraries(gpu_language PRIVATE Corbel::gtest GTest::gmock Threads::Threads)
target_compile_options(gpu_language PRIVATE -ffp-contract=off)
gpu_job_test(NAME gpu_language COMMAND gpu_language OPTIONS --jit off -n 1 --workers 1)

find_library(CORBEL_NVRTC nvrtc HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES lib64 lib)
add_executable(gpu_nvrtc nvrtc.cpp)
target_link_libraries(gpu_nvrtc PRIVATE corbel_internals)
target_compile_definitions(gpu_nvrtc PRIVATE "HAS_NVRTC=$<BOOL:${CORBEL_NVRTC}>")
add_dependencies(gpu_tests gpu_nvrtc)

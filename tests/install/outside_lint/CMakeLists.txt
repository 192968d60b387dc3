# A user's project with a race in one of two targets that share a file. It does not ask for compile_commands.json.
cmake_minimum_required(VERSION 3.20)
project(Sum LANGUAGES CXX)

find_package(Corbel REQUIRED)
add_library(sound STATIC sum.cc)
add_library(racing OBJECT sum.cc)
target_link_libraries(sound PRIVATE Corbel::corbel)
target_link_libraries(racing PRIVATE Corbel::corbel)
target_compile_definitions(sound PRIVATE "TOTAL=std::atomic<long>")
target_compile_definitions(racing PRIVATE TOTAL=long)

corbel_add_lint(sound ALL)
corbel_add_lint(racing SARIF racing.sarif)

add_subdirectory(source)
add_subdirectory(backend)
add_subdirectory(loop)

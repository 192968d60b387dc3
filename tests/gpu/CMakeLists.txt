add_subdirectory(source)
add_subdirectory(device)
add_subdirectory(loop)

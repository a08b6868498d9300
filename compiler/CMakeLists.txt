add_subdirectory(import)
include(Pipeline.cmake OPTIONAL)
add_subdirectory(package)
add_subdirectory(commands)

cmake_minimum_required(VERSION 3.24)
# The sources use #embed, and the runtime is cross-compiled, so the default is LLVM's own clang.
find_program(CMAKE_C_COMPILER clang REQUIRED)
find_program(CMAKE_CXX_COMPILER clang++ REQUIRED)
project(Lapidary VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(MLIR REQUIRED CONFIG)
find_package(LLD REQUIRED CONFIG)
find_package(Protobuf REQUIRED CONFIG)

include(cmake/Libraries.cmake)
include(cmake/Onnx.cmake)

add_subdirectory(support)
add_subdirectory(dialects)
add_subdirectory(passes)
add_subdirectory(codegen)
add_subdirectory(codegen_x86)
add_subdirectory(codegen_cuda)
add_subdirectory(runtime)
add_subdirectory(compiler)
add_subdirectory(python)
add_subdirectory(test/fuzz)
add_subdirectory(test/standin)

include(cmake/Install.cmake)

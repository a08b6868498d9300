# llama.cpp, built for this CPU and linked into a small library that the benchmarks load.
cmake_minimum_required(VERSION 3.21)
project(peer C CXX)

set(BUILD_SHARED_LIBS OFF CACHE BOOL "")
set(GGML_NATIVE ON CACHE BOOL "")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_subdirectory(${LLAMA_CPP} llama.cpp EXCLUDE_FROM_ALL)

add_library(peer SHARED peer.c)
target_link_libraries(peer PRIVATE llama)

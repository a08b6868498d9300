# The stand-in for NVIDIA's driver and cuBLASLt. Without NVIDIA's headers it is left out.

find_path(CUDA_DRIVER_HEADERS cuda.h PATH_SUFFIXES targets/x86_64-linux/include)
if(NOT EXISTS ${CUDA_DRIVER_HEADERS}/cublasLt.h)
  message(STATUS "No cuda.h and cublasLt.h, so the CUDA stand-in is not built")
  return()
endif()

add_subdirectory(ptx)

# standin_library(NAME SONAME source...)
#
# The result needs only the system's C libraries, so it loads into any program.
function(standin_library name soname)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_library(${name} SHARED ${ARGN})
  set_target_properties(${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${soname} SUFFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN
    LINK_DEPENDS ${exports})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(${name} SYSTEM PRIVATE ${CUDA_DRIVER_HEADERS})
  target_compile_options(${name} PRIVATE -Wall -Wextra -Werror -Wno-missing-field-initializers)
  target_link_options(${name} PRIVATE -static-libstdc++
    LINKER:--version-script=${exports},-Bsymbolic,--gc-sections,-z,defs)
  # Tests load hundreds of copies, and the C++ library's debug information would be most of each.
  target_link_options(${name} PRIVATE $<$<NOT:$<CONFIG:Debug>>:LINKER:--strip-debug>)
endfunction()

standin_library(StandinDriver libcuda.so.1
  driver/Call.cpp
  driver/Capture.cpp
  driver/Context.cpp
  driver/Entry.cpp
  driver/ErrorNames.cpp
  driver/Events.cpp
  driver/Graphs.cpp
  driver/Launch.cpp
  driver/Memory.cpp
  driver/Modules.cpp
  driver/Settings.cpp
  driver/Stream.cpp
  driver/Transfers.cpp
  driver/Work.cpp)
target_link_libraries(StandinDriver PRIVATE StandinPtx)

standin_library(StandinCublas libcublasLt.so.13
  cublas/Descriptors.cpp
  cublas/Matmul.cpp
  cublas/Problem.cpp
  cublas/Product.cpp)
target_link_libraries(StandinCublas PRIVATE StandinDriver)
# Whole models run through this, so its loops are vectorized in any build.
set_source_files_properties(cublas/Product.cpp PROPERTIES COMPILE_OPTIONS -O2)

add_custom_target(standin DEPENDS StandinDriver StandinCublas)

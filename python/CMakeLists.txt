# The target lapidary-python assembles the package `lapidary_onnx` in this folder of the build.

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind REQUIRED CONFIG HINTS ${Python_SITEARCH}/nanobind/cmake)

set(package ${CMAKE_CURRENT_BINARY_DIR}/lapidary_onnx)

# With its back end in a package of its own, nanobind serves every CPython from 3.10 on with one
# module.
nanobind_add_module(lapidary-python-native
  BACKEND_MODULE nanobind_backend NB_DOMAIN lapidary NB_SUPPRESS_WARNINGS NOMINSIZE
  native/Digest.cpp
  native/Dlpack.cpp
  native/Inputs.cpp
  native/Library.cpp
  native/Module.cpp
  native/Outputs.cpp
  native/Runner.cpp)
set_target_properties(lapidary-python-native PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
target_include_directories(lapidary-python-native PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(lapidary-python-native SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(lapidary-python-native PRIVATE LAPIDARY_VERSION="${PROJECT_VERSION}")
target_compile_options(lapidary-python-native PRIVATE -Wall -Wextra -Werror)
# Of LLVM it takes only BLAKE3.
target_link_libraries(lapidary-python-native PRIVATE Python::NumPy $<TARGET_FILE:LLVMSupport>)
target_link_options(lapidary-python-native PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections)

# The sources are linked, so that an edit needs no build.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lapidary_onnx
  lapidary_onnx/*.py lapidary_onnx/*.pyi lapidary_onnx/py.typed lapidary_onnx/capi
  lapidary_onnx/transformers)
file(MAKE_DIRECTORY ${package}/bin)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/lapidary_onnx/${source} ${package}/${source} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/lapidary ${package}/bin/lapidary SYMBOLIC)

add_custom_target(lapidary-python DEPENDS lapidary lapidary-python-native)

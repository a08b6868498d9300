# The compiler that the packages hold, as release/bin/lapidary. It is a second link of the objects of
# bin/lapidary, so it takes seconds. Of LLVM, MLIR and LLD it has only what it calls, and of the
# system it needs only glibc 2.28. The target lapidary-release makes all that packaging/make.py packs.

# That glibc comes with environment.yml.
set(sysroot ${LLVM_INSTALL_PREFIX}/x86_64-conda-linux-gnu/sysroot)
if(NOT EXISTS ${sysroot})
  return()
endif()
# The environment's configuration of clang would add its own libraries to the run-time search path.
set(portable --no-default-config --sysroot=${sysroot})

# LLVM's names of the targets that Lapidary generates code for.
set(back_ends AArch64 NVPTX X86)

set(release ${PROJECT_BINARY_DIR}/release)
set(script ${PROJECT_SOURCE_DIR}/packaging/bundle.py)
add_custom_command(OUTPUT ${release}/bundled.rsp
  COMMAND Python::Interpreter ${script} --into ${release}/lib/lapidary --list ${release}/bundled.rsp
          $<TARGET_FILE:protobuf::libprotobuf> ${LLVM_LIBRARY_DIR}/libzstd.so
  DEPENDS ${script} $<TARGET_FILE:protobuf::libprotobuf>)

add_executable(lapidary-static EXCLUDE_FROM_ALL
  $<TARGET_OBJECTS:lapidary> packaging/Omissions.cpp ${release}/bundled.rsp)
add_dependencies(lapidary-static lapidary)
target_include_directories(lapidary-static SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
set(exports ${PROJECT_SOURCE_DIR}/packaging/exports.map)
set_target_properties(lapidary-static PROPERTIES
  OUTPUT_NAME lapidary RUNTIME_OUTPUT_DIRECTORY ${release}/bin
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib/lapidary"
  LINK_DEPENDS "${exports};${release}/bundled.rsp")

# Files and not targets, since each target leads to libLLVM.so. LLD takes archives in any order.
get_property(own GLOBAL PROPERTY LAPIDARY_LIBRARIES)
foreach(library IN LISTS own ITEMS LapidaryLibOnnx LapidarySchemas lldCOFF lldCommon lldELF)
  target_link_libraries(lapidary-static PRIVATE $<TARGET_FILE:${library}>)
endforeach()
file(GLOB archives ${LLVM_LIBRARY_DIR}/libLLVM*.a ${LLVM_LIBRARY_DIR}/libMLIR*.a)
# Whole, or else their initializers would not replace those of Omissions.cpp.
list(JOIN back_ends | names)
set(whole ${archives})
list(FILTER whole INCLUDE REGEX "libLLVM(${names})(AsmParser|CodeGen|Desc|Info)\\.a$")
list(REMOVE_ITEM archives ${whole})
target_link_libraries(lapidary-static PRIVATE
  "$<LINK_LIBRARY:WHOLE_ARCHIVE,${whole}>" ${archives} ${LLVM_LIBRARY_DIR}/libz.a dl pthread rt)
target_link_options(lapidary-static PRIVATE ${portable} -static-libstdc++ @${release}/bundled.rsp
  LINKER:--build-id,--gc-sections,--icf=all,-O2
  LINKER:--disable-new-dtags,--no-gnu-unique,--version-script=${exports})

add_executable(lapidary-launcher EXCLUDE_FROM_ALL packaging/Launcher.cpp)
set_target_properties(lapidary-launcher PROPERTIES
  OUTPUT_NAME lapidary RUNTIME_OUTPUT_DIRECTORY ${release}/launcher SKIP_BUILD_RPATH ON)
target_compile_definitions(lapidary-launcher PRIVATE LAPIDARY_VERSION="${PROJECT_VERSION}")
target_compile_options(lapidary-launcher PRIVATE -Wall -Wextra -Werror)
target_link_options(lapidary-launcher PRIVATE ${portable} -static-libstdc++ -static-libgcc
  LINKER:--gc-sections,--as-needed)

target_link_options(lapidary-python-native PRIVATE ${portable})
set_target_properties(lapidary-python-native PROPERTIES SKIP_BUILD_RPATH ON)

add_custom_target(lapidary-release DEPENDS lapidary-launcher lapidary-python-native lapidary-static)

install(TARGETS lapidary-static DESTINATION bin COMPONENT release EXCLUDE_FROM_ALL)
install(DIRECTORY ${release}/lib DESTINATION . COMPONENT release EXCLUDE_FROM_ALL)

install(DIRECTORY python/lapidary_onnx DESTINATION . COMPONENT wheel EXCLUDE_FROM_ALL
  PATTERN __pycache__ EXCLUDE)
install(TARGETS lapidary-python-native DESTINATION lapidary_onnx COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS lapidary-launcher DESTINATION lapidary_onnx-${PROJECT_VERSION}.data/scripts
  COMPONENT wheel EXCLUDE_FROM_ALL)

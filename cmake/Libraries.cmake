# How the compiler's own libraries are built.

# Flags and search paths that all C++ in the project shares.
add_library(LapidaryFlags INTERFACE)
target_include_directories(LapidaryFlags INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(LapidaryFlags SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR} ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
target_compile_options(LapidaryFlags INTERFACE
  -Wall -Wextra -Werror -Wno-unused-parameter -Wno-missing-field-initializers)
target_link_libraries(LapidaryFlags INTERFACE MLIR LLVM)

# The loader looks for each of LLVM's symbols in every library that comes before it, and protobuf
# brings eighty. A program with these flags starts in half the time.
add_library(LapidaryQuickStart INTERFACE)
target_link_options(LapidaryQuickStart INTERFACE
  LINKER:--as-needed $<TARGET_FILE:LLVM> $<TARGET_FILE:MLIR>)

# Parsing MLIR's headers costs more than compiling most files, so it is done once.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(LapidaryPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(LapidaryPrecompiled PRIVATE LapidaryFlags)
target_precompile_headers(LapidaryPrecompiled PRIVATE ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)

# lapidary_library(NAME SOURCES file... [LINKS library...] [DEPENDS target...]
#                  [PRECOMPILE header... | PRECOMPILED_BY library])
#
# PRECOMPILE gives the library a precompiled header of its own: the shared one, and these.
# PRECOMPILED_BY takes another library's.
function(lapidary_library name)
  cmake_parse_arguments(ARG "" "PRECOMPILED_BY" "SOURCES;LINKS;DEPENDS;PRECOMPILE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  set_property(GLOBAL APPEND PROPERTY LAPIDARY_LIBRARIES ${name})
  target_link_libraries(${name} PUBLIC LapidaryFlags ${ARG_LINKS})
  if(ARG_DEPENDS)
    add_dependencies(${name} ${ARG_DEPENDS})
  endif()
  if(ARG_PRECOMPILE)
    target_precompile_headers(${name} PRIVATE
      ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h ${ARG_PRECOMPILE})
  elseif(ARG_PRECOMPILED_BY)
    target_precompile_headers(${name} REUSE_FROM ${ARG_PRECOMPILED_BY})
  else()
    target_precompile_headers(${name} REUSE_FROM LapidaryPrecompiled)
  endif()
endfunction()

# lapidary_tablegen(TARGET FILE [OUTPUT FLAGS]...)
#
# Runs mlir-tblgen on FILE once for each pair. FLAGS is one string.
function(lapidary_tablegen target file)
  cmake_path(ABSOLUTE_PATH file)
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  set(outputs)
  while(ARGN)
    list(POP_FRONT ARGN output flags)
    separate_arguments(flags)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${output})
    add_custom_command(OUTPUT ${output}
      COMMAND mlir-tblgen ${flags} ${includes} -I${PROJECT_SOURCE_DIR} ${file}
              -o ${output} -d ${output}.d --write-if-changed
      DEPENDS ${file}
      DEPFILE ${output}.d)
    list(APPEND outputs ${output})
  endwhile()
  add_custom_target(${target} DEPENDS ${outputs})
endfunction()

# lapidary_embed(SOURCE FILE)
#
# Lets SOURCE `#embed` FILE, which lies beside it.
function(lapidary_embed source file)
  set_source_files_properties(${source} PROPERTIES
    COMPILE_OPTIONS -Wno-c23-extensions OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${file})
endfunction()

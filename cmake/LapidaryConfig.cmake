# What find_package(Lapidary) gives: the compiler as the target Lapidary::lapidary, and
#
#   lapidary_add_model(<target> MODEL <file> [NAME <name>] [SHARED] [TARGET x86-64|aarch64|cuda]
#                      [WEIGHTS embedded|external] [BINDINGS <language>...]
#                      [DIM <name>=<size>|<name>=<min>..<max>...] [TYPICAL <name>=<size>...]
#                      [STATE <input>=<output>...] [PRECISION full|bf16|int8|int4|auto]
#                      [CALIBRATE <folder>] [TOLERANCE <error>] [OPTIONS <flag>...])
#
# which makes a target to link with. share/doc/lapidary/docs/builds.md has the details.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(Lapidary_FOUND FALSE)
  set(Lapidary_NOT_FOUND_MESSAGE "Lapidary needs CMake 3.20 or later")
  return()
endif()
cmake_policy(VERSION 3.20)

if(NOT TARGET Lapidary::lapidary)
  get_filename_component(Lapidary_EXECUTABLE "${CMAKE_CURRENT_LIST_DIR}/../../../bin/lapidary" ABSOLUTE)
  add_executable(Lapidary::lapidary IMPORTED GLOBAL)
  set_target_properties(Lapidary::lapidary PROPERTIES IMPORTED_LOCATION "${Lapidary_EXECUTABLE}")
endif()

# The values of --target whose libraries this project can link with, the usual one first.
function(_lapidary_list_targets result)
  # A toolchain file need not name the processor, but its compiler's libraries tell.
  set(processor "${CMAKE_SYSTEM_PROCESSOR}")
  if(NOT processor)
    set(processor "${CMAKE_LIBRARY_ARCHITECTURE}")
  endif()
  string(TOLOWER "${CMAKE_SYSTEM_NAME} ${processor}" machine)
  if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    set(targets)
  elseif(machine MATCHES "^(linux|windows) (x86[-_]64|amd64|x64|$)")
    set(targets x86-64 cuda)
  elseif(machine MATCHES "^linux (aarch64|arm64)(-|$)")
    set(targets aarch64)
  else()
    set(targets)
  endif()
  set(${result} "${targets}" PARENT_SCOPE)
endfunction()

function(lapidary_add_model target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED"
    "MODEL;NAME;TARGET;WEIGHTS;PRECISION;CALIBRATE;TOLERANCE" "BINDINGS;DIM;TYPICAL;STATE;OPTIONS")
  if(NOT arg_MODEL OR DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    list(JOIN ARGN " " given)
    message(FATAL_ERROR "lapidary_add_model(${target} ${given}): give MODEL and a file, and "
      "then any of SHARED, and NAME, TARGET, WEIGHTS, BINDINGS, DIM, TYPICAL, STATE, PRECISION, "
      "CALIBRATE, TOLERANCE or OPTIONS with their values")
  endif()
  foreach(option IN LISTS arg_OPTIONS)
    if(option MATCHES "^(-o|--(name|emit|os|weights|bindings|depfile)(=|$))")
      message(FATAL_ERROR "lapidary_add_model(${target}): ${option} changes the files that are "
        "made, so it cannot be among OPTIONS; use NAME, SHARED, WEIGHTS or BINDINGS")
    endif()
  endforeach()
  _lapidary_list_targets(served)
  if(served AND NOT DEFINED arg_TARGET)
    list(GET served 0 arg_TARGET)
  endif()
  if(NOT served OR NOT arg_TARGET IN_LIST served)
    message(FATAL_ERROR "lapidary_add_model(${target}): Lapidary makes code for 64-bit x86 on Linux "
      "and Windows (TARGET x86-64 or cuda) and for 64-bit Arm on Linux (TARGET aarch64), but this "
      "project has CMAKE_SYSTEM_NAME '${CMAKE_SYSTEM_NAME}', CMAKE_SYSTEM_PROCESSOR "
      "'${CMAKE_SYSTEM_PROCESSOR}', CMAKE_SIZEOF_VOID_P '${CMAKE_SIZEOF_VOID_P}' and TARGET "
      "'${arg_TARGET}'")
  endif()
  get_filename_component(model "${arg_MODEL}" ABSOLUTE)
  if(NOT DEFINED arg_NAME)
    string(MAKE_C_IDENTIFIER "${target}" arg_NAME)
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/lapidary/${target}")
  set(stem "${folder}/${arg_NAME}")

  set(flags --name ${arg_NAME})
  set(others "${stem}.h" "${folder}/lapidary.h" "${folder}/lapidary.hpp")
  set(suffix_csharp .cs)
  set(suffix_pascal _model.pas)
  set(suffix_python .py)
  set(suffix_rust .rs)
  string(REPLACE "," ";" languages "${arg_BINDINGS}")
  foreach(language IN ITEMS cpp ${languages})
    list(APPEND flags --bindings ${language})
    if(DEFINED suffix_${language})
      list(APPEND others "${stem}${suffix_${language}}")
    endif()
    if(NOT language MATCHES "^(cpp|rust)$")
      set(arg_SHARED TRUE)
    endif()
  endforeach()
  if(DEFINED arg_CALIBRATE)
    get_filename_component(arg_CALIBRATE "${arg_CALIBRATE}" ABSOLUTE)
  endif()
  foreach(keyword TARGET WEIGHTS DIM TYPICAL STATE PRECISION CALIBRATE TOLERANCE)
    string(TOLOWER --${keyword} flag)
    foreach(value IN LISTS arg_${keyword})
      list(APPEND flags ${flag} "${value}")
    endforeach()
  endforeach()

  # The files that a program needs when it runs.
  set(shipped)
  if(arg_WEIGHTS STREQUAL "external")
    set(shipped "${stem}.weights")
    list(APPEND others ${shipped})
  endif()
  if(WIN32)
    list(APPEND flags --os windows)
    set(library "${stem}.lib")
    set(links "${library}")
    if(arg_SHARED)
      set(library "${stem}.dll")
      set(links "${stem}.dll.lib")
      list(APPEND others ${links})
    endif()
  elseif(arg_SHARED)
    set(library "${folder}/lib${arg_NAME}.so")
    set(links "${library}")
  else()
    set(library "${folder}/lib${arg_NAME}.a")
    set(links "${library}" m pthread dl)
  endif()
  if(arg_SHARED)
    list(APPEND flags --emit shared)
    list(APPEND shipped "${library}")
  endif()

  add_custom_command(OUTPUT "${library}" ${others}
    COMMAND Lapidary::lapidary compile "${model}" -o "${folder}" --depfile "${stem}.d" ${flags}
            ${arg_OPTIONS}
    DEPENDS "${model}" Lapidary::lapidary
    DEPFILE "${stem}.d"
    COMMENT "Compiling ONNX model ${target}"
    VERBATIM)
  # With a source, an interface library is a step of the build, which its users wait for.
  add_library(${target} INTERFACE "${stem}.h")
  target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${folder}>")
  target_link_libraries(${target} INTERFACE ${links})
  set_target_properties(${target} PROPERTIES
    LAPIDARY_DIRECTORY "${folder}" LAPIDARY_RUNTIME_FILES "${shipped}")
endfunction()

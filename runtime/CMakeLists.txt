# The runtime ships inside users' libraries, so it is built for their machines, with none of the
# flags that the compiler itself is built with. The target LapidaryRuntime makes two archives for
# each platform, such as aarch64-linux, which compiler/package embeds:
#
#   PLATFORM-runtime.a   an object for each source, of which a library gets those that it needs
#   PLATFORM-system.a    what a toolchain would add in linking a shared library
#
# No platform needs a sysroot: os/include and os/SYSTEM/include declare the little that the runtime
# uses of the C library. Tests compare those declarations, and the stubs below, with glibc.

foreach(tool clang ld.lld llvm-ar llvm-dlltool llvm-nm llvm-objcopy)
  string(REGEX REPLACE "^(llvm-|ld\\.)" "" name ${tool})
  string(TOUPPER ${name} name)
  find_program(LAPIDARY_${name} ${tool} HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
endforeach()

set(flags
  -std=c11 -Os -fsigned-char -fno-stack-protector -fno-ident -fno-addrsig -nostdlibinc
  -Wall -Wextra -Wpedantic -Werror -I${PROJECT_SOURCE_DIR})
set(linux_flags -fPIC -fvisibility=hidden)
set(windows_flags -fno-auto-import -fdeclspec -fno-emulated-tls -mno-incremental-linker-compatible)
set(x86_64_flags -march=x86-64)
set(x86_64_folders arch/x86 cuda)
# Outline atomics are calls into libgcc.
set(aarch64_flags -march=armv8-a -mno-outline-atomics -mfix-cortex-a53-835769)
set(aarch64_folders arch/arm)

# Models with the same runtime share one copy of it in a program. The digest keeps apart the
# runtimes of two builds that have the same version number.
file(GLOB_RECURSE all_sources CONFIGURE_DEPENDS *.c *.def *.h *.map)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${all_sources})
foreach(file IN LISTS all_sources)
  file(SHA256 ${file} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest ${digests})
string(SUBSTRING ${digest} 0 8 digest)
string(MAKE_C_IDENTIFIER lapidary_runtime_${PROJECT_VERSION}_${digest}_ prefix)

# Sets `arch`, `os`, `platform` and `cc`, which the functions below read.
macro(select_platform new_arch new_os)
  set(arch ${new_arch})
  set(os ${new_os})
  set(platform ${arch}-${os})
  set(cc ${LAPIDARY_CLANG} --no-default-config --target=${platform}-gnu)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${platform})
  list(APPEND files ${platform}-runtime.a ${platform}-system.a)
endmacro()

# Compiles the sources, and sets `objects`.
function(compile_runtime)
  set(headers -isystem ${CMAKE_CURRENT_SOURCE_DIR}/os/${os}/include
              -isystem ${CMAKE_CURRENT_SOURCE_DIR}/os/include)
  set(objects)
  foreach(source IN LISTS ARGN)
    string(REPLACE / - object ${source})
    string(REGEX REPLACE "(.*)c$" "${platform}/lapidary-\\1o" object ${object})
    # Only these have floating-point numbers or registers, and they keep to the default state.
    set(registers -mgeneral-regs-only)
    if(source MATCHES "^(cuda|ops)/|float_state")
      set(registers)
    endif()
    add_custom_command(OUTPUT ${object}
      COMMAND ${cc} ${flags} ${${arch}_flags} ${${os}_flags} ${headers} ${registers}
              -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
      DEPENDS ${source}
      DEPFILE ${object}.d)
    list(APPEND objects ${object})
  endforeach()
  set(objects ${objects} PARENT_SCOPE)
endfunction()

# The options are those of PrefixSymbols.cmake.
function(add_runtime)
  set(patterns api core cpu ops os os/${os} ${${arch}_folders})
  list(TRANSFORM patterns APPEND /*.c)
  file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c ${patterns})
  list(REMOVE_ITEM sources os/windows/dll.c)
  compile_runtime(${sources})
  set(archive ${platform}-runtime.a)
  add_custom_command(OUTPUT ${archive}
    COMMAND ${CMAKE_COMMAND} -E rm -f ${archive}
    COMMAND ${LAPIDARY_AR} qcsD --format=gnu ${archive} ${objects}
    COMMAND ${CMAKE_COMMAND} -DARCHIVE=${archive} -DPREFIX=${prefix} -DNM=${LAPIDARY_NM}
            -DOBJCOPY=${LAPIDARY_OBJCOPY} ${ARGN} -P ${CMAKE_CURRENT_SOURCE_DIR}/PrefixSymbols.cmake
    DEPENDS ${objects} PrefixSymbols.cmake)
endfunction()

function(add_system)
  add_custom_command(OUTPUT ${platform}-system.a
    COMMAND ${CMAKE_COMMAND} -E rm -f ${platform}-system.a
    COMMAND ${LAPIDARY_AR} qcSD --format=gnu ${platform}-system.a ${ARGN}
    DEPENDS ${ARGN})
endfunction()

# Sets `functions` to the names that the pattern's one group matches in the files.
function(list_functions pattern)
  set(functions)
  foreach(file IN LISTS ARGN)
    file(STRINGS ${file} lines REGEX "${pattern}")
    foreach(line IN LISTS lines)
      string(REGEX MATCH "${pattern}" line "${line}")
      list(APPEND functions ${CMAKE_MATCH_1})
    endforeach()
  endforeach()
  set(functions ${functions} PARENT_SCOPE)
endfunction()
set(versioned "^  ([a-z_0-9]+)")

# A stub of one of glibc's LIBRARIES defines, as an empty function, each symbol of its version script.
# With VERSION, all have that one version instead.
function(add_glibc_stubs)
  cmake_parse_arguments(arg "" VERSION LIBRARIES ${ARGN})
  set(stubs)
  foreach(library IN LISTS arg_LIBRARIES)
    set(script ${CMAKE_CURRENT_SOURCE_DIR}/os/linux/stubs/${library}.map)
    set(stub ${CMAKE_CURRENT_BINARY_DIR}/${platform}/${library})
    list_functions(${versioned} ${script})
    list(JOIN functions "(void) {}\nvoid " functions)
    file(CONFIGURE OUTPUT ${stub}.c CONTENT "void ${functions}(void) {}\n")
    if(arg_VERSION)
      set(script ${stub}.map)
      file(CONFIGURE OUTPUT ${script} CONTENT "${arg_VERSION} { *; };\n")
    endif()
    add_custom_command(OUTPUT ${stub}
      COMMAND ${cc} -fPIC -fno-builtin -fno-ident -w -c ${stub}.c -o ${stub}.o
      COMMAND ${LAPIDARY_LLD} --shared --strip-all --soname=${library} --version-script=${script}
              ${stub}.o -o ${stub}
      DEPENDS ${script} ${stub}.c)
    list(APPEND stubs ${stub})
  endforeach()
  add_system(${stubs})
endfunction()

function(add_import_library name)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${platform}/${name})
  list(JOIN ARGN "\n" functions)
  file(CONFIGURE OUTPUT ${stem}.def CONTENT "LIBRARY ${name}.dll\nEXPORTS\n${functions}\n")
  add_custom_command(OUTPUT ${stem}.lib
    COMMAND ${LAPIDARY_DLLTOOL} -m i386:x86-64 -d ${stem}.def -l ${stem}.lib
    DEPENDS ${stem}.def)
endfunction()

set(files)
set(glibc libpthread.so.0 libdl.so.2 libc.so.6)

# Weak symbols let two libraries both be linked whole.
select_platform(x86_64 linux)
add_runtime(-DWEAKEN=ON)
add_glibc_stubs(LIBRARIES ${glibc} ld-linux-x86-64.so.2)

# Thread-local variables are found by descriptors here, so the loader's function is not needed.
select_platform(aarch64 linux)
add_runtime(-DWEAKEN=ON)
add_glibc_stubs(LIBRARIES ${glibc} VERSION GLIBC_2.17)

select_platform(x86_64 windows)
add_runtime()
list_functions("^CALL\\([^,]+, ([A-Za-z]+)" os/windows/kernel32.def)
add_import_library(kernel32 ${functions})
list_functions("^[a-z_ *]+[ *]([a-z_]+)\\("
  os/include/stdlib.h os/include/string.h os/windows/include/malloc.h)
add_import_library(ucrtbase ${functions})
compile_runtime(os/windows/dll.c)
add_system(${objects} ${platform}/kernel32.lib ${platform}/ucrtbase.lib)

add_custom_target(LapidaryRuntime DEPENDS ${files})
list(TRANSFORM files PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
set_target_properties(LapidaryRuntime PROPERTIES FILES "${files}" SYMBOL_PREFIX ${prefix})

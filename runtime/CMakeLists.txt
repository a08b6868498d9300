# The runtime ships inside users' libraries, so it is built for their machines, with none of the
# flags that the compiler itself is built with. The target LapidaryRuntime makes two archives for
# each system, which compiler/package embeds:
#
#   OS-runtime.a   an object for each source, of which a library gets those that it needs
#   OS-system.a    what a toolchain would add in linking a shared library

foreach(tool clang ld.lld llvm-ar llvm-dlltool llvm-nm llvm-objcopy)
  string(REGEX REPLACE "^(llvm-|ld\\.)" "" name ${tool})
  string(TOUPPER ${name} name)
  find_program(LAPIDARY_${name} ${tool} HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
endforeach()

set(flags
  -std=c11 -Os -march=x86-64 -fno-stack-protector -fno-ident -fno-addrsig
  -Wall -Wextra -Wpedantic -Werror -I${PROJECT_SOURCE_DIR})
set(linux_flags -fPIC -fvisibility=hidden -U_FORTIFY_SOURCE)
set(windows_flags
  --no-default-config --target=x86_64-windows-gnu -fno-auto-import -fdeclspec -fno-emulated-tls
  -mno-incremental-linker-compatible -nostdlibinc -isystem ${CMAKE_CURRENT_SOURCE_DIR}/os/windows/include)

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

# Compiles the sources for `os`, and sets `objects`.
function(compile_runtime os)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${os})
  set(objects)
  foreach(source IN LISTS ARGN)
    string(REPLACE / - object ${source})
    string(REGEX REPLACE "(.*)c$" "${os}/lapidary-\\1o" object ${object})
    # Only these have floating-point numbers, which they use in the default state.
    set(registers -mgeneral-regs-only)
    if(source MATCHES "^(cuda|ops)/")
      set(registers)
    endif()
    add_custom_command(OUTPUT ${object}
      COMMAND ${LAPIDARY_CLANG} ${flags} ${${os}_flags} ${registers} -MD -MF ${object}.d
              -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
      DEPENDS ${source}
      DEPFILE ${object}.d)
    list(APPEND objects ${object})
  endforeach()
  set(objects ${objects} PARENT_SCOPE)
endfunction()

# The options are those of PrefixSymbols.cmake.
function(add_runtime os)
  file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
    *.c api/*.c arch/x86/*.c core/*.c cpu/*.c cuda/*.c ops/*.c os/*.c os/${os}/*.c)
  list(REMOVE_ITEM sources os/windows/dll.c)
  compile_runtime(${os} ${sources})
  set(archive ${os}-runtime.a)
  add_custom_command(OUTPUT ${archive}
    COMMAND ${CMAKE_COMMAND} -E rm -f ${archive}
    COMMAND ${LAPIDARY_AR} qcsD --format=gnu ${archive} ${objects}
    COMMAND ${CMAKE_COMMAND} -DARCHIVE=${archive} -DPREFIX=${prefix} -DNM=${LAPIDARY_NM}
            -DOBJCOPY=${LAPIDARY_OBJCOPY} ${ARGN} -P ${CMAKE_CURRENT_SOURCE_DIR}/PrefixSymbols.cmake
    DEPENDS ${objects} PrefixSymbols.cmake)
endfunction()

function(add_system os)
  add_custom_command(OUTPUT ${os}-system.a
    COMMAND ${CMAKE_COMMAND} -E rm -f ${os}-system.a
    COMMAND ${LAPIDARY_AR} qcSD --format=gnu ${os}-system.a ${ARGN}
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

# Weak symbols let two libraries both be linked whole.
add_runtime(linux -DWEAKEN=ON)
add_runtime(windows)

# A stub of glibc defines, as an empty function, each symbol of its version script.
set(stubs)
set(versioned "^  ([a-z_0-9]+)")
foreach(library libm.so.6 libpthread.so.0 libdl.so.2 libc.so.6 ld-linux-x86-64.so.2)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/os/linux/stubs/${library}.map)
  set(stub linux/${library})
  list_functions(${versioned} ${script})
  list(JOIN functions "(void) {}\nvoid " functions)
  file(CONFIGURE OUTPUT ${stub}.c CONTENT "void ${functions}(void) {}\n")
  add_custom_command(OUTPUT ${stub}
    COMMAND ${LAPIDARY_CLANG} -fPIC -fno-builtin -fno-ident -w -c ${stub}.c -o ${stub}.o
    COMMAND ${LAPIDARY_LLD} --shared --strip-all --soname=${library} --version-script=${script}
            ${stub}.o -o ${stub}
    DEPENDS ${script} ${CMAKE_CURRENT_BINARY_DIR}/${stub}.c)
  list(APPEND stubs ${stub})
endforeach()
add_system(linux ${stubs})

function(add_import_library name)
  list(JOIN ARGN "\n" functions)
  file(CONFIGURE OUTPUT windows/${name}.def CONTENT "LIBRARY ${name}.dll\nEXPORTS\n${functions}\n")
  add_custom_command(OUTPUT windows/${name}.lib
    COMMAND ${LAPIDARY_DLLTOOL} -m i386:x86-64 -d windows/${name}.def -l windows/${name}.lib
    DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/windows/${name}.def)
endfunction()

list_functions("^CALL\\([^,]+, ([A-Za-z]+)" os/windows/kernel32.def)
add_import_library(kernel32 ${functions})
list_functions(${versioned} os/linux/stubs/libm.so.6.map)
set(math ${functions})
list_functions("^[a-z_ *]+[ *]([a-z_]+)\\(" os/windows/include/stdlib.h os/windows/include/string.h)
add_import_library(ucrtbase ${math} ${functions})
compile_runtime(windows os/windows/dll.c)
add_system(windows ${objects} windows/kernel32.lib windows/ucrtbase.lib)

set(files linux-runtime.a linux-system.a windows-runtime.a windows-system.a)
add_custom_target(LapidaryRuntime DEPENDS ${files})
list(TRANSFORM files PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
set_target_properties(LapidaryRuntime PROPERTIES FILES "${files}" SYMBOL_PREFIX ${prefix})

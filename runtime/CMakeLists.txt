# The runtime ships inside users' libraries, so it is built for their machines, with none of the
# flags that the compiler itself is built with. The target LapidaryRuntime makes the files that
# compiler/package embeds:
#
#   api.o      the public functions
#   runtime.o  all the rest, with one global symbol: LAPIDARY_RUNTIME_SYMBOL
#   stubs/     stand-ins for glibc, for linking a shared library where there is no toolchain

find_program(LAPIDARY_CLANG clang HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_program(LAPIDARY_LLD ld.lld HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_program(LAPIDARY_OBJCOPY llvm-objcopy HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

set(sources
  buffer.c cpu.c dispatch.c error.c inputs.c model.c options.c os_linux.c outputs.c pool.c run.c
  session.c tensor.c)

# Models with the same runtime share one copy of it in a program. The digest keeps apart the
# runtimes of two builds that have the same version number.
set(digests)
foreach(file IN LISTS sources ITEMS descriptor.h dispatch.h dtypes.def program.h)
  file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/${file} digest)
  string(APPEND digests ${digest})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
string(SHA256 digest ${digests})
string(SUBSTRING ${digest} 0 8 digest)
string(MAKE_C_IDENTIFIER lapidary_runtime_${PROJECT_VERSION}_${digest} symbol)

set(flags
  -std=c11 -Os -march=x86-64 -mgeneral-regs-only -fPIC -fvisibility=hidden -fno-stack-protector
  -fno-ident -fno-addrsig -U_FORTIFY_SOURCE -Wall -Wextra -Wpedantic -Werror
  -I${PROJECT_SOURCE_DIR} -DLAPIDARY_RUNTIME_SYMBOL=${symbol})

foreach(source IN LISTS sources ITEMS api.c)
  cmake_path(REPLACE_EXTENSION source .o OUTPUT_VARIABLE object)
  add_custom_command(OUTPUT ${object}
    COMMAND ${LAPIDARY_CLANG} ${flags} -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source}
            -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d)
endforeach()

list(TRANSFORM sources REPLACE "\\.c$" .o OUTPUT_VARIABLE objects)
add_custom_command(OUTPUT runtime.o
  COMMAND ${LAPIDARY_LLD} --relocatable ${objects} -o runtime.o
  COMMAND ${LAPIDARY_OBJCOPY} --keep-global-symbol=${symbol} --discard-locals runtime.o
  DEPENDS ${objects})

# A stub defines, as an empty function, each symbol of its version script.
set(files api.o runtime.o)
foreach(library libc.so.6 libm.so.6 libpthread.so.0 ld-linux-x86-64.so.2)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/stubs/${library}.map)
  set(stub stubs/${library})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(READ ${script} text)
  string(REGEX MATCHALL "\n  [a-z_0-9]+" functions "${text}")
  list(TRANSFORM functions REPLACE "\n  (.+)" "void \\1(void) {}")
  list(JOIN functions "\n" functions)
  file(CONFIGURE OUTPUT ${stub}.c CONTENT "${functions}\n")
  add_custom_command(OUTPUT ${stub}
    COMMAND ${LAPIDARY_CLANG} -fPIC -fno-builtin -fno-ident -w -c ${stub}.c -o ${stub}.o
    COMMAND ${LAPIDARY_LLD} --shared --strip-all --soname=${library} --version-script=${script}
            ${stub}.o -o ${stub}
    DEPENDS ${script} ${CMAKE_CURRENT_BINARY_DIR}/${stub}.c)
  list(APPEND files ${stub})
endforeach()

add_custom_target(LapidaryRuntime DEPENDS ${files})
list(TRANSFORM files PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
set_target_properties(LapidaryRuntime PROPERTIES FILES "${files}" SYMBOL ${symbol})

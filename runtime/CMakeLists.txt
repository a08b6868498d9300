# The runtime ships inside users' libraries, so it is built for their machines, with none of the
# flags that the compiler itself is built with. The target LapidaryRuntime makes the files that
# compiler/package embeds:
#
#   api.o           the public functions
#   x86.o, cuda.o   all the rest for one target, with one global symbol: its table of entry points
#   stubs/          stand-ins for glibc, for linking a shared library where there is no toolchain

find_program(LAPIDARY_CLANG clang HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_program(LAPIDARY_LLD ld.lld HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_program(LAPIDARY_OBJCOPY llvm-objcopy HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

set(flags
  -std=c11 -Os -march=x86-64 -fPIC -fvisibility=hidden -fno-stack-protector -fno-ident -fno-addrsig
  -U_FORTIFY_SOURCE -Wall -Wextra -Wpedantic -Werror -I${PROJECT_SOURCE_DIR})

function(compile_runtime_source source object)
  cmake_path(GET object PARENT_PATH folder)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  # Only cuda/ has floating-point numbers, which it uses in the default state.
  if(NOT source MATCHES "^cuda/")
    list(APPEND flags -mgeneral-regs-only)
  endif()
  add_custom_command(OUTPUT ${object}
    COMMAND ${LAPIDARY_CLANG} ${flags} ${ARGN} -MD -MF ${object}.d
            -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d)
endfunction()

# Makes <target>.o of the shared sources and the given ones, and sets <target>_symbol.
function(add_runtime target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FLAGS")
  set(sources
    buffer.c dispatch.c error.c float_state.c inputs.c model.c options.c os_linux_memory.c outputs.c
    run.c session.c tensor.c ${arg_SOURCES})

  # Models with the same runtime share one copy of it in a program. The digest keeps apart the
  # runtimes of two builds that have the same version number.
  set(digests)
  foreach(file IN LISTS sources ITEMS cuda/program.h descriptor.h dispatch.h dtypes.def program.h)
    file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/${file} digest)
    string(APPEND digests ${digest})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  string(SHA256 digest ${digests})
  string(SUBSTRING ${digest} 0 8 digest)
  string(MAKE_C_IDENTIFIER lapidary_runtime_${target}_${PROJECT_VERSION}_${digest} symbol)
  set(${target}_symbol ${symbol} PARENT_SCOPE)

  set(objects)
  foreach(source IN LISTS sources)
    set(object objects/${target}/${source}.o)
    compile_runtime_source(${source} ${object} -DLAPIDARY_RUNTIME_SYMBOL=${symbol} ${arg_FLAGS})
    list(APPEND objects ${object})
  endforeach()
  add_custom_command(OUTPUT ${target}.o
    COMMAND ${LAPIDARY_LLD} --relocatable ${objects} -o ${target}.o
    COMMAND ${LAPIDARY_OBJCOPY} --keep-global-symbol=${symbol} --discard-locals ${target}.o
    DEPENDS ${objects})
endfunction()

compile_runtime_source(api.c api.o)
add_runtime(x86 SOURCES os_linux_threads.c x86/backend.c x86/cpu.c x86/pool.c)
add_runtime(cuda
  SOURCES
    cuda/backend.c cuda/cublas.c cuda/driver.c cuda/entries.c cuda/execute.c cuda/gpu.c
    cuda/graphs.c cuda/memory.c cuda/problem.c cuda/products.c cuda/queue.c cuda/resident.c
    cuda/timeline.c os_linux_libraries.c
  FLAGS -DLAPIDARY_CUDA)

# A stub defines, as an empty function, each symbol of its version script.
set(files api.o x86.o cuda.o)
foreach(library libc.so.6 libm.so.6 libpthread.so.0 libdl.so.2 ld-linux-x86-64.so.2)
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
set_target_properties(LapidaryRuntime PROPERTIES
  FILES "${files}" X86_SYMBOL ${x86_symbol} CUDA_SYMBOL ${cuda_symbol})

lapidary_library(LapidaryPackage
  SOURCES
    Descriptor.cpp
    Dtype.cpp
    Linker.cpp
    ModelHeader.cpp
    Package.cpp
    Ports.cpp
    RuntimeFiles.cpp
    ScratchDirectory.cpp
    WeightsObject.cpp
  LINKS LapidaryX86 lldCommon lldELF
  DEPENDS LapidaryRuntime)

get_target_property(runtime_files LapidaryRuntime FILES)
get_target_property(x86_symbol LapidaryRuntime X86_SYMBOL)
get_target_property(cuda_symbol LapidaryRuntime CUDA_SYMBOL)
set(embed_options
  --embed-dir=${PROJECT_SOURCE_DIR}/runtime --embed-dir=${PROJECT_BINARY_DIR}/runtime
  -Wno-c23-extensions)
set_source_files_properties(RuntimeFiles.cpp PROPERTIES
  COMPILE_DEFINITIONS "LAPIDARY_X86_SYMBOL=\"${x86_symbol}\";LAPIDARY_CUDA_SYMBOL=\"${cuda_symbol}\""
  COMPILE_OPTIONS "${embed_options}"
  OBJECT_DEPENDS "${runtime_files}")

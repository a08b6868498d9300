lapidary_library(LapidaryPackage
  SOURCES
    Depfile.cpp
    Descriptor.cpp
    Linker.cpp
    Needs.cpp
    Package.cpp
    Ports.cpp
    RuntimeFiles.cpp
    Weights.cpp
    bindings/Bindings.cpp
    bindings/ModelHeader.cpp
    bindings/Names.cpp
    bindings/RustModule.cpp
    bindings/TakenNames.cpp
  LINKS LapidaryCompile lldCOFF lldCommon lldELF
  DEPENDS LapidaryRuntime)

get_target_property(runtime_files LapidaryRuntime FILES)
set(embed_options
  --embed-dir=${PROJECT_SOURCE_DIR}/runtime --embed-dir=${PROJECT_BINARY_DIR}/runtime
  -Wno-c23-extensions)
set_source_files_properties(RuntimeFiles.cpp PROPERTIES
  COMPILE_DEFINITIONS "LAPIDARY_RUNTIME_PREFIX=\"${runtime_prefix}\""
  COMPILE_OPTIONS "${embed_options}"
  OBJECT_DEPENDS "${runtime_files}")
set_source_files_properties(bindings/Bindings.cpp bindings/RustModule.cpp PROPERTIES
  COMPILE_OPTIONS -Wno-c23-extensions)

# What `cmake --install` puts under a prefix. The compiler takes along every library that it
# loads but glibc, so the prefix may move, and outlives the environment that built it.

include(CMakePackageConfigHelpers)

# Unset, it has `cmake --install` warn of a library whose path is not normalized.
if(POLICY CMP0207)
  cmake_policy(SET CMP0207 NEW)
endif()

# As DT_RPATH, the path also serves the libraries' own libraries, and beats LD_LIBRARY_PATH.
set_target_properties(lapidary PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/lapidary")
target_link_options(lapidary PRIVATE LINKER:--disable-new-dtags)
install(TARGETS lapidary RUNTIME_DEPENDENCY_SET libraries DESTINATION bin)
install(RUNTIME_DEPENDENCY_SET libraries
  DESTINATION lib/lapidary
  PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|dl|m|pthread|rt))\\.so")

# The build has the CMake package too, at the same place beside bin/.
set(package ${PROJECT_BINARY_DIR}/lib/cmake/Lapidary)
configure_file(cmake/LapidaryConfig.cmake ${package}/LapidaryConfig.cmake COPYONLY)
write_basic_package_version_file(${package}/LapidaryConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

# The packages take this component, with the compiler of Release.cmake.
install(DIRECTORY ${package} DESTINATION lib/cmake COMPONENT common)
install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/lapidary COMPONENT common)
install(DIRECTORY docs DESTINATION share/doc/lapidary COMPONENT common)

# What `cmake --install` puts under a prefix. The compiler takes along every library that it
# loads but glibc, so the prefix may move, and outlives the environment that built it.

include(CMakePackageConfigHelpers)

# As DT_RPATH, the path also serves the libraries' own libraries, and beats LD_LIBRARY_PATH.
set_target_properties(lapidary PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/lapidary")
target_link_options(lapidary PRIVATE LINKER:--disable-new-dtags)
install(TARGETS lapidary RUNTIME_DEPENDENCY_SET libraries DESTINATION bin)
install(RUNTIME_DEPENDENCY_SET libraries
  DESTINATION lib/lapidary
  PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|dl|m|pthread|rt))\\.so")

write_basic_package_version_file(LapidaryConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/LapidaryConfig.cmake ${PROJECT_BINARY_DIR}/LapidaryConfigVersion.cmake
  DESTINATION lib/cmake/Lapidary)
install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/lapidary)
install(DIRECTORY docs DESTINATION share/doc/lapidary)

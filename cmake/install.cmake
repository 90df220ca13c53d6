# Install rules, and the CPack archive of the same files.
include(CMakePackageConfigHelpers)
set(package_dir share/cmake/tilegemm)
write_basic_package_version_file(tilegemm-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(DIRECTORY include/tilegemm DESTINATION include)
install(TARGETS tilegemm EXPORT tilegemm-targets)
install(EXPORT tilegemm-targets NAMESPACE tilegemm:: DESTINATION ${package_dir})
install(FILES cmake/tilegemm-config.cmake cmake/tilegemm-standard.cmake cmake/tilegemm-compiled.cmake
              ${PROJECT_BINARY_DIR}/tilegemm-config-version.cmake DESTINATION ${package_dir})
install(FILES LICENSE README.md CHANGELOG.md DESTINATION share/doc/tilegemm)
install(DIRECTORY docs DESTINATION share/doc/tilegemm)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME tilegemm-${PROJECT_VERSION})
  include(CPack)
endif()

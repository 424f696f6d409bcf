# What `cmake --install` adds to the libraries: the program, the headers, and the files for find_package(satura).
include(CMakePackageConfigHelpers)

install(TARGETS satura_cli)

include(headers.cmake)
foreach(header IN LISTS satura_public_headers satura_supporting_headers)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${PROJECT_SOURCE_DIR}/${header} DESTINATION ${satura_headers}/${folder})
endforeach()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/satura)
install(EXPORT satura NAMESPACE satura:: FILE satura-targets.cmake DESTINATION ${package_folder})
# A program written against one release builds with every later one.
write_basic_package_version_file(satura-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES satura-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/satura-config-version.cmake DESTINATION ${package_folder})

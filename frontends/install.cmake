# What `cmake --install` adds to the libraries: the program, the headers, and the files for find_package(satura).
include(CMakePackageConfigHelpers)

install(TARGETS satura_cli)

foreach(folder engine rules extract frontends)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/${folder} DESTINATION ${satura_headers} FILES_MATCHING PATTERN *.hpp
          REGEX "/(frontends/(cli|python|viewer)|formats/(json_graph|onnx)|rules/library)$" EXCLUDE)
endforeach()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/satura)
install(EXPORT satura NAMESPACE satura:: FILE satura-targets.cmake DESTINATION ${package_folder})
# A program written against one release builds with every later one.
write_basic_package_version_file(satura-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES satura-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/satura-config-version.cmake DESTINATION ${package_folder})

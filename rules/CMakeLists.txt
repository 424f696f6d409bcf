# The library's text goes into the program as raw string literals.
file(GLOB_RECURSE library_files CONFIGURE_DEPENDS library/*.rules)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library_files})
set(library "")
foreach(path ${library_files})
  file(READ ${path} text)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/library OUTPUT_VARIABLE name)
  string(APPEND library "{\"${name}\", R\"rules(${text})rules\"},\n")
endforeach()
file(CONFIGURE OUTPUT library.inc CONTENT "@library@" @ONLY)

satura_library(satura_rules *.cpp)
target_include_directories(satura_rules PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(satura_rules PUBLIC satura_facts PRIVATE Threads::Threads)

# CBC is loaded when it is first needed, by the name that the linker would have recorded.
pkg_check_modules(CBC REQUIRED cbc)
find_library(CBC_SOLVER_LIBRARY CbcSolver HINTS ${CBC_LIBRARY_DIRS} REQUIRED)
file(REAL_PATH ${CBC_SOLVER_LIBRARY} cbc_file)
string(REGEX MATCH "libCbcSolver\\.so(\\.[0-9]+)?" cbc_name ${cbc_file})

satura_library(satura_extract *.cpp)
target_include_directories(satura_extract SYSTEM PRIVATE ${CBC_INCLUDE_DIRS})
target_compile_definitions(satura_extract PRIVATE SATURA_CBC_LIBRARY="${cbc_name}")
target_link_libraries(satura_extract PUBLIC satura_facts satura_exec PRIVATE ${CMAKE_DL_LIBS})

pkg_check_modules(CBC REQUIRED IMPORTED_TARGET cbc)

satura_library(satura_extract *.cpp)
target_link_libraries(satura_extract PUBLIC satura_facts satura_exec PRIVATE PkgConfig::CBC)

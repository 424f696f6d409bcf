satura_library(satura_ir *.cpp)

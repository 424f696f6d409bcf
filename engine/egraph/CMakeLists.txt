satura_library(satura_egraph *.cpp)

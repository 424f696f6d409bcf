satura_library(satura_facts *.cpp)
target_link_libraries(satura_facts PUBLIC satura_egraph satura_ir)

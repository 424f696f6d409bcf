satura_library(satura_rules *.cpp)
target_link_libraries(satura_rules PUBLIC satura_facts PRIVATE Threads::Threads)

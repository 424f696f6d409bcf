find_package(hwy REQUIRED)

satura_library(satura_exec *.cpp)
target_link_libraries(satura_exec PUBLIC satura_ir PRIVATE hwy::hwy Threads::Threads)

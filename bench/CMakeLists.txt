find_package(benchmark REQUIRED)

# Each NAME.cpp is the Google Benchmark program bench_NAME.
file(GLOB programs CONFIGURE_DEPENDS *.cpp)
foreach(source ${programs})
  cmake_path(GET source STEM name)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE satura benchmark::benchmark_main fmt::fmt)
endforeach()

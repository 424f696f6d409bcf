find_package(hwy REQUIRED)

satura_library(satura_exec *.cpp)
target_link_libraries(satura_exec PUBLIC satura_ir PRIVATE hwy::hwy Threads::Threads)
# The kernels keep vectors in arrays, which rules out the targets whose vectors have no fixed size.
target_compile_definitions(satura_exec PRIVATE
                           "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
# Each of these includes itself once for each target.
file(GLOB simd_sources CONFIGURE_DEPENDS simd/*.cpp)
set_source_files_properties(${simd_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(SATURA_QUICK_BUILD)
  set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS -O0)
endif()

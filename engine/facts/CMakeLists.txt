satura_library(satura_facts *.cpp)
target_link_libraries(satura_facts PUBLIC satura_egraph satura_ir)

# Its loop over all of a model's weights is over twice as fast in vectors, which -O2 does not dare.
set_source_files_properties(range.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)

satura_library(satura_ir *.cpp)
# For standard_operator_table.
target_link_libraries(satura_ir INTERFACE satura_rules)

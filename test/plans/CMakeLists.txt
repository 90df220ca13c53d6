add_library(plan_features OBJECT features.cpp)
target_link_libraries(plan_features PUBLIC support)

add_executable(pin pin.cpp)
target_link_libraries(pin PRIVATE plan_features host_support)
add_custom_command(OUTPUT pinned.cpp COMMAND pin pinned.cpp DEPENDS pin)

add_executable(plan_tests plans_test.cpp pinned.cpp)
set_source_files_properties(pin.cpp plans_test.cpp pinned.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(plan_tests PRIVATE plan_features test_main host_support)
add_test(NAME plans COMMAND plan_tests)

# Grouped calls on values worked out by hand, in the simulator and on the GPU.
add_executable(grouped_host_tests schedule_test.cpp hazards_test.cpp)
target_link_libraries(grouped_host_tests PRIVATE test_main host_support sanitized)
compile_quickly(grouped_host_tests)
add_test(NAME grouped_simulator COMMAND grouped_host_tests)

as_cuda(hazards_on_gpu hazards_test.cpp)
add_executable(grouped_gpu_tests ${hazards_on_gpu})
target_link_libraries(grouped_gpu_tests PRIVATE test_main gpu_support)
add_optional_gpu_test(grouped_gpu grouped_gpu_tests)

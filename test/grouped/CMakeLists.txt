# The .cpp paths and the hazards run both in the simulator and on the GPU, under the narrow paths' driver.
set(portable portable_paths.cpp hazards_test.cpp)
set_source_files_properties(schedule_test.cpp ${portable} PROPERTIES COMPILE_OPTIONS -O0)

add_executable(grouped_host_tests schedule_test.cpp ${portable})
target_link_libraries(grouped_host_tests PRIVATE narrow_support test_main host_support sanitized)
add_test(NAME grouped_simulator COMMAND grouped_host_tests)

as_cuda(portable_on_gpu ${portable})
add_executable(grouped_gpu_tests ${portable_on_gpu} automatic_paths.cu hopper_paths.cu)
target_link_libraries(grouped_gpu_tests PRIVATE narrow_support test_main gpu_support)
add_optional_gpu_test(grouped_gpu grouped_gpu_tests)

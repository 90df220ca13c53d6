# Fused calls have a registry of paths of their own. The .cpp paths run both in the simulator and on the GPU.
set(portable tiled_paths.cpp streaming_paths.cpp hazards_test.cpp)

add_library(fusion_support OBJECT trial.cpp paths_test.cpp)
target_link_libraries(fusion_support PUBLIC test_main)

add_executable(fusion_host_tests ${portable} hopper_parts_test.cpp windows_test.cpp)
target_link_libraries(fusion_host_tests PRIVATE fusion_support test_main host_support sanitized)
add_test(NAME fusion_simulator COMMAND fusion_host_tests)
set_source_files_properties(paths_test.cpp windows_test.cpp hazards_test.cpp hopper_parts_test.cpp PROPERTIES COMPILE_OPTIONS -O0)

as_cuda(portable_on_gpu ${portable})
add_executable(fusion_gpu_tests ${portable_on_gpu} automatic_paths.cu emulated_paths.cu hopper_paths.cu tune_test.cu)
target_link_libraries(fusion_gpu_tests PRIVATE fusion_support test_main gpu_support)
add_optional_gpu_test(fusion_gpu fusion_gpu_tests)

# The .cpp paths and the hazards run both in the simulator and on the GPU.
set(portable portable_paths.cpp hazards_test.cpp ranges_test.cpp)

add_library(narrow_support OBJECT arena.cpp paths_test.cpp)
target_link_libraries(narrow_support PUBLIC test_main)
set_source_files_properties(paths_test.cpp ${portable} PROPERTIES COMPILE_OPTIONS -O0)

add_executable(narrow_host_tests ${portable})
target_link_libraries(narrow_host_tests PRIVATE narrow_support test_main host_support sanitized)
add_test(NAME narrow_simulator COMMAND narrow_host_tests)

as_cuda(portable_on_gpu ${portable})
add_executable(narrow_gpu_tests ${portable_on_gpu} automatic_paths.cu hopper_byte_paths.cu hopper_weight_paths.cu
                                hopper_ranges_test.cu cublaslt_test.cpp)
target_link_libraries(narrow_gpu_tests PRIVATE narrow_calls narrow_support test_main gpu_support)
add_optional_gpu_test(narrow_gpu narrow_gpu_tests)

foreach(architecture 75 80 89)
  add_executable(narrow_sm${architecture} older_paths.cu)
  set_target_properties(narrow_sm${architecture} PROPERTIES CUDA_ARCHITECTURES ${architecture})
  target_link_libraries(narrow_sm${architecture} PRIVATE narrow_support test_main gpu_support)
  add_optional_gpu_test(narrow_sm${architecture} narrow_sm${architecture})
endforeach()

# Programs written against each release, which are never edited: see docs/stability.md.
add_executable(release_0_1_host 0.1/host.cpp)
target_link_libraries(release_0_1_host PRIVATE strict)
add_test(NAME release_0_1_host COMMAND release_0_1_host)

add_executable(release_0_1 0.1/main.cu 0.1/maths.cu 0.1/blas_dense.cu 0.1/blas_triangular.cu)
target_link_libraries(release_0_1 PRIVATE strict)
target_compile_options(release_0_1 PRIVATE --extended-lambda)
add_optional_gpu_test(release_0_1 release_0_1)

add_executable(release_0_2_host 0.2/host.cpp)
target_link_libraries(release_0_2_host PRIVATE strict)
target_include_directories(release_0_2_host SYSTEM PRIVATE ${dlpack_include})
set_source_files_properties(0.2/host.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_test(NAME release_0_2_host COMMAND release_0_2_host)

add_library(release_0_2_blas OBJECT 0.2/blas.cpp)
target_link_libraries(release_0_2_blas PRIVATE strict tilegemm::compiled)
add_executable(release_0_2 0.2/main.cu 0.2/emulation.cu)
target_link_libraries(release_0_2 PRIVATE strict release_0_2_blas)
add_optional_gpu_test(release_0_2 release_0_2)

if(TARGET nccl)
  add_executable(release_0_2_rank 0.2/rank.cu)
  target_link_libraries(release_0_2_rank PRIVATE strict nccl)
  add_optional_gpu_test(release_0_2_rank release_0_2_rank)
endif()

add_executable(release_0_3 0.3/main.cpp 0.3/interface.c)
target_link_libraries(release_0_3 PRIVATE strict tilegemm::runtime CUDA::cudart_static)
add_gpu_test(release_0_3 release_0_3)

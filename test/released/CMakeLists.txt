# Programs written against each release, which are never edited: see docs/stability.md.
add_executable(release_0_1_host 0.1/host.cpp)
target_link_libraries(release_0_1_host PRIVATE strict)
add_test(NAME release_0_1_host COMMAND release_0_1_host)

add_executable(release_0_1 0.1/main.cu 0.1/maths.cu 0.1/blas_dense.cu 0.1/blas_triangular.cu)
target_link_libraries(release_0_1 PRIVATE strict)
target_compile_options(release_0_1 PRIVATE --extended-lambda)
add_optional_gpu_test(release_0_1 release_0_1)

include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/architecture.cmake)
file(WRITE result ${CMAKE_CUDA_ARCHITECTURES})

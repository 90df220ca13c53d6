# Builds for the GPU that is present, or else for Hopper. CMake's own "native" would leave out wgmma.
if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE found ERROR_QUIET)
  set(architecture 90a)
  if(NOT found MATCHES "^9\\.0" AND found MATCHES "^([0-9]+)\\.([0-9])")
    set(architecture ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architecture}-real CACHE STRING "GPU architectures")
endif()

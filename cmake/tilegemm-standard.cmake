# Makes the users of a target compile as C++20. It runs in the consumer's CMake, whose version decides how.
function(tilegemm_require_cxx20 target)
  target_compile_features(${target} INTERFACE $<BUILD_INTERFACE:cxx_std_20>)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    # These versions do not know nvcc's flag for it.
    target_compile_options(${target} INTERFACE $<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>>)
  else()
    target_compile_features(${target} INTERFACE $<BUILD_INTERFACE:cuda_std_20>)
  endif()
endfunction()

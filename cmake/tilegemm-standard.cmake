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

# C needs only the runtime library's header. C++ needs C++20 and the CUDA toolkit's headers too.
function(tilegemm_serve_cxx target)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(NOT "CXX" IN_LIST languages AND NOT "CUDA" IN_LIST languages)
    return()
  endif()
  tilegemm_require_cxx20(${target})
  find_package(CUDAToolkit QUIET)
  foreach(folder IN LISTS CUDAToolkit_INCLUDE_DIRS)
    # From CUDA 13 on, only nvcc finds libcu++ by itself.
    foreach(path ${folder} ${folder}/cccl)
      if(EXISTS ${path})
        target_include_directories(${target} SYSTEM INTERFACE $<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CXX>:${path}>>)
      endif()
    endforeach()
  endforeach()
endfunction()

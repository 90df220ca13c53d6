# Defines tilegemm::compiled: the blas routines' kernels, built once and in parallel files, for the including project's
# CUDA architectures. Nothing is built unless a target links it.
set(TILEGEMM_COMPILED_TYPES f32 tf32 emulated f64 f64_emulated f16 bf16 f16_f32 bf16_f32
                            cf32 cf32_emulated cf64 cf64_emulated
    CACHE STRING "The types and maths whose kernels tilegemm::compiled holds")

function(tilegemm_add_compiled)
  if(TARGET tilegemm_compiled OR NOT CMAKE_CUDA_COMPILER_LOADED)
    return()
  endif()
  set(row_f32 native float float)
  set(row_tf32 tf32 float float)
  set(row_emulated emulated float float)
  set(row_f64 native double double)
  set(row_f64_emulated emulated double double)
  set(row_f16 native __half __half)
  set(row_bf16 native __nv_bfloat16 __nv_bfloat16)
  set(row_f16_f32 native __half float)
  set(row_bf16_f32 native __nv_bfloat16 float)
  set(row_cf32 native Complex<float> Complex<float>)
  set(row_cf32_emulated emulated Complex<float> Complex<float>)
  set(row_cf64 native Complex<double> Complex<double>)
  set(row_cf64_emulated emulated Complex<double> Complex<double>)

  set(sources)
  macro(tilegemm_add_source header name instances)
    string(MAKE_C_IDENTIFIER ${name} source)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/tilegemm_compiled/${source}.cu)
    file(CONFIGURE OUTPUT ${source}
         CONTENT "#include <tilegemm/blas/compiled_${header}.cuh>\nnamespace tilegemm::detail {\n${instances}\n}\n")
    list(APPEND sources ${source})
  endmacro()

  foreach(type IN LISTS TILEGEMM_COMPILED_TYPES)
    if(NOT DEFINED row_${type})
      message(FATAL_ERROR "TILEGEMM_COMPILED_TYPES has ${type}, which is not one of f32, tf32, emulated, f64, "
                          "f64_emulated, f16, bf16, f16_f32, bf16_f32, cf32, cf32_emulated, cf64 and cf64_emulated")
    endif()
    list(JOIN row_${type} ", " row)
    foreach(a k line)
      foreach(b k line)
        foreach(masked false true)
          tilegemm_add_source(gemm ${type}_${a}_${b}_${masked}
            "template Status compiled_gemm<Math::${row}, Major::${a}, Major::${b}, ${masked}>(const Arguments&);")
        endforeach()
      endforeach()
    endforeach()
    list(GET row_${type} 1 element)
    if(NOT element MATCHES "^__")
      tilegemm_add_source(in_place in_place_${element}
        "template Status compiled_in_place<${element}, Substitution>(const InPlaceArguments&, ProductCall);
template Status compiled_in_place<${element}, Multiplication>(const InPlaceArguments&, ProductCall);
template Status compiled_change_entries(const ErasedView&, EntryChange, const ${element}*, const Options&);")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES sources)

  add_library(tilegemm_compiled STATIC EXCLUDE_FROM_ALL ${sources})
  add_library(tilegemm::compiled ALIAS tilegemm_compiled)
  set_target_properties(tilegemm_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON CUDA_SEPARABLE_COMPILATION OFF)
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    # The project passes its own -gencode flags.
    set_target_properties(tilegemm_compiled PROPERTIES CUDA_ARCHITECTURES OFF)
  endif()
  target_link_libraries(tilegemm_compiled PUBLIC tilegemm::tilegemm)
  target_compile_definitions(tilegemm_compiled INTERFACE TILEGEMM_COMPILED)
  target_include_directories(tilegemm_compiled SYSTEM INTERFACE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
endfunction()

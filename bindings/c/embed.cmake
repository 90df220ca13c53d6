# Writes a source file that holds the text of every header that NVRTC may ask for, and returns its path.
function(tilegemm_embed_headers result)
  set(assembly)
  set(declarations)
  set(rows)
  set(files)
  math(EXPR version "1000 * ${CUDAToolkit_VERSION_MAJOR} + 10 * ${CUDAToolkit_VERSION_MINOR}")
  macro(embed name file)
    string(MAKE_C_IDENTIFIER "text of ${name}" symbol)
    string(APPEND assembly "${symbol}: .incbin \"${file}\"\n.byte 0\n")
    string(APPEND declarations "extern \"C\" __attribute__((visibility(\"hidden\"))) const char ${symbol}[];\n")
    string(APPEND rows "{\"${name}\", ${symbol}},\n")
    list(APPEND files "${file}")
  endmacro()

  set(root ${PROJECT_SOURCE_DIR}/include)
  foreach(folder core arch tile schedule epilogue plan engine method algorithm)
    file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${root} ${root}/tilegemm/${folder}/*)
    foreach(name IN LISTS names)
      embed(${name} ${root}/${name})
    endforeach()
  endforeach()
  foreach(type fp16 bf16 fp8)
    foreach(name cuda_${type}.h cuda_${type}.hpp)
      find_file(path_of_${name} ${name} HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
      embed(${name} ${path_of_${name}})
    endforeach()
  endforeach()
  foreach(name prelude.cuh standard.cuh)
    embed(${name} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/nvrtc/${name})
  endforeach()
  foreach(name bit cfloat cmath concepts cstddef cstdint cstring type_traits utility vector_types.h)
    string(APPEND rows "{\"${name}\", \"#include <standard.cuh>\\n\"},\n")
  endforeach()
  string(APPEND rows "{\"cuda_runtime_api.h\", \"#define CUDART_VERSION ${version}\\n\"},\n")

  set(source ${CMAKE_CURRENT_BINARY_DIR}/headers.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "headers.hpp"
asm(R"text(.pushsection .rodata
@assembly@.popsection)text");
@declarations@
std::span<const tilegemm::detail::Header> tilegemm::detail::embedded_headers() {
  static const Header headers[] = {@rows@};
  return headers;
}
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${files}")
  set(${result} ${source} PARENT_SCOPE)
endfunction()

// Writes the source files that put the kernels of every path in the simulator. They spell a kernel as NVRTC is told it.
#include <algorithm>
#include <fstream>
#include <iostream>

#include "erased.hpp"

int main(int argc, char** argv) try {
  using namespace tilegemm::detail;
  if (argc < 2) throw std::runtime_error("usage: write_kernels SOURCE_FILE...");
  std::vector<std::ofstream> files(argv + 1, argv + argc);
  for (std::ofstream& file : files) {
    file << "#include \"support/simulated_source.hpp\"\n#include \"nvrtc/prelude.cuh\"\n";
    for (int i = 0; i < support::Product::max_links; ++i) file << "namespace " << link_file_name(i) << " = support;\n";
  }
  // Dealt out by family, the files take about as long as each other.
  std::vector<support::PathKernel> kernels = support::kernels_of(support::runners());
  std::ranges::sort(kernels, {}, [](const support::PathKernel& kernel) { return kernel.spec.family; });
  for (size_t i = 0; i < kernels.size(); ++i) {
    const std::string declaration = declaration_of(kernels[i].spec, kernels[i].links);
    files[i % files.size()] << "#include \"" << header_of(kernels[i].spec.family)
                            << "\"\nnamespace tilegemm::detail::kernel_" << i << " {\n"
                            << declaration << "const support::AddKernel<ThisKernel> added(R\"(" << declaration
                            << ")\");\n}\n";
  }
  return std::ranges::all_of(files, [](std::ofstream& file) { return file.flush().good(); }) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

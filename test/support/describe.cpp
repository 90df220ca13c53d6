#include "describe.hpp"

#include <sstream>

namespace support {
namespace {

void describe(std::ostream& out, const std::string& name, const Matrix& m) {
#define TILEGEMM_ROW(name, Type, bytes) #name,
  constexpr const char* elements[] = {TILEGEMM_ELEMENT_TYPES(TILEGEMM_ROW)};
#undef TILEGEMM_ROW
  constexpr const char* structures[] = {"", " lower", " upper"};
  constexpr const char* options[] = {"", " unit", " zero_rest", " mirror_rest"};
  constexpr const char* symmetries[] = {"", " symmetric", " Hermitian"};
  out << name << ": " << elements[static_cast<int>(m.element)] << ' ' << m.rows << 'x' << m.cols
      << (m.row_major() ? " row-major" : " column-major") << structures[static_cast<int>(m.structure)]
      << options[static_cast<int>(m.option)] << symmetries[static_cast<int>(m.symmetry)]
      << (m.conjugated ? " conjugated" : "") << (m.grouped ? " grouped" : "")
      << (m.gathered ? " gathered " + std::to_string(m.picked) : "") << (m.indexes_cols ? " by columns" : "") << " ld "
      << m.ld << " offset " << m.offset << " batches " << m.batches << " stride " << m.stride
      << (m.indirect ? " through pointers\n" : "\n");
}

}  // namespace

std::string describe(const Product& product) {
  constexpr const char* operations[] = {"multiply", "quantize", "solve", "multiply in place"};
  std::ostringstream out;
  out << operations[static_cast<int>(product.operation)] << '\n';
  for (const auto& [name, operand] : {std::pair<std::string, const Operand*>{"A", &product.a},
                                      {"B", &product.b},
                                      {"B's odd columns", &product.odd},
                                      {"C", &product.c}}) {
    if (operand->exists() || operand == &product.c) describe(out, name, *operand);
    if (operand->scales.exists()) describe(out, "  scales", operand->scales);
    if (operand->zeros.exists()) describe(out, "  zero points", operand->zeros);
  }
  for (int i = 0; i < product.link_count; ++i) {
    if (product.links[i].matrix.exists()) describe(out, "link " + std::to_string(i), product.links[i].matrix);
  }
  const tg::Options& options = product.options;
  if (product.cut() != Cut::none) out << product.groups.count << " groups ";
  out << "alpha " << alpha_of(options) << " beta " << beta_of(options) << " max_sms " << options.max_sms
      << " workspace " << (options.workspace.given() ? options.workspace.bytes() : -1)
      << (product.integers ? " integers" : " reals") << " seed " << product.seed;
  return out.str();
}

}  // namespace support

#include "kernel_source.hpp"

namespace tilegemm::detail {

namespace {

using std::string;

// Each gives the initializer of a value. A struct's members are bound by position, so a new one cannot be forgotten.
string spell(std::integral auto number) { return std::to_string(number); }

template <class Enumeration>
  requires std::is_enum_v<Enumeration>
string spell(Enumeration value) {
  return "Enumerator{" + std::to_string(static_cast<int>(value)) + "}";
}

string spell(const string& spelled) { return spelled; }

template <class... Members>
string braced(const Members&... members) {
  return "{" + ((spell(members) + ",") + ...) + "}";
}

string spell(const Format& format) {
  const auto& [element, scale, lines, depth, zeros, interleaves] = format;
  return braced(element, scale, lines, depth, zeros, interleaves);
}

string spell(const Destination& destination) {
  const auto& [format, layout, scatter, computes_scales, is_added, scales_in_sink] = destination;
  return braced(spell(format), layout, scatter, computes_scales, is_added, scales_in_sink);
}

string spell(const ChainFacts& facts) {
  const auto& [links, arithmetic, bytes, outputs, reductions, is_pure, reads, pairs, combines, pairs_again] = facts;
  return braced(links, arithmetic, bytes, outputs, reductions, is_pure, reads, pairs, combines, pairs_again);
}

string spell(const Signature& signature) {
  const auto& [a, b, a_major, b_major, out, cut, masked, interleaved, indexed, assembled, gathers_a, gathers_b, fused,
               transposes, c, epilogue] = signature;
  return braced(spell(a), spell(b), a_major, b_major, out, cut, masked, interleaved, indexed, assembled, gathers_a,
                gathers_b, fused, transposes, spell(c), spell(epilogue));
}

string spell(const TileSpec& tile) {
  const auto& [math, block, threads, vector, stages, teams, narrows, lean] = tile;
  return braced(math, braced(block.m, block.n, block.k), braced(threads.m, threads.n), vector, stages, teams, narrows,
                lean);
}

string spell(const KernelSpec& spec) {
  const auto& [family, signature, tile, word_bytes, variant, yields_to_hopper] = spec;
  return braced(family, spell(signature), spell(tile), word_bytes, variant, yields_to_hopper);
}

string type_of(ElementType type) { return "TypeOf<" + spell(type) + ">"; }

string op_of(const LinkSpec& link) {
  constexpr const char* ops[] = {"Sum", "SumOfSquares", "Max", "AbsMax", "ArgMin", "ArgMax", "LogSumExp"};
  const string op = string("epilogue::") + ops[static_cast<int>(link.op)];
  return link.reduced() == each_batch ? op : "decltype(for_short_indices(" + op + "{}))";
}

// `own` is the type of a functor that was given as text.
string type_of(const LinkSpec& link, const string& own) {
  const ViewSpec& view = link.view;
  const string pointee = type_of(link.pointee);
  const string matrix = type_of(view.element()) + ", " + spell(view.layout) + ", " + spell(view.structure) + ", ";
  string add = "AddEpilogue<" + matrix + spell(view.is_gathered() ? view.indexing & ~by_groups : 0) + ">";
  // clang-format off
  switch (link.kind) {
    case LinkKind::relu:          return "epilogue::Relu";
    case LinkKind::clamp:         return "epilogue::Clamp";
    case LinkKind::gelu:          return "epilogue::Gelu";
    case LinkKind::gelu_tanh:     return "epilogue::GeluTanh";
    case LinkKind::silu:          return "epilogue::Silu";
    case LinkKind::swiglu:        return "epilogue::SwiGlu";
    case LinkKind::geglu:         return "epilogue::GeGlu";
    case LinkKind::row_bias:      return "VectorEpilogue<" + pointee + ", Axis::row, Combination::add>";
    case LinkKind::col_bias:      return "VectorEpilogue<" + pointee + ", Axis::col, Combination::add>";
    case LinkKind::row_scale:     return "VectorEpilogue<" + pointee + ", Axis::row, Combination::multiply>";
    case LinkKind::col_scale:     return "VectorEpilogue<" + pointee + ", Axis::col, Combination::multiply>";
    case LinkKind::scale:         return "ScaleEpilogue<" + pointee + ">";
    case LinkKind::add:           return add;
    case LinkKind::scaled_add:    return "ScaledAddEpilogue<" + add + ", " + pointee + ">";
    case LinkKind::store:         return "StoreLink<View<" + matrix + spell(view.indexing) + ">>";
    case LinkKind::combine_pairs: return "PairLink<" + own + ", true>";
    case LinkKind::map_pairs:     return "PairLink<" + own + ", false>";
    case LinkKind::functor:       return own;
    default:                      return "ReduceLink<" + spell(link.reduced()) + ", " + op_of(link) + ", " + pointee + ">";
  }
  // clang-format on
}

string include(const string& header) { return "#include \"" + header + "\"\n"; }

}  // namespace

string kernel_name(const KernelSpec& spec) {
  const Policy::Block& block = spec.tile.block;
  const string name = string("tilegemm_") + name_of(spec.family);
  return block.k == 0 ? name : name + "_" + spell(block.m) + "x" + spell(block.n) + "x" + spell(block.k);
}

const LinkTypes& links_of(const KernelSpec& spec, const LinkTypes& links) {
  static const LinkTypes none;
  return spec.signature.epilogue.links > 0 ? links : none;
}

string header_of(Family family) {
#define TILEGEMM_ROW(name, header) "tilegemm/" header,
  constexpr const char* headers[] = {TILEGEMM_KERNEL_FAMILIES(TILEGEMM_ROW)};
#undef TILEGEMM_ROW
  return headers[static_cast<int>(family)];
}

string declaration_of(const KernelSpec& spec, const LinkTypes& links) {
  string types;
  size_t sources = 0;
  for (const auto& link : links_of(spec, links)) {
    const string own =
        "SourceFunctor<::" + link_file_name(sources) + "::" + link.name + ", " + spell(link.functor_bytes) + ">";
    if (!link.name.empty()) ++sources;
    types += (types.empty() ? "" : ", ") + type_of(link.spec, own);
  }
  return "constexpr KernelSpec this_spec" + spell(spec) + ";\nusing ThisKernel = KernelOf<this_spec, LinkList<" +
         types + ">>;\n";
}

SourceText source_of(const KernelSpec& spec, const LinkTypes& links) {
  SourceText source{include("prelude.cuh") + include(header_of(spec.family))};
  if (spec.signature.c.is_quantized()) source.main += include("tilegemm/epilogue/fused/quantizing.cuh");
  if (!links_of(spec, links).empty()) source.main += include("tilegemm/epilogue/links.hpp");
  for (const auto& link : links_of(spec, links)) {
    if (link.name.empty()) continue;
    // A user's text is a file of its own, in a namespace of its own.
    const string space = link_file_name(source.links.size());
    source.main += include("cuda_fp8.h") + "namespace " + space + " {\n" + include(space) + "}\n";
    source.links.push_back(link.source);
  }
  source.main += "namespace tilegemm::detail {\n" + declaration_of(spec, links) +
                 "extern \"C\" TILEGEMM_KERNEL_ENTRY(" + kernel_name(spec) + ", ThisKernel)\n}\n";
  return source;
}

}  // namespace tilegemm::detail

#include "from_c.hpp"

#include <algorithm>
#include <cctype>
#include <span>

#include "registry.hpp"
#include "tilegemm/epilogue/links.hpp"
#include "tilegemm/runtime/rules.hpp"

namespace tilegemm::detail {

namespace {

#define TILEGEMM_REQUIRE(condition, ...) \
  if (!(condition)) return TILEGEMM_REFUSAL(invalid_argument, __VA_ARGS__)

template <class Enumeration>
constexpr bool agree(Enumeration ours, int theirs) {
  return static_cast<int>(ours) == theirs;
}

static_assert(agree(ElementType::s64, TILEGEMM_S64) && agree(LinkKind::map_pairs, TILEGEMM_SOURCE_MAP_PAIRS) &&
              agree(ReductionOp::log_sum_exp, TILEGEMM_LOG_SUM_EXP) && agree(Engine::gemv, TILEGEMM_GEMV) &&
              agree(Math::fp8_fast_sum, TILEGEMM_FP8_FAST_SUM) &&
              agree(MaskOption::mirror_rest, TILEGEMM_MIRROR_REST) &&
              agree(StatusCode::compile_error, TILEGEMM_COMPILE_ERROR) && whole == TILEGEMM_WHOLE &&
              packed_results == TILEGEMM_PACKED_RESULTS);

constexpr bool is_up_to(int64_t value, int last) { return value >= 0 && value <= last; }

// With up to so many links, a kernel's parameters still fit.
constexpr int max_links = 32;
constexpr size_t max_functor_bytes = 512;

Status read_integers(char name, const char* what, const tilegemm_integers& given, Integers& array, int64_t& count) {
  TILEGEMM_REQUIRE(given.type == TILEGEMM_S32 || given.type == TILEGEMM_S64 ||
                       (given.type == TILEGEMM_NONE && given.data == nullptr),
                   "the type of %c's %s must be TILEGEMM_S32 or TILEGEMM_S64", name, what);
  if (given.type == TILEGEMM_NONE) return {};
  array = {given.data, given.type == TILEGEMM_S32 ? 4 : 8};
  count = given.count;
  return {};
}

Status read_values(char name, const tilegemm_matrix* given, ErasedView& view, ViewSpec& spec) {
  const char words[] = {name, 0};
  TILEGEMM_TRY(check_struct(words, given, sizeof *given));
  const tilegemm_matrix& m = *given;
  TILEGEMM_REQUIRE(is_up_to(m.type, TILEGEMM_S64) && is_up_to(m.layout, TILEGEMM_COL_MAJOR) &&
                       is_up_to(m.structure, TILEGEMM_UPPER) && is_up_to(m.mask_option, TILEGEMM_MIRROR_REST) &&
                       m.flags < uint64_t{2} * TILEGEMM_PREPARED_ALONG_K,
                   "%c has type %d, layout %d, structure %d, mask_option %d and flags %" PRIu64 ": one is unknown",
                   name, m.type, m.layout, m.structure, m.mask_option, m.flags);
  const auto has = [&](unsigned flags) { return (m.flags & flags) != 0; };
  const auto type = static_cast<ElementType>(m.type);
  view = {name,
          type == ElementType::none ? 0 : reinterpret_cast<uintptr_t>(m.data),
          element_bytes(type),
          static_cast<Layout>(m.layout),
          static_cast<Structure>(m.structure),
          {m.rows, m.cols, m.ld, m.batch_count, m.batch_stride, static_cast<MaskOption>(m.mask_option)}};
  view.is_complex = is_complex(type);
  Geometry& g = view.geometry;
  g.indirect = has(TILEGEMM_POINTER_ARRAY);
  g.offset = m.offset;
  g.conjugated = has(TILEGEMM_CONJUGATED) && view.is_complex;
  g.both_ways = has(TILEGEMM_BOTH_WAYS);
  g.planes = {static_cast<char*>(m.prepared), has(TILEGEMM_PREPARED_ALONG_K)};
  TILEGEMM_TRY(read_integers(name, "group_ends", m.group_ends, g.side.groups.ends, g.side.groups.count));
  TILEGEMM_TRY(read_integers(name, "index", m.index, g.side.index, g.side.other_size));
  unsigned indexing = (g.side.has_groups() ? by_groups : 0U) | (g.side.has_index() ? by_gather : 0U);
  g.side.of_cols = indexing != 0 && has(TILEGEMM_INDEXES_COLS);
  if (g.side.of_cols) indexing |= on_cols;
  const bool is_symmetric = has(TILEGEMM_SYMMETRIC | TILEGEMM_HERMITIAN);
  const bool is_dense = m.structure == TILEGEMM_DENSE;
  TILEGEMM_REQUIRE(
      !is_dense || (!is_symmetric && g.option == MaskOption::none),
      "%c is symmetric, Hermitian or has a mask_option, so its structure must be TILEGEMM_LOWER or TILEGEMM_UPPER",
      name);
  TILEGEMM_REQUIRE(is_dense || indexing == 0, "%c is grouped or gathered, so it must be dense", name);
  TILEGEMM_REQUIRE(
      m.offset == 0 ||
          (g.indirect && batches_fit(2, m.offset, view.element_bytes) && (!is_four_bit(type) || m.offset % 2 == 0)),
      "%c has offset %" PRId64 ": it is for a pointer array, and must be whole bytes within the address space", name,
      m.offset);
  TILEGEMM_REQUIRE(!g.both_ways || name == 'A', "%c has TILEGEMM_BOTH_WAYS, which is for A only", name);
  TILEGEMM_REQUIRE(m.prepared == nullptr || (!is_symmetric && indexing == 0 && m.odd == nullptr),
                   "%c is prepared, so it cannot be symmetric, grouped, gathered or interleaved", name);
  if (is_symmetric) {
    g.symmetry = {std::exchange(view.structure, Structure::dense), std::exchange(g.option, MaskOption::none),
                  has(TILEGEMM_HERMITIAN)};
  }
  replace_unused_strides(view);
  spec = {{type}, view.layout, view.structure, indexing, false, is_symmetric, g.both_ways};
  return {};
}

Status check_both_ways(const CallSpec& spec, const Call& call) {
  const Geometry& a = call.a.values.geometry;
  const Geometry& b = call.b.values.geometry;
  const ViewSpec plain_b{spec.a.format, flipped(spec.a.layout)};
  TILEGEMM_REQUIRE(is_16_bit(spec.a.element()) && spec.b == plain_b && spec.a.is_dense() && !spec.a.is_symmetric &&
                       spec.a.indexing == 0 && a.rows == b.cols && a.cols <= max_both_ways_k && a.batch_count == 1 &&
                       b.batch_count == 1 && !a.indirect && !b.indirect,
                   "TILEGEMM_BOTH_WAYS takes a square product of plain unbatched 16-bit matrices of opposite layouts, "
                   "with k up to %d",
                   max_both_ways_k);
  return {};
}

template <class X>
int state_bytes_of(const LinkSpec& link) {
  if (link.op == ReductionOp::log_sum_exp) return bytes_of<StateOf<epilogue::LogSumExp, X>>;
  if (link.op != ReductionOp::arg_min && link.op != ReductionOp::arg_max) return bytes_of<X>;
  using Short = decltype(for_short_indices(epilogue::ArgMax{}));
  return link.reduced() == each_batch ? bytes_of<StateOf<epilogue::ArgMax, X>> : bytes_of<StateOf<Short, X>>;
}

bool is_identifier(std::string_view name) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  return !name.empty() && name.find_first_not_of(letters) == std::string_view::npos && std::isdigit(name[0]) == 0;
}

}  // namespace

Status check_struct(const char* name, const void* given, size_t size) {
  constexpr size_t max_struct_size = 4096;
  TILEGEMM_REQUIRE(given != nullptr, "%s is a null pointer", name);
  const size_t claimed = *static_cast<const size_t*>(given);
  TILEGEMM_REQUIRE(claimed >= size && claimed <= max_struct_size && claimed % alignof(size_t) == 0,
                   "the `size` of %s is %zu, but must be that of the struct: make it with the header's function", name,
                   claimed);
  if (std::ranges::all_of(std::span(static_cast<const char*>(given) + size, claimed - size), std::logical_not{}))
    return {};
  return TILEGEMM_REFUSAL(unsupported, "%s sets members that only a later version of libtilegemm.so has", name);
}

Status read_options(const tilegemm_options* given, Options& options, Selection& selection) {
  if (given != nullptr) {
    TILEGEMM_TRY(check_struct("the options", given, sizeof *given));
    const tilegemm_options& o = *given;
    TILEGEMM_REQUIRE(o.has_workspace != 0 || (o.workspace == nullptr && o.workspace_bytes == 0),
                     "the options have a workspace, but has_workspace is 0");
    TILEGEMM_REQUIRE(o.allocator == nullptr || (o.allocator->allocate != nullptr && o.allocator->release != nullptr),
                     "a function of the allocator is a null pointer");
    options = {o.alpha,
               o.beta,
               static_cast<cudaStream_t>(o.stream),
               o.has_workspace != 0 ? Workspace(o.workspace, o.workspace_bytes) : Workspace(),
               o.max_sms,
               static_cast<FallbackCounts*>(o.fallback),
               o.alpha_imag,
               o.beta_imag,
               o.batch_invariant != 0};
    selection = {{.math = static_cast<Math>(o.math)}};
    if (o.policy != nullptr) {
      TILEGEMM_TRY(check_struct("the policy", o.policy, sizeof *o.policy));
      TILEGEMM_REQUIRE(is_up_to(o.policy->engine, TILEGEMM_GEMV), "the policy's engine %d is unknown",
                       o.policy->engine);
      selection = {from_c(*o.policy), false};
    }
    const int math = static_cast<int>(selection.policy.math);
    TILEGEMM_REQUIRE(is_up_to(math, TILEGEMM_FP8_FAST_SUM), "the math %d is unknown", math);
  }
  options = with_named_stream(options);
  return {};
}

Status read_view(char name, const tilegemm_matrix* given, ErasedView& view, ViewSpec& spec) {
  TILEGEMM_TRY(read_values(name, given, view, spec));
  TILEGEMM_REQUIRE(given->scales == nullptr && given->zeros == nullptr && given->odd == nullptr && !spec.goes_both_ways,
                   "%c takes no scales, zeros, odd columns or TILEGEMM_BOTH_WAYS here", name);
  return {};
}

Status read_matrix(char name, const tilegemm_matrix* given, ErasedMatrix& matrix, ViewSpec& spec) {
  TILEGEMM_TRY(read_values(name, given, matrix.values, spec));
  const tilegemm_matrix& m = *given;
  spec.is_interleaved = m.odd != nullptr;
  spec.computes_scales = (m.flags & TILEGEMM_AUTOSCALED) != 0;
  if (m.scales == nullptr) {
    TILEGEMM_REQUIRE(m.zeros == nullptr && !spec.computes_scales, "%c has zeros or TILEGEMM_AUTOSCALED, but no scales",
                     name);
    return {};
  }
  TILEGEMM_REQUIRE(m.zeros == nullptr || !spec.computes_scales, "%c is autoscaled, so it takes no zeros", name);
  ViewSpec scales;
  TILEGEMM_TRY(read_view(name, m.scales, matrix.scales, scales));
  ViewSpec zeros = scales;
  if (m.zeros != nullptr) TILEGEMM_TRY(read_view(name, m.zeros, matrix.zeros, zeros));
  spec.format = {spec.element(), scales.element(), m.block_rows, m.block_cols, m.zeros != nullptr, spec.is_interleaved};
  spec.has_gathered_scales = scales.is_gathered() || zeros.is_gathered();
  TILEGEMM_REQUIRE(is_narrow(spec.element()), "%c has scales, so its elements must have 8 or 4 bits", name);
  TILEGEMM_REQUIRE(m.block_rows > 0 && m.block_cols > 0,
                   "%c's block_rows and block_cols must be positive, or TILEGEMM_WHOLE", name);
  TILEGEMM_REQUIRE(spec.indexing == 0 || spec.indexed_block() == 1 || spec.indexed_block() == whole,
                   "along %c's grouped or gathered side a scale's block is 1 or TILEGEMM_WHOLE", name);
  TILEGEMM_REQUIRE(is_scale(scales.element()) && zeros.element() == scales.element() && scales.is_dense() &&
                       zeros.is_dense() && !scales.is_symmetric && !zeros.is_symmetric,
                   "%c's scales and zeros must be dense, and both of one of the types F32, F16, BF16, E4M3 and E8M0",
                   name);
  return {};
}

Status read_products(const tilegemm_product* given, int64_t count, std::vector<ListedProduct>& products) {
  TILEGEMM_REQUIRE(count >= 0, "the list has %" PRId64 " products: its length must not be negative", count);
  products.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    TILEGEMM_TRY(check_struct("a product of the list", given, sizeof *given));
    const tilegemm_product& p = *given;
    TILEGEMM_REQUIRE(is_up_to(p.a_layout | p.b_layout | p.c_layout, TILEGEMM_COL_MAJOR),
                     "in product %" PRId64 " of the list, a layout is unknown", i);
    TILEGEMM_REQUIRE(p.has_pointer_arrays != 0 || p.batch_count == 1,
                     "product %" PRId64 " of the list has no pointer arrays, so its batch count must be 1", i);
    products.push_back({p.m,
                        p.n,
                        p.k,
                        {p.a, p.lda, static_cast<Layout>(p.a_layout)},
                        {p.b, p.ldb, static_cast<Layout>(p.b_layout)},
                        {p.c, p.ldc, static_cast<Layout>(p.c_layout)},
                        p.alpha,
                        p.beta,
                        p.has_pointer_arrays != 0,
                        p.batch_count});
    // The caller's struct may be longer than ours.
    given = reinterpret_cast<const tilegemm_product*>(reinterpret_cast<const char*>(given) + p.size);
  }
  return {};
}

const Program& kept_program(const Signature& signature, const Selection& selection) {
  static Registry<std::pair<Signature, Selection>, Program> programs;
  const Policy& policy = selection.policy;
  const size_t hash =
      hash_of(hash_of_signature(signature), policy.math, policy.block.m, policy.block.n, policy.split_k);
  const std::pair key(signature, selection);
  const Program* const known = programs.find(hash, key);
  return known != nullptr ? *known
                          : programs.add(hash, key, program_for(signature, {policy, selection.is_automatic, true}));
}

Status CCall::read(const tilegemm_matrix* a, const tilegemm_matrix* b, const tilegemm_matrix* c,
                   const tilegemm_options* options) {
  TILEGEMM_TRY(read_matrix('A', a, call.a, spec.a));
  TILEGEMM_TRY(read_matrix('B', b, call.b, spec.b));
  TILEGEMM_TRY(read_matrix('C', c, call.c, spec.c));
  Selection selection;
  TILEGEMM_TRY(read_options(options, call.options, selection));
  if (spec.b.is_interleaved) {
    ViewSpec odd;
    TILEGEMM_TRY(read_matrix('B', b->odd, odd_b_, odd));
    odd.is_interleaved = !odd.is_interleaved;
    odd.format.interleaves = odd.format.has_scales();
    TILEGEMM_REQUIRE(
        odd == spec.b && odd.is_dense() && !odd.is_symmetric && !odd.is_indexed() && !odd_b_.values.is_prepared(),
        "the halves of an interleaved B must be dense, of one type, layout and kind of scales, and neither grouped, "
        "gathered nor prepared");
    call.odd_b = &odd_b_;
  }
  if (spec.a.goes_both_ways) TILEGEMM_TRY(check_both_ways(spec, call));

  const int count = options != nullptr ? options->link_count : 0;
  TILEGEMM_REQUIRE(is_up_to(count, max_links), "link_count is %d, but must be in 0...%d", count, max_links);
  links_.reserve(count);
  link_types.reserve(count);
  // Each link's size leads to the next.
  const void* next = count > 0 ? options->links : nullptr;
  for (int i = 0; i < count; ++i) {
    TILEGEMM_TRY(check_struct("a link", next, sizeof(tilegemm_link)));
    const tilegemm_link& link = *static_cast<const tilegemm_link*>(next);
    if (const Status status = read_link(link); !status.ok())
      return TILEGEMM_REFUSAL(invalid_argument, "in link %d, %s", i, status.message());
    next = static_cast<const char*>(next) + link.size;
  }
  call.links = {links_.data(), count};
  std::vector<LinkSpec> specs(count);
  std::ranges::transform(links_, specs.begin(), &Link::spec);
  TILEGEMM_TRY(status_of(check_product<0>(spec, specs.data(), selection.policy.math)));
  const Signature signature = signature_of(spec);
  if (!selection.is_automatic) TILEGEMM_TRY(status_of(check_policy<0>(selection.policy, signature)));
  program = &kept_program(signature, selection);
  return {};
}

Status CCall::read_link(const tilegemm_link& given) {
  TILEGEMM_REQUIRE(given.kind > 0 && given.kind <= TILEGEMM_SOURCE_MAP_PAIRS && is_up_to(given.type, TILEGEMM_S64) &&
                       is_up_to(given.op, TILEGEMM_LOG_SUM_EXP),
                   "one of kind %d, type %d and op %d is unknown", given.kind, given.type, given.op);
  Link& link = links_.emplace_back();
  LinkSpec& own = link.spec;
  own.kind = static_cast<LinkKind>(given.kind);
  if (own.has_vector() || own.has_factor() || own.reduces()) {
    own.pointee = static_cast<ElementType>(given.type);
    const int bytes = element_bytes(own.pointee);
    link.pointee = {given.data, bytes, is_complex(own.pointee) ? bytes / 2 : bytes};
    link.batch_stride = given.batch_stride;
    link.conjugates_factor = given.conjugates_data != 0;
  }
  if (own.adds() || own.kind == LinkKind::store) {
    TILEGEMM_TRY(read_view(own.adds() ? 'D' : 'S', given.matrix, link.view, own.view));
    TILEGEMM_REQUIRE(!own.view.is_symmetric, "its matrix cannot be symmetric or Hermitian");
    TILEGEMM_REQUIRE(given.scale_imag == 0 || link.view.is_complex, "scale_imag is %g, but its matrix is real",
                     given.scale_imag);
    link.scale = {given.scale, given.scale_imag};
  }
  if (own.reduces()) {
    own.op = static_cast<ReductionOp>(given.op);
    const ElementType scalar = scalar_of(spec.a.element());
    link.state_bytes = is_complex(scalar)           ? element_bytes(scalar)
                       : scalar == ElementType::f64 ? state_bytes_of<double>(own)
                                                    : state_bytes_of<float>(own);
  }
  link.low = given.low;
  link.high = given.high;
  spec.epilogue = spec.epilogue.then(facts_of(own));
  link_types.push_back({own});
  if (own.kind >= LinkKind::functor) return read_source(given, link);
  TILEGEMM_REQUIRE(
      library_has(own, is_complex(spec.a.element())),
      "the types do not fit: operands have 16 bits or more and are complex only in a complex product, which takes no "
      "activations; results are such numbers, or S64 for ARG_MIN and ARG_MAX");
  return {};
}

Status CCall::read_source(const tilegemm_link& given, Link& link) {
  TILEGEMM_REQUIRE(given.source != nullptr && given.name != nullptr, "source or name is a null pointer");
  TILEGEMM_REQUIRE(is_identifier(given.name), "the name \"%.64s\" is not an identifier", given.name);
  TILEGEMM_REQUIRE(given.functor_bytes <= max_functor_bytes && (given.functor != nullptr || given.functor_bytes == 0),
                   "functor_bytes is %zu: it must be at most %zu, and 0 if functor is null", given.functor_bytes,
                   max_functor_bytes);
  const int size = round_up(max(static_cast<int>(given.functor_bytes), 1), source_functor_alignment);
  std::vector<char>& padded = functors_.emplace_back(size);
  std::copy_n(static_cast<const char*>(given.functor), given.functor_bytes, padded.begin());
  link.functor = {padded.data(), size, source_functor_alignment};
  link_types.back() = {link.spec, given.source, given.name, given.functor_bytes};
  return {};
}

}  // namespace tilegemm::detail

// A call's checked arguments in the one form that the rest of the library knows: a signature that picks the kernels,
// and a product that has no types left.
#pragma once

#include "tilegemm/core/element.hpp"
#include "tilegemm/core/fusion.hpp"
#include "tilegemm/core/options.hpp"
#include "tilegemm/core/rule.hpp"
#include "tilegemm/core/virtual_views.hpp"

namespace tilegemm::detail {

template <class InType, class OutType, Major A, Major B, bool Masked, class EpilogueType, bool Interleaved = false,
          Cut Side = Cut::none, bool Indexed = false>
struct Signature {
  using In = InType;
  using Out = OutType;
  using Epilogue = EpilogueType;
  static constexpr Major a_major = A;
  static constexpr Major b_major = B;
  static constexpr bool masked = Masked;            // false removes all masking code from the kernels
  static constexpr bool interleaved = Interleaved;  // B is
  static constexpr Cut cut = Side;
  static constexpr bool indexed = Indexed;  // an input is grouped or gathered

  template <class Other, bool Halves = false>
  using WithEpilogue = Signature<In, Out, A, B, Masked, Other, Halves, Side, Indexed>;
};

// What a signature calls its inputs. narrow.cuh has element types of its own, and says this for them.
template <class A, class B, class Out>
struct InputsOf : std::type_identity<A> {
  static constexpr bool are_checked = false;
};

template <class V>
concept HasBytes =
    sizeof(typename V::element_type) == 1 && !is_discarded<V> && !InputsOf<ValueOf<V>, ValueOf<V>, void>::are_checked;

template <class A, class B, class C>
concept IsNarrow = HasBytes<A> || HasBytes<B> || HasBytes<C>;

// A column-major C is computed as its transpose, so A and B change places.
template <AnyView A, AnyView B, AnyView C, class Epilogue>
struct SignatureFor {
  static constexpr bool transposed = C::layout == Layout::col_major;
  // Groups begin anywhere, so a kernel reads a copy of an input whose grouped side runs through memory.
  static constexpr Major a = (is_grouped<A> ? groups_rows<A> : A::layout == Layout::row_major) ? Major::k : Major::line;
  static constexpr Major b = (is_grouped<B> ? groups_cols<B> : B::layout == Layout::col_major) ? Major::k : Major::line;
  static constexpr bool indexed = (indexing_of<A> | indexing_of<B>) != 0;
  static constexpr bool masked =
      A::structure != Structure::dense || B::structure != Structure::dense || C::structure != Structure::dense;

  using In = typename InputsOf<ValueOf<A>, ValueOf<B>, ValueOf<C>>::type;
  using Swapped = typename InputsOf<ValueOf<B>, ValueOf<A>, ValueOf<C>>::type;
  using Type =
      Signature<std::conditional_t<transposed, Swapped, In>, ValueOf<C>, transposed ? b : a, transposed ? a : b, masked,
                Epilogue, false, transposed ? flipped(cut_of<A, B>) : cut_of<A, B>, indexed>;
  // A fused epilogue knows C's type and layout itself.
  using Fused = Signature<In, ScalarOf<ValueOf<A>>, a, b, masked, Epilogue, is_interleaved<B>, cut_of<A, B>, indexed>;
};

template <bool Report, class A, class B, class C>
constexpr bool check_types() {
  using In = ValueOf<A>;
  using Out = ValueOf<C>;
  // clang-format off
  if constexpr (InputsOf<In, ValueOf<B>, Out>::are_checked) return true; else
  TILEGEMM_RULE(RealOrComplex<In>, "elements must be float, double, __half or __nv_bfloat16, or complex float or double")
  TILEGEMM_RULE(!is_symmetric<C>, "only an input can be symmetric or hermitian; for C, use lower() or upper()")
  TILEGEMM_RULE((std::is_same_v<In, ValueOf<B>>), "A and B must have the same element type")
  TILEGEMM_RULE((std::is_same_v<Out, In> || std::is_same_v<Out, ScalarOf<In>> || is_discarded<C>),
                "C must have the inputs' element type, or float for 16-bit inputs")
  TILEGEMM_RULE(!std::is_const_v<typename C::element_type>, "C must not be a view of const elements")
  return true;
  // clang-format on
}

// For each entry of C.
struct EpilogueWork {
  int bytes = 0;  // read or written
  int instructions = 0;

  friend bool operator==(const EpilogueWork&, const EpilogueWork&) = default;
};

// What a call is given.
struct Arguments {
  ErasedView a;
  ErasedView b;
  ErasedView c;
  Options options;
  ErasedView addend = {};  // a matrix like C that the epilogue adds; with no address if there is none
  EpilogueWork epilogue = {};
  const Fusion* fusion = nullptr;

  [[nodiscard]] bool has_entries() const { return !c.empty() && c.geometry.batches_or_groups() > 0; }
};

struct Product {
  ErasedView a;       // m x k
  ErasedView b;       // n x k
  ErasedView c;       // row-major
  ErasedView addend;  // laid out like C; a kernel may fetch it for the epilogue
  EpilogueWork epilogue;
  Complex<double> alpha;
  Complex<double> beta;
  int scalar_bytes;
  bool transposed;  // the caller's C is column-major
  FallbackCounts* fallback;
  const Fusion* fusion;
  int folded_rows = 0;  // when batches were stacked into one tall product, the rows of each
  Groups groups = {};
  Cut cut = Cut::none;
  int term_k = 0;  // if the product goes both ways: the inputs' own k. Their sizes here are those of (A B) and (B A)

  [[nodiscard]] Shape shape() const {
    const auto narrow = [](int64_t size) { return static_cast<int>(size); };
    return {narrow(c.geometry.rows),
            narrow(c.geometry.cols),
            narrow(a.geometry.cols),
            narrow(c.geometry.batches_or_groups()),
            a.mask(),
            b.mask(),
            c.mask(),
            cut};
  }
};

// Batches of A and C that follow each other row after row, with one B, are one tall product with fewer ragged tiles.
inline void fold_batches(Product& product) {
  const int64_t rows = product.c.geometry.rows;
  const int64_t all_rows = rows * product.c.geometry.batch_count;
  if (all_rows == rows || all_rows > INT32_MAX || !product.b.is_shared() || product.a.is_prepared()) return;
  if (product.cut != Cut::none || product.a.is_gathered() || product.a.is_symmetric()) return;
  if (product.a.scales != nullptr || product.b.scales != nullptr) return;
  const auto follows_on = [&](const ErasedView& view) {
    const Geometry& g = view.geometry;
    if (g.indirect || view.layout != Layout::row_major || view.structure != Structure::dense) return false;
    return rows == 1 ? g.batch_stride >= g.cols : g.batch_stride % rows == 0 && g.batch_stride / rows == g.ld;
  };
  if (!follows_on(product.a) || !follows_on(product.c)) return;
  const auto fold = [&](Geometry& g) {
    g = {.rows = all_rows, .cols = g.cols, .ld = g.batch_stride / rows, .conjugated = g.conjugated};
  };
  fold(product.a.geometry);
  fold(product.c.geometry);
  if (follows_on(product.addend)) {
    fold(product.addend.geometry);
  } else {
    product.addend = {};
  }
  product.folded_rows = static_cast<int>(rows);
}

TILEGEMM_OUTLINE inline Product product_of(const Arguments& arguments, int scalar_bytes) {
  const bool of_floats = scalar_bytes == (arguments.a.is_complex ? 2 : 1) * bytes_of<float>;
  const auto rounded = [&](Complex<double> x) { return of_floats ? Complex<double>(Complex<float>(x)) : x; };
  Product product{arguments.a.other_side(),
                  arguments.b.other_side(),
                  arguments.c,
                  arguments.addend,
                  arguments.epilogue,
                  rounded(alpha_of(arguments.options)),
                  rounded(beta_of(arguments.options)),
                  scalar_bytes,
                  arguments.c.layout == Layout::col_major,
                  arguments.options.fallback,
                  arguments.fusion};
  product.b.transpose();
  if (product.transposed) {
    swap_values(product.a, product.b);
    product.c.transpose();
    product.addend.transpose();
  }
  if (const IndexedSide& side = product.a.geometry.side; side.has_groups()) {
    product.groups = side.groups;
    product.cut = side.of_cols ? Cut::k : Cut::m;
  } else if (product.b.geometry.side.has_groups()) {
    product.groups = product.b.geometry.side.groups;
    product.cut = Cut::n;
  }
  if (product.alpha == 0 || product.a.geometry.cols == 0) {
    product.a.geometry.cols = product.b.geometry.cols = 0;
    product.a.geometry.planes = product.b.geometry.planes = {};
    // Adding -0 changes no number, but adding +0 would change -0.
    product.alpha = product.beta == 0 ? 0.0 : -0.0;
  }
  if (arguments.a.geometry.both_ways) {
    product.term_k = static_cast<int>(product.a.geometry.cols);
    // The second term begins on a whole vector.
    const int multiple = product.a.major() == Major::k ? vector_bytes / product.a.element_bytes : 1;
    product.a.geometry.cols = product.b.geometry.cols = 2 * round_up<int64_t>(product.term_k, multiple);
    product.a.geometry.both_ways = product.b.geometry.both_ways = true;
  }
  if (product.fusion == nullptr) fold_batches(product);
  return product;
}

}  // namespace tilegemm::detail

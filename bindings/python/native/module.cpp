// tilegemm._native, which both packages call. _native.pyi describes it for Python.
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "launch.hpp"
#include "router.hpp"

namespace native {
namespace {

using Stream = std::optional<uintptr_t>;

void gemm(const Matrix& a, const Matrix& b, const Matrix& c, nb::handle allocate, Math math, nb::handle links,
          std::complex<double> alpha, std::complex<double> beta, Stream stream) {
  Launch launch(c, stream, allocate);
  std::vector<tilegemm_link> all;
  for (const nb::handle each : links) {
    const auto& link = nb::cast<const Link&>(each);
    require_one_gpu(c.gpu, link.gpu.value_or(c.gpu));
    if (link.columns.value_or(c.view.cols) != c.view.cols)
      refuse("the bias must be a vector of " + std::to_string(c.view.cols) + " entries");
    all.push_back(link.get());
  }
  tilegemm_options& options = launch.options;
  options.links = all.data();
  options.link_count = static_cast<int32_t>(all.size());
  launch.use(math);
  options.alpha = alpha.real();
  options.alpha_imag = alpha.imag();
  options.beta = beta.real();
  options.beta_imag = beta.imag();
  launch.run(tilegemm_gemm, launch.read(a), launch.read(b), &c.view);
}

Matrix rows_of(const nb::object& tensor, int dimensions) {
  std::optional<Matrix> matrix = Matrix::of(tensor, dimensions, 1);
  return matrix ? std::move(*matrix) : rows_of(tensor.attr("contiguous")(), dimensions);
}

// All of a PyTorch tensor's dimensions but the last are rows. Returns a new one like it.
nb::object apply_layer(const nb::object& x, const Matrix& weights, nb::handle allocate, Math math, nb::handle links) {
  static const nb::handle new_empty = interned("new_empty");
  const Array array(x);
  const int rows = array.dimensions() - 1;
  nb::list shape;
  for (int i = 0; i < rows; ++i) shape.append(array.size(i));
  shape.append(weights.view.cols);
  nb::object out = x.attr(new_empty)(*shape);
  gemm(rows_of(x, rows), weights, rows_of(out, rows), allocate, math, links, 1, 0, {});
  return out;
}

// The codes are outputs x inputs / 2 bytes, low half first. The scales and zero points are blocks x outputs, and a
// block of 0 has all the inputs. On one row the kernel is as short as the host's work, so Python does none of that.
nb::object apply_four_bit_layer(const nb::object& x, const nb::object& codes, const nb::object& scales,
                                const nb::object& zeros, int block, nb::handle allocate, Math math, nb::handle links) {
  const Array bytes(codes);
  if (bytes.dimensions() != 2 || bytes.element().code != kDLUInt || bytes.element().bits != 8)
    refuse("the codes must be a matrix of bytes");
  Matrix weights = rows_of(bytes.side(0, 2).is_contiguous() ? codes : codes.attr("contiguous")(), 1);
  const Matrix of_scales = rows_of(scales, 1);
  const Matrix of_zeros = rows_of(zeros, 1);
  require_one_gpu(weights.gpu, of_scales.gpu);
  require_one_gpu(weights.gpu, of_zeros.gpu);
  tilegemm_matrix& view = weights.transposed().four_bits(TILEGEMM_U4).view;
  view.block_rows = block == 0 ? TILEGEMM_WHOLE : block;
  view.block_cols = 1;
  view.scales = &of_scales.view;
  view.zeros = &of_zeros.view;
  return apply_layer(x, weights, allocate, math, links);
}

// Each entry of the lists is a Matrix with no batch.
void gemm_list(const nb::list& as, const nb::list& bs, const nb::list& cs, nb::handle allocate, Math math, double alpha,
               double beta, Stream stream) {
  const auto matrix = [](const nb::list& all, size_t i) -> const Matrix& { return nb::cast<const Matrix&>(all[i]); };
  Launch launch(matrix(cs, 0), stream, allocate);
  launch.use(math);
  const int32_t input_type = matrix(as, 0).view.type;
  const int32_t output_type = matrix(cs, 0).view.type;
  std::vector<tilegemm_product> products;
  products.reserve(cs.size());
  for (size_t i = 0; i < cs.size(); ++i) {
    const tilegemm_matrix& a = *launch.read(matrix(as, i));
    const tilegemm_matrix& b = *launch.read(matrix(bs, i));
    const tilegemm_matrix& c = *launch.read(matrix(cs, i));
    if (a.type != input_type || b.type != input_type || c.type != output_type)
      refuse("all the inputs of a list must have one type, and so must all its outputs");
    if (matrix(cs, i).is_read_only) refuse("an output is read-only");
    products.push_back({sizeof(tilegemm_product), c.rows, c.cols, a.cols, a.data, b.data, const_cast<void*>(c.data),
                        a.ld, b.ld, c.ld, a.layout, b.layout, c.layout, 0, 1, alpha, beta});
  }
  launch.run(tilegemm_gemm_list, products.data(), std::ssize(products), input_type, output_type);
}

void solve(const Matrix& a, const Matrix& b, nb::handle allocate, Math math, Stream stream) {
  Launch launch(b, stream, allocate);
  launch.use(math);
  launch.run(tilegemm_solve, launch.read(a), &b.view);
}

void clear_past_groups(const Matrix& c) { Launch(c, {}, nb::none()).run(tilegemm_clear_past_groups, &c.view); }

void synchronize(int gpu, uintptr_t stream) {
  const OnGpu on_gpu(gpu);
  require(cudaStreamSynchronize(reinterpret_cast<cudaStream_t>(stream)));  // NOLINT(performance-no-int-to-ptr)
}

void add_enumerations(nb::module_& module) {
  nb::enum_<Math>(module, "Math")
      .value("native", Math::native)
      .value("tf32", Math::tf32)
      .value("emulated", Math::emulated)
      .value("batch_invariant", Math::batch_invariant);
  nb::enum_<tilegemm_structure>(module, "Structure")
      .value("dense", TILEGEMM_DENSE)
      .value("lower", TILEGEMM_LOWER)
      .value("upper", TILEGEMM_UPPER);
  nb::enum_<tilegemm_mask_option>(module, "MaskOption")
      .value("none", TILEGEMM_NO_MASK_OPTION)
      .value("unit_diagonal", TILEGEMM_UNIT_DIAGONAL)
      .value("zero_rest", TILEGEMM_ZERO_REST);
  nb::enum_<tilegemm_type>(module, "FourBits")
      .value("u4", TILEGEMM_U4)
      .value("s4", TILEGEMM_S4)
      .value("e2m1", TILEGEMM_E2M1);
  nb::enum_<tilegemm_link_kind>(module, "LinkKind")
      .value("relu", TILEGEMM_RELU)
      .value("gelu", TILEGEMM_GELU)
      .value("gelu_tanh", TILEGEMM_GELU_TANH)
      .value("silu", TILEGEMM_SILU)
      .value("swiglu", TILEGEMM_SWIGLU);
}

void define(nb::module_& module) {
  using namespace nb::literals;
  constexpr auto itself = nb::rv_policy::none;
  // The packages keep some links for as long as the interpreter runs.
  nb::set_leak_warnings(false);
  add_enumerations(module);
  nb::class_<Matrix>(module, "Matrix")
      .def("transposed", &Matrix::transposed, itself)
      .def("masked", &Matrix::masked, itself)
      .def("grouped", &Matrix::grouped, itself)
      .def("gathered", &Matrix::gathered, itself)
      .def("four_bits", &Matrix::four_bits, itself)
      .def("scaled", &Matrix::scaled, itself)
      .def("with_zeros", &Matrix::with_zeros, itself)
      .def("autoscaled", &Matrix::autoscaled, itself)
      .def("interleaved", &Matrix::interleaved, itself);
  nb::class_<Link>(module, "Link")
      .def(nb::init<tilegemm_link_kind>())
      .def_static("bias", &Link::bias)
      .def_static("store", &Link::store)
      .def_static("source", &Link::source);
  nb::class_<Router>(module, "Router")
      .def(nb::init<nb::object, nb::object, nb::tuple, nb::object>())
      .def("is_observed", &Router::is_observed)
      .def("is_plain", &Router::is_plain, "x"_a.none())
      .def("route",
           [](const Router& router, const nb::tuple& inputs) { return static_cast<int>(router.route(inputs)); });
  module.attr("DIRECT") = static_cast<int>(Route::direct);
  module.attr("WITH_GRADIENT") = static_cast<int>(Route::with_gradient);
  module.def("matrix_of", &Matrix::of)
      .def("element_of", [](nb::handle array) { return Array(array).element().name; })
      .def("gemm", gemm, "a"_a, "b"_a, "c"_a, "allocate"_a.none(), "math"_a = Math::native, "links"_a = nb::tuple(),
           "alpha"_a = 1.0, "beta"_a = 0.0, "stream"_a = nb::none())
      .def("gemm_list", gemm_list, "a"_a, "b"_a, "c"_a, "allocate"_a.none(), "math"_a, "alpha"_a, "beta"_a, "stream"_a)
      .def("apply_layer", apply_layer)
      .def("apply_four_bit_layer", apply_four_bit_layer)
      .def("solve", solve, "a"_a, "b"_a, "allocate"_a.none(), "math"_a, "stream"_a = nb::none())
      .def("clear_past_groups", clear_past_groups)
      .def("synchronize", synchronize, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace
}  // namespace native

NB_MODULE(_native, module) { native::define(module); }

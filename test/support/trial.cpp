#include "trial.hpp"

#include <cstdlib>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace support {
namespace {

#ifdef __CUDACC__

template <class Body>
__global__ void for_each_kernel(int64_t count, Body body) {
  const int64_t step = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += step) body(i);
}

template <class Body>
void for_each(int64_t count, const Body& body) {
  for_each_kernel<<<static_cast<unsigned>(std::min<int64_t>(count / 128 + 1, 1 << 16)), 128>>>(count, body);
  require(cudaPeekAtLastError());
}

#else

template <class Body>
void for_each(int64_t count, const Body& body) {
  for (int64_t i = 0; i < count; ++i) body(i);
}

#endif

struct FillInput {
  Product product;
  Matrix input;
  uint64_t which;

  TILEGEMM_HOST_DEVICE void operator()(int64_t i) const { input.set(i, product.initial_input(input, which, i)); }
};

struct ScaleOddK {
  Matrix input;
  bool k_is_col;
  double factor;
  int64_t first_row = 0;
  int64_t end_row = INT64_MAX;

  TILEGEMM_HOST_DEVICE void operator()(int64_t i) const {
    const Position at = input.position(i);
    if (at.inside && at.row >= first_row && at.row < end_row && (k_is_col ? at.col : at.row) % 2 == 1)
      input.set(i, input.get(i) * factor);
  }
};

struct FillOutput {
  Product product;

  TILEGEMM_HOST_DEVICE void operator()(int64_t i) const { product.c.set(i, product.initial_output(i)); }
};

struct Report {
  unsigned long long faults;
  Verdict first;
};

struct Judge {
  Product product;
  uint64_t sampling;
  Report* report;

  TILEGEMM_HOST_DEVICE void operator()(int64_t i) const {
    const Verdict verdict = judge(product, i, sampling);
    if (verdict.fault != Fault::none && add_to(&report->faults, 1) == 0) report->first = verdict;
  }
};

struct Digest {
  Matrix matrix;
  unsigned long long* sum;

  TILEGEMM_HOST_DEVICE void operator()(int64_t first) const {
    uint64_t digest = first;
    for (int64_t i = first; i < size; i += lanes) {
      const double value = matrix.get(i) + 0.0;
      uint64_t bits = 0;
      memcpy(&bits, &value, sizeof bits);
      digest = hash(digest ^ bits);
    }
    add_to(sum, digest);
  }

  static constexpr int lanes = 1 << 14;
  int64_t size = matrix.buffer_size();
};

void describe(std::ostream& out, const char* name, const Matrix& m) {
  constexpr const char* elements[] = {"f32", "f64", "f16", "bf16"};
  constexpr const char* structures[] = {"", " lower", " upper"};
  constexpr const char* options[] = {"", " unit", " zero_rest", " mirror_rest"};
  out << name << ": " << elements[static_cast<int>(m.element)] << ' ' << m.rows << 'x' << m.cols
      << (m.row_major() ? " row-major" : " column-major") << structures[static_cast<int>(m.structure)]
      << options[static_cast<int>(m.option)] << " ld " << m.ld << " offset " << m.offset << " batches " << m.batches
      << " stride " << m.stride << (m.indirect ? " through pointers; " : "; ");
}

}  // namespace

#ifdef __CUDACC__

bool on_gpu() { return true; }

const char* why_unavailable() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  const bool absent =
      error == cudaErrorNoDevice || error == cudaErrorInsufficientDriver || error == cudaErrorStubLibrary;
  if (!absent || gpu_is_required()) require(error);
  return absent ? cudaGetErrorString(error) : nullptr;
}

std::string device_name() {
  int device = 0;
  cudaDeviceProp properties = {};
  require(cudaGetDevice(&device));
  require(cudaGetDeviceProperties(&properties, device));
  return properties.name + (", sm_" + std::to_string(10 * properties.major + properties.minor));
}

void require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

Buffer allocate(int64_t bytes, int fill_byte) {
  void* memory = nullptr;
  require(cudaMalloc(&memory, bytes));
  require(cudaMemset(memory, fill_byte, bytes));
  return {memory, cudaFree};
}

void copy_bytes(void* to, const void* from, int64_t bytes) {
  require(cudaDeviceSynchronize());
  require(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}

#else

bool on_gpu() { return false; }
const char* why_unavailable() { return nullptr; }

Buffer allocate(int64_t bytes, int fill_byte) {
  constexpr std::align_val_t alignment{256};
  void* const memory = ::operator new(bytes, alignment);
  std::memset(memory, fill_byte, bytes);
  return {memory, [](void* p) { ::operator delete(p, alignment); }};
}

void copy_bytes(void* to, const void* from, int64_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

#endif

bool gpu_is_required() {
  const char* const setting = std::getenv("TILEGEMM_REQUIRE_GPU");
  return setting != nullptr && setting[0] == '1';
}

std::string describe(const Product& product) {
  std::ostringstream out;
  describe(out, "A", product.a);
  describe(out, "B", product.b);
  describe(out, "C", product.c);
  const tg::Options& options = product.options;
  out << "alpha " << options.alpha << " beta " << options.beta << " max_sms " << options.max_sms << " workspace "
      << (options.workspace.given() ? options.workspace.bytes() : -1) << (product.integers ? " integers" : " reals")
      << " seed " << product.seed;
  return out.str();
}

std::vector<double> values_of(const Matrix& matrix) {
  std::vector<char> bytes =
      fetch(static_cast<const char*>(matrix.buffer), matrix.buffer_size() * matrix.element_bytes());
  Matrix copy = matrix;
  copy.buffer = bytes.data();
  std::vector<double> values(matrix.batches * matrix.rows * matrix.cols);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = copy.get(copy.index(i / matrix.cols / matrix.rows, i / matrix.cols % matrix.rows, i % matrix.cols));
  }
  return values;
}

void assign(const Matrix& matrix, const std::function<double(int64_t, int64_t)>& value) {
  std::vector<char> bytes =
      fetch(static_cast<const char*>(matrix.buffer), matrix.buffer_size() * matrix.element_bytes());
  Matrix copy = matrix;
  copy.buffer = bytes.data();
  const auto fill_rows = [&](int64_t first, int64_t end) {
    for (int64_t batch = 0; batch < matrix.batches; ++batch) {
      for (int64_t row = first; row < end; ++row) {
        for (int64_t col = 0; col < matrix.cols; ++col) {
          if (matrix.keeps(row, col) && !matrix.is_implied_one(row, col))
            copy.set(copy.index(batch, row, col), value(row, col));
        }
      }
    }
  };
  constexpr int parts = 16;
  std::vector<std::jthread> threads(parts);
  for (int i = 0; i < parts; ++i)
    threads[i] = std::jthread(fill_rows, matrix.rows * i / parts, matrix.rows * (i + 1) / parts);
  threads.clear();
  copy_bytes(matrix.buffer, bytes.data(), std::ssize(bytes));
}

Trial::Trial(const Product& product) : product_(product) {
  const auto own = [&](int64_t bytes) { return buffers_.emplace_back(allocate(bytes, 0)).get(); };
  std::vector<Matrix*> matrices{&product_.a, &product_.b, &product_.c};
  if (product_.adds_residual) {
    product_.residual = product_.c;
    product_.residual.structure = tg::Structure::dense;
    product_.residual.option = tg::MaskOption::none;
    matrices.push_back(&product_.residual);
  }
  for (Matrix* matrix : matrices) {
    matrix->buffer = own(matrix->buffer_size() * matrix->element_bytes());
    if (!matrix->indirect) continue;
    std::vector<char*> pointers(matrix->batches);
    for (int64_t i = 0; i < matrix->batches; ++i) {
      pointers[i] = static_cast<char*>(matrix->buffer) + matrix->index(i, 0, 0) * matrix->element_bytes();
    }
    matrix->pointers = own(matrix->batches * 8);
    copy_bytes(matrix->pointers, static_cast<const void*>(pointers.data()), matrix->batches * 8);
  }
  Product unpoisoned = product_;
  unpoisoned.poisoned = false;
  if (product_.adds_residual) for_each(product_.residual.buffer_size(), FillInput{unpoisoned, product_.residual, 3});
  if (product_.fused) {
    product_.bias = {.element = product_.c.element, .rows = 1, .cols = product_.c.cols, .ld = product_.c.cols};
    product_.bias.buffer = own(product_.bias.cols * product_.bias.element_bytes());
    for_each(product_.bias.cols, FillInput{unpoisoned, product_.bias, 3});
  }
  if (product_.probed) {
    const Matrix& c = product_.c;
    void* const calls = own((c.rows * c.cols * c.batches + 1) * 8);
    product_.probe = {static_cast<unsigned long long*>(calls), c.rows, c.cols, c.batches};
  }
  for_each(product_.a.buffer_size(), FillInput{product_, product_.a, 0});
  for_each(product_.b.buffer_size(), FillInput{product_, product_.b, 1});
  reset_output();
}

void Trial::share_inputs() {
  Matrix& b = product_.b = product_.a;
  std::swap(b.rows, b.cols);
  b.layout = tg::detail::flipped(b.layout);
  b.structure = tg::detail::flipped(b.structure);
}

void Trial::unbalance_inputs(int64_t first_row, int64_t end_row) const {
  for_each(product_.a.buffer_size(), ScaleOddK{product_.a, true, 0x1p40, first_row, end_row});
  for_each(product_.b.buffer_size(), ScaleOddK{product_.b, false, 0x1p-40});
}

void Trial::reset_output() const { for_each(product_.c.buffer_size(), FillOutput{product_}); }

uint64_t Trial::output_digest() const {
  const Buffer memory = allocate(8, 0);
  auto* const sum = static_cast<unsigned long long*>(memory.get());
  for_each(Digest::lanes, Digest{product_.c, sum});
  return fetch(sum, 1)[0];
}

std::string Trial::faults(double max_terms) const {
  const Matrix& c = product_.c;
  const double terms = static_cast<double>(c.rows * c.cols * c.batches) * static_cast<double>(product_.a.cols);
  const Buffer memory = allocate(sizeof(Report), 0);
  auto* const shared_report = static_cast<Report*>(memory.get());
  for_each(c.buffer_size(), Judge{product_, static_cast<uint64_t>(terms / max_terms) + 1, shared_report});
  const Report report = fetch(shared_report, 1)[0];

  const Probe& probe = product_.probe;
  if (probe.calls != nullptr && fetch(probe.calls + probe.slot({-1, 0, 0}), 1)[0] != 0) {
    return "the epilogue was called out of range";
  }
  if (report.faults == 0) return {};
  constexpr const char* names[] = {"", "wrong value", "stray write", "wrong other half",
                                   "wrong number of epilogue calls"};
  const Verdict& first = report.first;
  std::ostringstream out;
  out.precision(17);
  out << report.faults << " faults, among them a " << names[static_cast<int>(first.fault)] << " at batch "
      << first.at.batch << " (" << first.at.row << ", " << first.at.col << "): " << first.found << " for "
      << first.expected;
  return out.str();
}

}  // namespace support

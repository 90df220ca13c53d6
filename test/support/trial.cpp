#include "trial.hpp"

#include <algorithm>
#include <numeric>
#include <sstream>
#include <thread>

#include "describe.hpp"
#include "judge.hpp"

namespace support {
namespace {

#ifdef __CUDACC__

template <class Body>
__global__ void for_each_kernel(int64_t count, const __grid_constant__ Body body) {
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

// Returns the sum before.
TILEGEMM_HOST_DEVICE unsigned long long add_to(unsigned long long* sum, unsigned long long more) {
#ifdef __CUDA_ARCH__
  return atomicAdd(sum, more);
#else
  return (*sum += more) - more;
#endif
}

// One thread takes all the elements of a byte.
struct Fill {
  Product product;
  Matrix matrix;
  int packed = matrix.packed();

  TILEGEMM_HOST_DEVICE void operator()(int64_t byte) const {
    for (int64_t i = packed * byte; i < packed * (byte + 1); ++i) {
      set(matrix, i,
          matrix.content == Content::output ? initial_output(product, matrix, i) : initial_input(product, matrix, i));
    }
  }
};

void fill(Product product, bool outputs) {
  for (const Matrix* matrix : product.matrices()) {
    if ((matrix->content == Content::output) == outputs)
      for_each(tg::detail::ceil_div<int64_t>(matrix->buffer_size(), matrix->packed()), Fill{product, *matrix});
  }
}

struct ScaleOddK {
  Matrix input;
  bool k_is_col;
  double factor;
  int64_t first_row = 0;
  int64_t end_row = INT64_MAX;

  TILEGEMM_HOST_DEVICE void operator()(int64_t i) const {
    const Position at = input.position(i);
    if (at.inside && at.row >= first_row && at.row < end_row && (k_is_col ? at.col : at.row) % 2 == 1)
      set(input, i, factor * get(input, i));
  }
};

struct Report {
  unsigned long long faults;
  int output;
  Verdict first;
};

// An output is a link's, by its index, or one of these.
enum Output { c_itself = Product::max_links, scales_of_c, calls_of_probe, sums_for_the_others };

struct JudgeOutput {
  Judge judge;
  int output;
  Report* report;

  TILEGEMM_HOST_DEVICE void operator()(int64_t i) const {
    const Product& p = judge.p;
    Verdict verdict;
    if (output == sums_for_the_others) {
      if (tg::Coord at; judge.find_entry(i, at)) judge.sums[i] = expected_sum(p, at);
    } else if (output == calls_of_probe) {
      verdict = judge.of_calls(i);
    } else if (output == scales_of_c) {
      verdict = judge.of_scales(i);
    } else if (output == c_itself || !p.links[output].reduces()) {
      verdict =
          judge.of_matrix(output == c_itself ? p.c : p.links[output].matrix, tg::detail::min(output, p.link_count), i);
    } else {
      verdict = judge.of_results(output, i);
    }
    if (verdict.fault == Fault::none || add_to(&report->faults, 1) > 0) return;
    report->output = output;
    report->first = verdict;
  }
};

// One thread would take seconds over a sum of millions of terms, so many take a part each.
struct LongSums {
  static constexpr int64_t parts = 2048;

  Judge judge;
  Dot* dots;
  bool adds_up;

  static bool suit(const Product& p, int64_t entries) { return entries <= 1024 && p.sizes().k > 64 * parts; }

  TILEGEMM_HOST_DEVICE void operator()(int64_t i) const {
    tg::Coord at;
    if (!judge.find_entry(adds_up ? i : i / parts, at)) return;
    if (!adds_up) {
      dots[i] = exact_dot(judge.p, at, i % parts, parts);
      return;
    }
    Dot total;
    for (int64_t part = 0; part < parts; ++part) total.add(dots[i * parts + part]);
    judge.sums[i] = expected_sum(judge.p, at, total);
  }
};

struct FindError {
  Product product;
  int64_t step;
  EntryError* errors;

  TILEGEMM_HOST_DEVICE void operator()(int64_t i) const {
    const tg::Coord at{i * step / product.c.cols, i * step % product.c.cols, 0};
    const Dot dot = exact_dot(product, at);
    errors[i] = {fabs(stored_at(product.c, at).re - dot.re.value() - dot.re.rest()), dot.re.value(), dot.magnitude};
  }
};

struct Digest {
  Matrix matrix;
  unsigned long long* sum;

  TILEGEMM_HOST_DEVICE void operator()(int64_t first) const {
    uint64_t digest = first;
    for (int64_t i = first; i < size; i += lanes) {
      const Number value = has_nan(get(matrix, i)) ? -0x1p-1000 : get(matrix, i) + 0;
      uint64_t bits[2] = {};
      memcpy(bits, &value, sizeof bits);
      digest = hash(digest ^ bits[0]) + bits[1];
    }
    add_to(sum, digest);
  }

  static constexpr int64_t lanes = 1 << 16;
  int64_t size = matrix.buffer_size();
};

std::string describe(const Report& report) {
  constexpr const char* faults[] = {"", "wrong value", "stray write", "wrong other half",
                                    "wrong number of epilogue calls"};
  const Verdict& first = report.first;
  std::ostringstream out;
  out.precision(17);
  out << report.faults << " faults, among them a " << faults[static_cast<int>(first.fault)] << " in "
      << (report.output < c_itself       ? "link " + std::to_string(report.output)
          : report.output == scales_of_c ? "C's scales"
                                         : "C")
      << " at batch " << first.at.batch << " (" << first.at.row << ", " << first.at.col << "): " << first.found
      << " for " << first.expected;
  return out.str();
}

std::vector<char> bytes_of(const Matrix& matrix) {
  return fetch(static_cast<const char*>(matrix.buffer), matrix.buffer_bytes());
}

}  // namespace

std::vector<double> values_of(const Matrix& matrix) {
  const std::vector<char> bytes = bytes_of(matrix);
  std::vector<double> values(matrix.batches * matrix.rows * matrix.cols);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t index = matrix.index(i / matrix.cols / matrix.rows, i / matrix.cols % matrix.rows, i % matrix.cols);
    values[i] = get(matrix.element, bytes.data(), index).re;
  }
  return values;
}

void assign(const Matrix& matrix, const std::function<double(int64_t, int64_t)>& value) {
  std::vector<char> bytes = bytes_of(matrix);
  const auto fill_rows = [&](int64_t first, int64_t end) {
    for (int64_t batch = 0; batch < matrix.batches; ++batch) {
      for (int64_t row = first; row < end; ++row) {
        for (int64_t col = 0; col < matrix.cols; ++col) {
          if (matrix.keeps(row, col) && !matrix.is_implied_one(row, col))
            set(matrix.element, bytes.data(), matrix.index(batch, row, col), value(row, col));
        }
      }
    }
  };
  // Two rows may share a byte.
  const int parts = matrix.packed() == 2 || matrix.rows * matrix.cols < 1 << 16 ? 1 : 16;
  std::vector<std::jthread> threads(parts);
  for (int i = 0; i < parts; ++i)
    threads[i] = std::jthread(fill_rows, matrix.rows * i / parts, matrix.rows * (i + 1) / parts);
  threads.clear();
  copy_bytes(matrix.buffer, bytes.data(), std::ssize(bytes));
}

std::vector<EntryError> entry_errors(const Product& product, int64_t step) {
  const int64_t count = tg::detail::ceil_div(product.c.rows * product.c.cols, step);
  const Buffer memory = allocate(count * tg::detail::bytes_of<EntryError>, 0);
  auto* const errors = static_cast<EntryError*>(memory.get());
  for_each(count, FindError{product, step, errors});
  return fetch(errors, count);
}

Trial::Trial(const Product& product) : product_(product) {
  product_.make_legal();
  Random random(product_.seed);
  std::vector<Matrix*> matrices = product_.matrices();
  // Either half of B may come first in memory.
  if (product_.odd.exists() && random.one_in(2)) std::ranges::reverse(matrices);
  for (Matrix* matrix : matrices) {
    place(*matrix);
    if (matrix->gathered) draw_index(*matrix, random);
  }
  if (product_.cut() != Cut::none) draw_groups(random);
  const Sizes sizes = product_.sizes();
  Probe& probe =
      product_.probe = {nullptr, sizes.m, sizes.n, sizes.batches, cuts_c(product_.cut()) ? 1 : sizes.batches};
  if (product_.probed) {
    keep(allocate((probe.slot({-1, 0, 0}) + 1) * 8, 0));
    probe.calls = static_cast<unsigned long long*>(buffers_.back().get());
  }
  fill(product_, false);
  reset_output();
}

template <class T>
const T* Trial::upload(const std::vector<T>& values) {
  const auto bytes = static_cast<int64_t>(values.size() * sizeof(T));
  void* const memory = buffers_.emplace_back(allocate(std::max<int64_t>(bytes, 1), 0)).get();
  copy_bytes(memory, static_cast<const void*>(values.data()), bytes);
  return static_cast<const T*>(memory);
}

tg::detail::Integers Trial::upload(const std::vector<int64_t>& values, int bytes) {
  if (bytes == 8) return {upload(values), bytes};
  return {upload(std::vector<std::int32_t>(values.begin(), values.end())), bytes};
}

void Trial::place(Matrix& matrix) {
  matrix.buffer = buffers_.emplace_back(allocate(matrix.buffer_bytes(), 0)).get();
  if (!matrix.indirect) return;
  std::vector<char*> pointers(matrix.batches);
  for (int64_t i = 0; i < matrix.batches; ++i)
    pointers[i] = static_cast<char*>(matrix.buffer) + matrix.bytes_of(matrix.index(i, 0, 0));
  matrix.pointers = static_cast<void*>(const_cast<char**>(upload(pointers)));
}

// Some indices are out of range, and those of an input repeat.
void Trial::draw_index(Matrix& matrix, Random& random) {
  const int64_t stored = matrix.indexes_cols ? matrix.cols : matrix.rows;
  const int64_t far = matrix.picks.bytes == 8 ? INT64_MAX / 2 + 1 : INT32_MAX / 2 + 1;
  std::vector<int64_t> picks(std::max(matrix.picked, stored));
  std::vector<int64_t> pickers(stored, -1);
  std::iota(picks.begin(), picks.end(), 0);
  for (int64_t i = 0; i < matrix.picked; ++i) {
    std::swap(picks[i], picks[i + random.below(std::ssize(picks) - i)]);
    if (matrix.content != Content::output) picks[i] = random.below(stored + 1);
    if (random.one_in(40)) picks[i] = random.pick<int64_t>({-1, far});
    if (picks[i] >= 0 && picks[i] < stored) pickers[picks[i]] = i;
  }
  picks.resize(matrix.picked);
  matrix.picks = upload(picks, matrix.picks.bytes);
  matrix.pickers = upload(pickers);
}

// Groups may have any size, 0 too. Their ends may stop short of the lines, run past them, or go backwards.
void Trial::draw_groups(Random& random) {
  const Sizes sizes = product_.sizes();
  const int64_t lines = product_.cut() == Cut::m ? sizes.m : product_.cut() == Cut::n ? sizes.n : sizes.k;
  std::vector<int64_t> ends(sizes.batches);
  const int64_t unit = random.pick({1, 1, 1, 8, 64});
  for (int64_t& end : ends) end = random.below(lines / unit + 1) * unit;
  std::ranges::sort(ends);
  if (product_.seed == 0 || random.one_in(2)) ends.back() = lines;
  if (product_.seed != 0 && random.one_in(4))
    ends[random.below(sizes.batches)] = random.pick<int64_t>({-3, 1, 1'000'000'000});
  std::vector<int64_t> bounds{0};
  for (const int64_t end : ends) bounds.push_back(std::clamp(end, bounds.back(), lines));
  product_.groups.ends = upload(ends, product_.groups.ends.bytes);
  product_.group_bounds = upload(bounds);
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

void Trial::reset_output() const {
  fill(product_, true);
  const Probe& probe = product_.probe;
  if (probe.calls == nullptr) return;
  const std::vector<unsigned long long> zeros(probe.slot({-1, 0, 0}) + 1);
  copy_bytes(probe.calls, zeros.data(), std::ssize(zeros) * 8);
}

uint64_t Trial::digest(bool of_outputs) const {
  const Buffer memory = allocate(8, 0);
  auto* const sum = static_cast<unsigned long long*>(memory.get());
  Product product = product_;
  for (const Matrix* matrix : product.matrices()) {
    if ((matrix->content == Content::output) == of_outputs)
      for_each(std::min(Digest::lanes, matrix->buffer_size()), Digest{*matrix, sum});
  }
  return fetch(sum, 1)[0];
}

std::string Trial::faults(double max_terms) const {
  const Product& p = product_;
  const int64_t entries = p.probe.slot({-1, 0, 0});
  const double terms = static_cast<double>(entries) * static_cast<double>(p.sizes().k);
  const bool has_long_sums = p.operation == Operation::multiply && LongSums::suit(p, entries);
  const Buffer sums =
      p.is_fused() || has_long_sums ? allocate(entries * tg::detail::bytes_of<Expectation>, 0) : nullptr;
  const Judge judge{{p, static_cast<Expectation*>(sums.get())}, static_cast<uint64_t>(terms / max_terms) + 1};
  const Buffer memory = allocate(sizeof(Report), 0);
  auto* const shared_report = static_cast<Report*>(memory.get());
  const auto judge_all = [&](int output, int64_t count) { for_each(count, JudgeOutput{judge, output, shared_report}); };
  if (has_long_sums) {
    const Buffer dots = allocate(entries * LongSums::parts * tg::detail::bytes_of<Dot>, 0);
    for_each(entries * LongSums::parts, LongSums{judge, static_cast<Dot*>(dots.get()), false});
    for_each(entries, LongSums{judge, static_cast<Dot*>(dots.get()), true});
  } else if (sums != nullptr) {
    judge_all(sums_for_the_others, entries);
  }
  if (p.probed) judge_all(calls_of_probe, entries);
  for (int i = 0; i < p.link_count; ++i) {
    if (p.links[i].writes()) judge_all(i, p.links[i].matrix.buffer_size());
  }
  if (p.c.computes_scales) judge_all(scales_of_c, p.c.scales.buffer_size());
  if (p.c.exists()) judge_all(c_itself, p.c.buffer_size());

  const Report report = fetch(shared_report, 1)[0];
  if (p.probe.calls != nullptr && fetch(p.probe.calls + entries, 1)[0] != 0)
    return "the epilogue was called out of range";
  return report.faults == 0 ? "" : describe(report);
}

}  // namespace support

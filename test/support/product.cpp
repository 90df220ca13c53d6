#include "product.hpp"

#include <algorithm>
#include <span>

namespace support {
namespace {

using tg::detail::round_up;

void resize_operand(Operand& operand, int64_t rows, int64_t cols, int64_t batches) {
  operand.resize(rows, cols, operand.grouped ? 1 : batches);
  if (!operand.scales.exists()) return;
  const auto blocks = [](int64_t size, int side) { return side == tg::whole ? 1 : (size + side - 1) / side; };
  for (Matrix* part : {&operand.scales, &operand.zeros})
    part->resize(blocks(rows, operand.block_rows), blocks(cols, operand.block_cols), batches);
}

// Two four-bit elements share a byte.
void align_to_bytes(Matrix& matrix) {
  if (matrix.packed() == 1) return;
  const bool side_by_side = matrix.stride < matrix.ld && matrix.lines() > 1;
  matrix.offset = round_up<int64_t>(matrix.offset, 2);
  matrix.stride = round_up<int64_t>(matrix.stride, 2);
  matrix.ld = round_up<int64_t>(std::max(matrix.ld, side_by_side ? matrix.batches * matrix.stride : 0), 2);
  if (matrix.stride > 0 && !side_by_side) matrix.stride = std::max(matrix.stride, matrix.lines() * matrix.ld);
}

void make_options_legal(Product& p) {
  tg::Options& options = p.options;
  const bool reads_c = p.operation == Operation::multiply && p.c.exists() && !p.c.computes_scales;
  if (!reads_c || p.has(LinkKind::combine_pairs)) options.beta = options.beta_imag = 0;
  if (p.c.element == Element::s32 || p.operation == Operation::quantize) options.alpha = 1;
  if (p.c.element == Element::s32) options.beta = options.beta != 0 ? 1 : 0;
  if (!is_complex(p.a.element)) options.alpha_imag = options.beta_imag = 0;
  // A solve's B is worked out from its solution, by a division by alpha.
  if (p.operation == Operation::solve && p.integers) options.alpha_imag = 0;
}

void choose_contents(Product& p) {
  for (Operand* operand : {&p.a, &p.b, &p.odd}) {
    const bool beside_wide = p.operation == Operation::quantize || is_wide(p.a.element) || is_wide(p.b.element);
    const bool is_weights = is_four_bit(operand->element) ||
                            (beside_wide && (is_narrow(operand->element) || p.operation == Operation::quantize));
    operand->content = is_weights ? Content::weights : Content::input;
  }
  if (p.operation == Operation::solve) p.a.content = Content::triangle;
  p.c.content = Content::output;
  for (Operand* operand : {&p.a, &p.b, &p.odd, &p.c}) {
    operand->scales.content = operand->computes_scales ? Content::output : Content::scales;
    operand->zeros.content = Content::zero_points;
  }
  for (Link& link : p.links) link.matrix.content = link.writes() ? Content::output : Content::operand;
  int salt = 0;
  for (Matrix* matrix : p.matrices()) matrix->salt = salt++;
}

}  // namespace

bool Product::is_fused() const {
  const auto is_fused_link = [](const Link& link) { return link.writes() || link.pairs(); };
  return operation == Operation::multiply && (odd.exists() || !c.exists() || is_narrow(c.element) || c.gathered ||
                                              std::ranges::any_of(links, is_fused_link));
}

bool Product::is_plain() const {
  return operation == Operation::multiply && has_wide_inputs() && !is_complex(a.element) && !is_fused() &&
         !is_indexed() && a.symmetry == Symmetry::none && b.symmetry == Symmetry::none;
}

std::vector<Matrix*> Product::matrices() {
  std::vector<Matrix*> all{&a, &b, &c};
  for (Link& link : links) all.push_back(&link.matrix);
  all.push_back(&odd);
  for (Operand* operand : {&a, &b, &odd, &c}) all.insert(all.end(), {&operand->scales, &operand->zeros});
  std::erase_if(all, [](const Matrix* matrix) { return !matrix->exists(); });
  return all;
}

void Product::resize(Sizes sizes) {
  auto [m, n, k, batches] = sizes;
  if (a.symmetry != Symmetry::none || is_in_place()) k = m;
  if (b.symmetry != Symmetry::none) n = k;
  if (operation == Operation::quantize) k = n;
  if (odd.exists() || std::ranges::any_of(links, &Link::pairs)) n += n % 2;
  groups.count = batches;
  resize_operand(a, m, k, batches);
  for (Operand* half : {&b, &odd}) resize_operand(*half, k, odd.exists() ? n / 2 : n, batches);

  const int64_t outputs = cuts_c(cut()) ? 1 : batches;
  for (Link& link : std::span(links, link_count)) {
    if (link.kind == LinkKind::combine_pairs) n /= 2;
    if (!link.has_row()) {
      link.matrix.resize(m, n, outputs);
    } else if (link.kind == LinkKind::reduce_all) {
      link.matrix.resize(1, 1, batches);
    } else if (link.kind == LinkKind::reduce_rows || link.kind == LinkKind::row_scale) {
      link.matrix.resize(1, m, cut() == Cut::m ? 1 : batches);
    } else {
      link.matrix.resize(1, n, cut() == Cut::n ? 1 : batches);
    }
    // By default all batches share a vector.
    if (link.has_row() && !link.reduces()) link.matrix.stride = 0;
  }
  resize_operand(c, m, n, c.computes_scales ? outputs : batches);
}

void Product::make_legal() {
  // A link that compares, and rounding to a few bits, would turn a small error into a large one.
  if (is_fused() || operation == Operation::quantize) integers = true;
  if (has(LinkKind::gelu_tanh)) integers = false;
  make_options_legal(*this);
  choose_contents(*this);
  odd.batches = b.batches;
  for (Operand* operand : {&a, &b, &odd, &c}) {
    if (operand->grouped) operand->indirect = false;
    for (Matrix* part : {&operand->scales, &operand->zeros}) {
      if (operand->batches == 1 && !operand->grouped) part->batches = 1;
    }
  }
  const bool has_one = has_wide_inputs() || is_16_bit(a.element) || is_16_bit(b.element) ||
                       (a.element == Element::s8 && !a.scales.exists() && !b.scales.exists());
  if (!has_one) a.option = b.option = tg::MaskOption::none;
  if (!c.exists()) c.option = tg::MaskOption::none;
  for (Link& link : links) {
    Matrix& matrix = link.matrix;
    if (link.has_row()) matrix.indirect = false;
    if (link.has_row() && matrix.stride > 0) matrix.stride = std::max(matrix.stride, matrix.ld);
    if (!link.is_like_c) continue;
    matrix.ld = c.ld;
    matrix.stride = c.stride;
    matrix.offset = c.offset;
    matrix.indirect = c.indirect;
  }
  for (Matrix* matrix : matrices()) align_to_bytes(*matrix);
}

}  // namespace support

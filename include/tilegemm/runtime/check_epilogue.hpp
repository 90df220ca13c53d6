// Refuses the library's own epilogues when their operands do not fit C.
#pragma once

#include "tilegemm/core/function_ref.hpp"
#include "tilegemm/runtime/check.hpp"

namespace tilegemm::detail {

inline Status check_addend(const ErasedView& addend, const Geometry& c) {
  const Geometry g = addend.other_side().geometry;
  TILEGEMM_TRY(check_geometry(addend));
  if (g.rows != c.rows || g.cols != c.cols) {
    return TILEGEMM_REFUSAL(invalid_argument, "D is %" PRId64 "x%" PRId64 " but C is %" PRId64 "x%" PRId64, g.rows,
                            g.cols, c.rows, c.cols);
  }
  TILEGEMM_TRY(check_input(addend, c));
  return check_pointer(addend, false);
}

// Checks the vectors and views that the link reads.
TILEGEMM_OUTLINE inline Status check_operands(const Link& link, const Geometry& c) {
  const LinkKind kind = link.spec.kind;
  if (const Status status = link.spec.adds() ? check_addend(link.view, c) : Status{}; !status.ok())
    return TILEGEMM_REFUSAL(invalid_argument, "in the epilogue add(D), %s", status.message());
  const Bytes& pointee = link.pointee;
  const bool aligned = pointee.data != nullptr && reinterpret_cast<uintptr_t>(pointee.data) % pointee.size == 0;
  if (link.spec.has_factor() && !aligned)
    return TILEGEMM_REFUSAL(invalid_argument, "the epilogue's factor is a null or misaligned pointer");
  if (!link.spec.has_vector() || (aligned && batches_fit(c.batches_or_groups(), link.batch_stride, pointee.size)))
    return {};
  return TILEGEMM_REFUSAL(
      invalid_argument, "the epilogue's %s %s %s",
      kind == LinkKind::row_bias || kind == LinkKind::row_scale ? "row" : "column",
      kind == LinkKind::row_bias || kind == LinkKind::col_bias ? "bias" : "scale",
      aligned ? "has a batch stride that overflows the address space" : "is a null or misaligned pointer");
}

// Each kind of call has a function of this type. It checks the call, and then uses the arguments that it makes of it.
using UseArguments = FunctionRef<Status(Arguments&)>;
using WithArguments = Status (*)(const CallSpec& spec, const Call& call, UseArguments use);

TILEGEMM_OUTLINE inline Status with_plain_arguments(const CallSpec& /*spec*/, const Call& call, UseArguments use) {
  Arguments arguments{call.a.values, call.b.values, call.c.values, call.options, call.links};
  TILEGEMM_TRY(check_arguments(arguments, call.planning));
  for (int i = 0; i < call.links.size() && !arguments.c.empty() && !call.planning; ++i)
    TILEGEMM_TRY(check_operands(call.links[i], arguments.c.geometry));
  return use(arguments);
}

}  // namespace tilegemm::detail

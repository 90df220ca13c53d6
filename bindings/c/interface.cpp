// The functions of <tilegemm/tilegemm.h>: the host path of the headers, on kernels from NVRTC.
#include "from_c.hpp"
#include "kernels.hpp"
#include "tilegemm/algorithm/entrywise.hpp"
#include "tilegemm/algorithm/in_place.hpp"
#include "tilegemm/algorithm/list.hpp"
#include "tilegemm/algorithm/past_groups.cuh"
#include "tilegemm/runtime/prepare.hpp"
#include "tilegemm/runtime/quantize.hpp"
#include "tilegemm/runtime/rules.hpp"
#include "tilegemm/runtime/run.hpp"
#include "tuning.hpp"

using namespace tilegemm;
using namespace tilegemm::detail;

namespace {

// No exception may reach C.
template <class Body>
tilegemm_status guarded(const Body& body) {
  Status status;
  try {
    status = body();
  } catch (const std::bad_alloc&) {
    status = TILEGEMM_REFUSAL(out_of_memory, "the host is out of memory");
  } catch (const std::exception& error) {
    status = TILEGEMM_REFUSAL(unsupported, "%s", error.what());
  }
  tilegemm_status result{static_cast<int32_t>(status.code()), static_cast<int32_t>(status.cuda_error()), "ok"};
  if (!status.ok()) std::snprintf(result.message, sizeof result.message, "%s", status.message());
  return result;
}

// Takes options that have been checked.
const tilegemm_allocator* allocator_of(const tilegemm_options* options) {
  return options == nullptr ? nullptr : options->allocator;
}

Plan act_on(const CCall& given, const tilegemm_allocator* allocator = nullptr) {
  const LinkTypes& links = interned(given.link_types);
  RuntimeDevice device(given.call.options, links, allocator);
  if (is_tuning_on()) return given.act(device, TunedAction{links, !given.call.planning});
  return given.act(device, given.call.planning ? plan_only : plan_and_run);
}

// For the functions that are no product.
Status read_plain_options(const tilegemm_options* given, Options& options, Math& math) {
  Selection selection;
  TILEGEMM_TRY(read_options(given, options, selection));
  math = selection.policy.math;
  if (selection.is_automatic && (given == nullptr || given->link_count == 0)) return {};
  return TILEGEMM_REFUSAL(invalid_argument, "only a product takes links or a policy");
}

// Returns use(the arguments, the program of their products, a device).
template <class Use>
Status with_triangle(const tilegemm_matrix* a, const tilegemm_matrix* b, const tilegemm_options* options,
                     const Use& use) {
  InPlaceArguments arguments = {};
  ViewSpec of_a;
  ViewSpec of_b;
  Math math = {};
  TILEGEMM_TRY(read_view('A', a, arguments.a, of_a));
  TILEGEMM_TRY(read_view('B', b, arguments.b, of_b));
  TILEGEMM_TRY(read_plain_options(options, arguments.options, math));
  TILEGEMM_TRY(status_of(check_in_place<0>(of_a, of_b, math)));
  RuntimeDevice device(arguments.options, interned({}), allocator_of(options));
  return use(arguments, kept_program(update_signature(of_a, of_b), {{.math = math}}), device);
}

tilegemm_status in_place(InPlace operation, const tilegemm_matrix* a, const tilegemm_matrix* b,
                         const tilegemm_options* options) {
  return guarded([&] {
    return with_triangle(a, b, options, [&](const InPlaceArguments& arguments, const Program& program, Device& device) {
      return run_in_place(arguments, program.signature.out, operation, device, [&](const Arguments& product) {
        return multiply(product, false, program, device, plan_and_run).status;
      });
    });
  });
}

Status check_room_for(const tilegemm_plan* plan) {
  TILEGEMM_TRY(check_struct("the plan", plan, sizeof *plan));
  return plan->policy == nullptr ? Status{} : check_struct("the plan's policy", plan->policy, sizeof *plan->policy);
}

Status write_plan(const Plan& plan, tilegemm_plan& out) {
  const Option& option = plan.decision.choice.best;
  out.workspace_bytes = plan.workspace_bytes;
  out.estimated_clocks = option.candidate.entry < 0 ? 0 : option.clocks;
  std::snprintf(out.description, sizeof out.description, "%s", describe_plan(plan.status, plan.decision).c_str());
  if (out.policy != nullptr)
    for_each_field(plan.policy, *out.policy, [](auto ours, int32_t& theirs) { theirs = static_cast<int32_t>(ours); });
  return plan.status;
}

Status read_operand(int32_t operand, const tilegemm_matrix* input, Math math, ErasedView& view,
                    const MethodModel*& method) {
  if (operand != TILEGEMM_A && operand != TILEGEMM_B)
    return TILEGEMM_REFUSAL(invalid_argument, "the operand %d is unknown", operand);
  ViewSpec spec;
  TILEGEMM_TRY(read_view(operand == TILEGEMM_A ? 'A' : 'B', input, view, spec));
  TILEGEMM_TRY(status_of(check_preparing<0>(spec, math)));
  method = model_for(spec.element(), math);
  return {};
}

}  // namespace

int32_t tilegemm_version() {
  return 10000 * TILEGEMM_VERSION_MAJOR + 100 * TILEGEMM_VERSION_MINOR + TILEGEMM_VERSION_PATCH;
}

tilegemm_status tilegemm_gemm(const tilegemm_matrix* a, const tilegemm_matrix* b, const tilegemm_matrix* c,
                              const tilegemm_options* options) {
  return guarded([&] {
    CCall given;
    TILEGEMM_TRY(given.read(a, b, c, options));
    return act_on(given, allocator_of(options)).status;
  });
}

tilegemm_status tilegemm_plan_gemm(const tilegemm_matrix* a, const tilegemm_matrix* b, const tilegemm_matrix* c,
                                   const tilegemm_options* options, tilegemm_plan* plan) {
  return guarded([&] {
    TILEGEMM_TRY(check_room_for(plan));
    CCall given;
    TILEGEMM_TRY(given.read(a, b, c, options));
    given.call.planning = true;
    return write_plan(act_on(given), *plan);
  });
}

tilegemm_status tilegemm_precompile(const tilegemm_matrix* a, const tilegemm_matrix* b, const tilegemm_matrix* c,
                                    const tilegemm_options* options, int32_t capability) {
  return guarded([&] {
    if (capability < 75)
      return TILEGEMM_REFUSAL(invalid_argument, "the capability is %d, but must be 75 or more", capability);
    const Target target = DeviceFacts{.sm = capability}.best_code();
    CCall given;
    TILEGEMM_TRY(given.read(a, b, c, options));
    return precompile(kernels_of(*given.program, target), interned(given.link_types), target);
  });
}

tilegemm_status tilegemm_gemm_list(const tilegemm_product* products, int64_t count, int32_t input_type,
                                   int32_t output_type, const tilegemm_options* options) {
  return guarded([&] {
    Options plain;
    Math math = {};
    std::vector<ListedProduct> members;
    TILEGEMM_TRY(read_plain_options(options, plain, math));
    TILEGEMM_TRY(read_products(products, count, members));
    if (alpha_of(plain) != 1 || beta_of(plain) != 0)
      return TILEGEMM_REFUSAL(invalid_argument,
                              "each product of a list has its own alpha and beta, so the options' must be 1 and 0");
    const ProductList list{members.data(), count, static_cast<ElementType>(clamp<int32_t>(input_type, 0, TILEGEMM_S64)),
                           static_cast<ElementType>(clamp<int32_t>(output_type, 0, TILEGEMM_S64))};
    TILEGEMM_TRY(status_of(check_list<0>(list.in, list.out, math)));
    RuntimeDevice device(plain, interned({}), allocator_of(options));
    return run_list(list, plain, device, [&](int64_t i) {
      const ListedProduct& p = members[i];
      const Signature signature =
          signature_of({{{list.in}, p.a.layout}, {{list.in}, p.b.layout}, {{list.out}, p.c.layout}});
      return multiply(arguments_of(list, i, plain), false, kept_program(signature, {{.math = math}}), device,
                      plan_and_run)
          .status;
    });
  });
}

tilegemm_status tilegemm_solve(const tilegemm_matrix* a, const tilegemm_matrix* b, const tilegemm_options* options) {
  return in_place(InPlace::solve, a, b, options);
}

tilegemm_status tilegemm_multiply_in_place(const tilegemm_matrix* a, const tilegemm_matrix* b,
                                           const tilegemm_options* options) {
  return in_place(InPlace::multiply, a, b, options);
}

tilegemm_status tilegemm_plan_solve(const tilegemm_matrix* a, const tilegemm_matrix* b, const tilegemm_options* options,
                                    tilegemm_plan* plan) {
  return guarded([&] {
    TILEGEMM_TRY(check_room_for(plan));
    return with_triangle(a, b, options, [&](const InPlaceArguments& arguments, const Program& program, Device& device) {
      const auto plan_product = [&](const Arguments& product) {
        return multiply(product, true, program, device, plan_only);
      };
      return write_plan(plan_in_place(arguments, program.signature.out, device, plan_product), *plan);
    });
  });
}

tilegemm_status tilegemm_quantize(const tilegemm_matrix* x, const tilegemm_matrix* to,
                                  const tilegemm_options* options) {
  return guarded([&] {
    ErasedView from = {};
    ErasedMatrix codes;
    ViewSpec of_x;
    ViewSpec of_codes;
    Options plain;
    Math math = {};
    TILEGEMM_TRY(read_view('X', x, from, of_x));
    TILEGEMM_TRY(read_matrix('C', to, codes, of_codes));
    TILEGEMM_TRY(read_plain_options(options, plain, math));
    TILEGEMM_TRY(status_of(check_quantizing<0>(of_x, of_codes)));
    RuntimeDevice device(plain);
    return run_quantizing(from, of_x.element(), codes, of_codes, plain, device);
  });
}

tilegemm_status tilegemm_prepared_bytes(int32_t operand, const tilegemm_matrix* input, int32_t math, size_t* bytes) {
  return guarded([&] {
    if (bytes == nullptr) return TILEGEMM_REFUSAL(invalid_argument, "bytes is a null pointer");
    ErasedView view = {};
    const MethodModel* method = nullptr;
    TILEGEMM_TRY(read_operand(operand, input, static_cast<Math>(math), view, method));
    TILEGEMM_TRY(check_geometry(view));
    *bytes = bytes_to_prepare(view, *method);
    return Status{};
  });
}

tilegemm_status tilegemm_prepare(int32_t operand, tilegemm_matrix* input, const tilegemm_options* options) {
  return guarded([&] {
    Options plain;
    Math math = {};
    ErasedView view = {};
    const MethodModel* method = nullptr;
    TILEGEMM_TRY(read_plain_options(options, plain, math));
    TILEGEMM_TRY(read_operand(operand, input, math, view, method));
    RuntimeDevice device(plain);
    Geometry::Planes planes;
    TILEGEMM_TRY(make_planes(view, *method, plain.workspace, device, planes));
    input->prepared = planes.memory;
    input->flags = (input->flags & ~uint64_t{TILEGEMM_PREPARED_ALONG_K}) |
                   (planes.k_runs_through_memory ? TILEGEMM_PREPARED_ALONG_K : 0);
    return Status{};
  });
}

tilegemm_status tilegemm_change_entries(const tilegemm_matrix* matrix, int32_t change, const void* factor,
                                        const tilegemm_options* options) {
  return guarded([&] {
    ErasedView view = {};
    ViewSpec spec;
    Options plain;
    Math math = {};
    TILEGEMM_TRY(read_view('C', matrix, view, spec));
    TILEGEMM_TRY(read_plain_options(options, plain, math));
    if (!is_wide(spec.element()) || is_16_bit(spec.element()) || spec != ViewSpec{{spec.element()}, spec.layout})
      return TILEGEMM_REFUSAL(invalid_argument, "C must be a plain dense matrix of F32, F64, C32 or C64");
    if (change < TILEGEMM_KEEP_REAL_PART || change > TILEGEMM_CLEAR_IF_ZERO)
      return TILEGEMM_REFUSAL(invalid_argument, "the change %d is unknown", change);
    TILEGEMM_TRY(check_geometry(view));
    TILEGEMM_TRY(check_options(plain, view.is_complex));
    if (view.empty()) return Status{};
    TILEGEMM_TRY(check_output(view, false));
    if (change != TILEGEMM_KEEP_REAL_PART &&
        (factor == nullptr || reinterpret_cast<uintptr_t>(factor) % view.element_bytes != 0))
      return TILEGEMM_REFUSAL(invalid_argument, "the factor is a null or misaligned pointer");
    RuntimeDevice device(plain);
    return run_entrywise(view, spec.element(), static_cast<EntryChange>(change), factor, plain, device);
  });
}

tilegemm_status tilegemm_clear_past_groups(const tilegemm_matrix* matrix, const tilegemm_options* options) {
  return guarded([&] {
    ErasedView view = {};
    ViewSpec spec;
    Options plain;
    Math math = {};
    TILEGEMM_TRY(read_view('C', matrix, view, spec));
    TILEGEMM_TRY(read_plain_options(options, plain, math));
    TILEGEMM_TRY(check_geometry(view));
    if (view.layout == Layout::col_major) view.transpose();
    const Geometry& g = view.geometry;
    if (!is_wide(spec.element()) || !g.side.has_groups() || g.side.of_cols || g.side.has_index() ||
        g.batch_count != 1 || g.indirect)
      return TILEGEMM_REFUSAL(
          invalid_argument,
          "C must be one matrix of 16 bits or more, row-major with grouped rows or column-major with grouped columns");
    if (view.empty()) return Status{};
    TILEGEMM_TRY(check_output(view, false));
    TILEGEMM_TRY(check_ends(view, false));
    RuntimeDevice device(plain);
    DeviceFacts facts;
    TILEGEMM_TRY(device.open(facts));
    device.launch(
        element_kernel(Family::past_groups, spec.element()),
        sm_limit(plain.max_sms, facts)
            .grid_for(min<int64_t>(g.rows, int64_t{4} * facts.multiprocessors), PastGroupsKernel<float>::threads),
        Params(device_matrix<char>(view), g.side.groups));
    return device.status();
  });
}

tilegemm_status tilegemm_release_scratch() { return guarded(trim_scratch_pools); }

#include "erased.hpp"

#include <algorithm>
#include <set>

#include "c_arguments.hpp"
#include "from_c.hpp"
#include "planning.hpp"
#include "tilegemm/algorithm/in_place.hpp"
#include "tilegemm/runtime/prepare.hpp"
#include "tilegemm/runtime/quantize.hpp"

namespace support {
namespace {

namespace detail = tg::detail;
using detail::CCall;
using detail::ViewSpec;

void require(const tg::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

// A file that is compiled from the headers has only the kernels that its program lists, but the tests' sources have
// more.
class ListedOnly final : public detail::Device {
 public:
  ListedOnly(detail::Device& device, const detail::Program& program)
      : device_(device), listed_(std::make_unique<detail::KernelList>(kernels_of(program))) {}

  tg::Status open(detail::DeviceFacts& facts) override { return device_.open(facts); }
  void load(const detail::Signature& signature, const detail::Decision& decision) override {
    device_.load(signature, decision);
    note(device_.status());
  }
  tg::Status allocate(void*& memory, size_t bytes) override { return device_.allocate(memory, bytes); }
  void release(void* memory) override {
    device_.release(memory);
    note(device_.status());
  }
  void encode(detail::arch::TensorMap& map, const detail::TensorLayout& layout) override {
    device_.encode(map, layout);
    note(device_.status());
  }

  void launch(const detail::KernelSpec& kernel, const detail::Grid& grid, const detail::Params& params) override {
    if (std::count(listed_->specs, listed_->specs + listed_->count, kernel) == 0)
      throw std::runtime_error(std::string("the program does not list its kernel ") + name_of(kernel.family));
    device_.launch(kernel, grid, params);
    note(device_.status());
  }

 private:
  detail::Device& device_;
  std::unique_ptr<detail::KernelList> listed_;
};

tg::Plan multiply(const Runner& path, const Product& p, bool planning, detail::Action action) {
  const CArguments given(p, path);
  CCall call;
  if (const tg::Status status = call.read(given.a, given.b, given.c, &given.options); !status.ok()) return {status};
  call.call.planning = planning;
  const auto device = open_device(call.call.options, call.link_types);
  // The benchmark's tools time automatic paths, which list every kernel anyway.
  if (path.automatic) return call.act(*device, action);
  ListedOnly listed(*device, *call.program);
  return call.act(listed, action);
}

// The two views of an operation that is no product.
struct TwoViews {
  TwoViews(const Runner& path, const Product& p) {
    const CArguments given(p, path);
    const bool quantizes = p.operation == Operation::quantize;
    require(detail::read_view(quantizes ? 'X' : 'A', given.a, a, of_a));
    require(detail::read_matrix(quantizes ? 'C' : 'B', given.c, c, of_c));
    require(detail::read_options(&given.options, options, selection));
  }

  // Unlike a user's, a test's solve may give its products a policy.
  [[nodiscard]] const detail::Program& program() const { return kept_program(update_signature(of_a, of_c), selection); }

  detail::ErasedView a = {};
  detail::ErasedMatrix c;
  ViewSpec of_a;
  ViewSpec of_c;
  tg::Options options;
  detail::Selection selection;
};

detail::InPlace in_place_of(const Product& p) {
  return p.operation == Operation::solve ? detail::InPlace::solve : detail::InPlace::multiply;
}

tg::Status run(const Runner& path, const Product& p) {
  if (p.operation == Operation::multiply) return multiply(path, p, false, detail::plan_and_run).status;
  const TwoViews x(path, p);
  const auto device = open_device(x.options, {});
  if (!p.is_in_place()) return run_quantizing(x.a, p.a.element, x.c, x.of_c, x.options, *device);
  return run_in_place({x.a, x.c.values, x.options}, p.c.element, in_place_of(p), *device,
                      [&](const detail::Arguments& update) {
                        return detail::multiply(update, false, x.program(), *device, detail::plan_and_run).status;
                      });
}

tg::Plan plan(const Runner& path, const Product& p) {
  if (p.operation == Operation::multiply) return multiply(path, p, true, detail::plan_only);
  if (!p.is_in_place()) return {};
  const TwoViews x(path, p);
  const auto device = open_device(x.options, {});
  return plan_in_place({x.a, x.c.values, x.options}, p.c.element, *device, [&](const detail::Arguments& update) {
    return detail::multiply(update, true, x.program(), *device, detail::plan_only);
  });
}

// Prepares the input at an odd address, in memory full of NaN.
Buffer prepare(const Runner& path, Product& p, bool of_a) {
  const CArguments given(p, path);
  detail::ErasedView view = {};
  ViewSpec spec;
  require(detail::read_view(of_a ? 'A' : 'B', of_a ? given.a : given.b, view, spec));
  const detail::MethodModel& method = *model_for(p.a.element, p.math);
  const int64_t bytes = bytes_to_prepare(view, method);
  Buffer memory = allocate(bytes + 1, 0xFF);
  require(make_planes(view, method, {static_cast<char*>(memory.get()) + 1, bytes},
                      *open_device(detail::with_named_stream(p.options), {}), (of_a ? p.a : p.b).planes));
  return memory;
}

// The functions of a path keep a copy of it that has none.
Runner running(const Runner& choice) {
  Runner path = choice;
  const auto kept = std::make_shared<const Runner>(choice);
  path.run = [kept](const Product& p) { return run(*kept, p); };
  path.plan = [kept](const Product& p) { return plan(*kept, p); };
  path.run_as = [kept](const Product& p, const detail::Candidate& option) {
    return multiply(*kept, p, false, forcing(option)).status;
  };
  if (path.policy.math == tg::Math::emulated)
    path.prepare = [kept](Product& p, bool of_a) { return prepare(*kept, p, of_a); };
  return path;
}

void list_kernels(const Runner& path, detail::Target target, detail::KernelList& list, detail::LinkTypes& links) {
  const Product p = path.product({16, 16, 4});
  if (p.operation != Operation::multiply) {
    const TwoViews x(path, p);
    if (!p.is_in_place()) return list_quantizing(list, p.a.element, destination_of(x.of_c));
    list = kernels_of(x.program(), target);
    return list_in_place(list, p.c.element, in_place_of(p));
  }
  const CArguments given(p, path);
  CCall call;
  require(call.read(given.a, given.b, given.c, &given.options));
  list = kernels_of(*call.program, target);
  for (const ViewSpec& input : {call.spec.a, call.spec.b}) {
    const detail::KernelList preparing = preparing_kernels(input, p.math);
    if (p.is_plain() && target.includes(detail::planes_need) && preparing.count > 0) list.add(preparing.specs[0]);
  }
  links = owned(call.link_types);
}

}  // namespace

// The policy goes to the call as it was written, so that the library fills in its defaults.
Runner path(const tg::Policy& policy, const Product& blank) {
  Runner choice = path_for(policy.math, blank);
  choice.automatic = false;
  choice.policy = policy;
  Runner result = running(choice);
  if (blank.operation == Operation::multiply) result.policy = path_for(policy, blank).policy;
  return result;
}

Runner path(tg::Math math, const Product& blank) { return running(path_for(math, blank)); }

std::vector<PathKernel> kernels_of(const std::vector<Runner>& paths, detail::Target target) {
  std::vector<PathKernel> kernels;
  std::set<std::string> seen;
  for (const Runner& path : paths) {
    if (path.is_header_only) continue;
    const auto list = std::make_unique<detail::KernelList>();
    detail::LinkTypes links;
    list_kernels(path, target, *list, links);
    for (const detail::KernelSpec& spec : std::span(list->specs, list->count)) {
      if (seen.insert(declaration_of(spec, links)).second) kernels.push_back({spec, links});
    }
  }
  return kernels;
}

}  // namespace support

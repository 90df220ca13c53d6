// The kernels for lists of products, in the simulator and on the GPU.
#include "list.hpp"

#include <bit>

#include "support/launch.hpp"
#include "support/require_ok.hpp"

using namespace algebra;
using support::require_ok;
using tg::detail::element_type_of;
using tg::detail::ListedProduct;

namespace {

template <class In, class Out>
tg::Status multiply(const List<In, Out>& list, const tg::Options& options = {}) {
  std::vector<ListedProduct> products;
  for (size_t i = 0, first = 0; i < list.m.size(); first += list.sizes[i++]) {
    const auto layout = [](tg::blas::Op op) {
      return op == tg::blas::Op::n ? tg::Layout::col_major : tg::Layout::row_major;
    };
    products.push_back({list.m[i],
                        list.n[i],
                        list.k[i],
                        {static_cast<const void*>(list.a.data() + first), list.lda[i], layout(list.transa[i])},
                        {static_cast<const void*>(list.b.data() + first), list.ldb[i], layout(list.transb[i])},
                        {static_cast<const void*>(list.c.data() + first), list.ldc[i], tg::Layout::col_major},
                        list.alpha[i],
                        list.beta[i],
                        true,
                        list.sizes[i]});
  }
  constexpr auto in = element_type_of<In>;
  constexpr auto out = element_type_of<Out>;
  return tg::detail::Backend<support::Place>::multiply_list<tg::Math::native, in, out>(
      {products.data(), std::ssize(products), in, out}, options,
      [](int64_t /*index*/) { return tg::Status(tg::StatusCode::unsupported, cudaSuccess, "none is large"); });
}

template <class In, class Out>
void check_list(int count, int64_t longest, const tg::Options& options = {}) {
  const List<In, Out> list(mixed_groups(count, longest));
  require_ok(multiply(list, options));
  list.require_products();
}

// The largest tile must fit Turing's shared memory.
static_assert(tg::detail::list_candidate(element_type_of<__half>, element_type_of<float>, tg::detail::large_tile)
                  .kernel.shared_bytes <= 65536);

}  // namespace

TEST_CASE("each product of a list is as if alone", "[list][sanitize]") {
  check_list<__half, float>(on_gpu() ? 600 : 12, on_gpu() ? 300 : 130);
  check_list<double, double>(on_gpu() ? 100 : 12, on_gpu() ? 300 : 130, {.max_sms = 3});
  // These are more products than one launch holds.
  check_list<__half, float>(150, 4);
#ifndef __CUDACC__
  const tg::detail::DeviceFacts usual =
      std::exchange(support::Place::facts(), {75, 40, 65536, 65536, 200, {75}, false});
  check_list<double, double>(8, 100);
  support::Place::facts() = usual;
#endif
}

TEST_CASE("the quick check of a list passes nothing that the full one refuses", "[list]") {
  Random random(1);
  const auto size = [&] { return random.one_in(12) ? random.pick<int64_t>({-1, 0, 1 << 17}) : 1 + random.below(6); };
  // The addresses are close together, so that many matrices overlap or only touch.
  const auto matrix = [&] {
    const uintptr_t address = random.one_in(20) ? random.pick({0, 4097}) : 4096 + 4 * random.below(64);
    return tg::detail::ListedMatrix{std::bit_cast<const void*>(address), size() + 2,
                                    random.pick({tg::Layout::row_major, tg::Layout::col_major})};
  };
  int passed = 0;
  for (int i = 0; i < 20000; ++i) {
    const ListedProduct product{size(),   size(), size(), matrix(),         matrix(),
                                matrix(), 1,      0,      random.one_in(2), random.one_in(2) ? 1 : size()};
    const tg::detail::ProductList list{&product, 1, element_type_of<__half>, element_type_of<float>};
    if (!is_plainly_valid(list, product)) continue;
    ++passed;
    require_ok(check_arguments(arguments_of(list, 0, {}), false));
  }
  CHECK(passed > 200);
}

TEST_CASE("a list with one bad product writes nothing", "[list]") {
  List<double, double> list({{4, 4, 4}, {9, 4, 4}});
  list.ldc[1] = 8;
  CHECK(std::string(multiply(list).message()).starts_with("in product 1 of the list, C has leading dimension 8"));
  list.ldc[1] = 16;
  const int depth = std::exchange(list.k[1], -1);
  CHECK(multiply(list).code() == tg::StatusCode::invalid_argument);
  list.k[1] = depth;
  CHECK(multiply(list, {.batch_invariant = true}).code() == tg::StatusCode::unsupported);
  list.require_untouched();
}

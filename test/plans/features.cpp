#include "features.hpp"

namespace plans {

const std::vector<Feature>& features() {
  using Native = tg::detail::Automatic<tg::Math::native>;
  using Emulated = tg::detail::Automatic<tg::Math::emulated>;
  static const std::vector<Feature> all{
      {"halves", halves<Native>},
      {"floats", floats<Emulated>},
      {"floats", floats<tg::detail::Automatic<tg::Math::tf32>>},
      {"doubles", doubles<Emulated>},
      {"masks", masks<Native>},
      {"hermitian", hermitian<Emulated>},
      {"pairs", pairs<Native>},
      {"gathered_floats", gathered_floats<Emulated>},
      {"groups_along_m", groups_along_m<Native>},
      {"groups_along_n", groups_along_n<Native>},
      {"groups_along_k", groups_along_k<Native>},
      {"integers", integers<Native>},
      {"gathered_fp8", gathered_fp8<tg::detail::Automatic<tg::Math::fp8_fast_sum>>},
      {"quantized", quantized<Native>},
      {"four_bits", four_bits<Native>},
      {"widened", widened<Native>},
  };
  return all;
}

}  // namespace plans

// A user's C++ file that links nothing but the runtime library. Without a GPU it checks the refusal.
#include <cstring>
#include <tilegemm/tilegemm.cuh>

namespace tg = tilegemm;

int main() {
  const auto square = tg::row_major<float>(nullptr, 64, 64);
#ifdef OWN_FUNCTOR
  const auto activation = [](float x, tg::Coord /*at*/) { return x; };
#else
  const tg::epilogue::Relu activation;
#endif
  const tg::Plan plan = tg::plan(square, square, square, {}, activation);
  std::puts(plan.describe().c_str());
  return plan.status.ok() || std::strstr(plan.status.message(), "no CUDA driver or GPU") != nullptr ? 0 : 1;
}

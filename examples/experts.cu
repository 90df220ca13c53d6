// A mixture-of-experts layer, forward and backward, in one graph. The host never sees a group's size, so the same graph
// serves every routing. Each replay is checked against plain loops.
#include <numeric>

#include "example.cuh"

namespace {

using bf16 = __nv_bfloat16;
constexpr int tokens = 300, width = 128, hidden = 96, experts = 16, chosen = 2, rows = tokens * chosen;

// Each token has a row for each of its experts, and the rows are sorted by expert.
struct Routing {
  int ends[experts];
  int token[rows];
  int slot[rows];  // token * chosen + its place among the token's experts
  float weight[rows];
};

__host__ __device__ float logistic(float x) { return 1 / (1 + expf(-x)); }

// Takes the gradient of a hidden value, and writes those of its gate and its other factor. Returns the weighted value,
// which the second weights' gradient needs.
struct GateGradient {
  const bf16* before;
  bf16* gradients;
  const float* weight;

  __device__ float operator()(float x, tg::Coord at) const {
    const std::int64_t i = 2 * (at.row * hidden + at.col);
    const float gate = before[i], up = before[i + 1], share = logistic(gate);
    gradients[i] = weight[at.row] * x * up * share * (1 + gate * (1 - share));
    gradients[i + 1] = weight[at.row] * x * gate * share;
    return weight[at.row] * gate * share * up;
  }
};

__global__ void add_slots(const bf16* slots, bf16* sums) {
  float sum = 0;
  for (int j = 0; j < chosen; ++j) sum += static_cast<float>(slots[(blockIdx.x * chosen + j) * width + threadIdx.x]);
  sums[blockIdx.x * width + threadIdx.x] = sum;
}

// Some experts get many tokens, and those from `used` on get none.
Routing route(std::minstd_rand& generator, int used) {
  std::vector<int> expert(rows);
  for (int slot = 0; slot < rows; slot += chosen) {
    const auto first = static_cast<int>(generator() % (1 + generator() % used));
    for (int j = 0; j < chosen; ++j) expert[slot + j] = (first + j) % used;
  }
  Routing routing = {};
  std::iota(routing.slot, routing.slot + rows, 0);
  std::ranges::sort(routing.slot, {}, [&](int slot) { return expert[slot] * rows + slot; });
  for (int row = 0; row < rows; ++row) {
    routing.token[row] = routing.slot[row] / chosen;
    routing.weight[row] = std::uniform_real_distribution<float>(0.1F, 0.9F)(generator);
    ++routing.ends[expert[row]];
  }
  std::partial_sum(routing.ends, routing.ends + experts, routing.ends);
  return routing;
}

struct Results {
  std::vector<float> y = std::vector<float>(tokens * width);
  std::vector<float> d_first = std::vector<float>(experts * 2 * hidden * width);
  std::vector<float> d_second = std::vector<float>(experts * width * hidden);
};

Results by_loops(const Routing& routing, const std::vector<float>& x, const std::vector<float>& dy,
                 const std::vector<float>& first, const std::vector<float>& second) {
  Results results;
  for (int row = 0, expert = 0; row < rows; ++row) {
    while (row >= routing.ends[expert]) ++expert;
    const int token = routing.token[row] * width;
    const float weight = routing.weight[row];
    for (int j = 0; j < hidden; ++j) {
      const int gates = (expert * hidden + j) * 2 * width, ups = gates + width;
      const float gate = std::inner_product(&x[token], &x[token] + width, &first[gates], 0.0F);
      const float up = std::inner_product(&x[token], &x[token] + width, &first[ups], 0.0F);
      const float share = logistic(gate);
      float d_hidden = 0;
      for (int i = 0; i < width; ++i) {
        const int at = (expert * width + i) * hidden + j;
        results.y[token + i] += weight * gate * share * up * second[at];
        results.d_second[at] += weight * gate * share * up * dy[token + i];
        d_hidden += weight * dy[token + i] * second[at];
      }
      for (int i = 0; i < width; ++i) {
        results.d_first[gates + i] += d_hidden * up * share * (1 + gate * (1 - share)) * x[token + i];
        results.d_first[ups + i] += d_hidden * gate * share * x[token + i];
      }
    }
  }
  return results;
}

}  // namespace

int main() {
  namespace ep = tg::epilogue;
  // An expert's first weights have the rows of its gate and its up projection by turns.
  constexpr int first_size = 2 * hidden * width, second_size = width * hidden;
  const Array<bf16> x(tokens * width), dy(tokens * width), y(tokens * width, 0), slots(rows * width, 0);
  const Array<bf16> first(experts * first_size, 0.1F), second(experts * second_size, 0.1F);
  const Array<bf16> d_first(first.size(), 0), d_second(second.size(), 0);
  const Array<bf16> before(rows * 2 * hidden, 0), d_before(before.size(), 0), h(rows * hidden, 0);
  const Array<char> routing_memory(sizeof(Routing), 0), workspace(1 << 20, 0);
  auto* const routing = reinterpret_cast<Routing*>(routing_memory.data());

  cudaStream_t stream = nullptr;
  require(cudaStreamCreate(&stream));
  cudaGraphExec_t layer = capture(stream, [&] {
    const tg::Options options{.stream = stream, .workspace = {workspace.data(), workspace.size()}};
    const tg::Groups groups = tg::groups(routing->ends, experts);
    const auto routed = [&](const Array<bf16>& array) {
      return tg::row_major(array.data(), tokens, width).gathered(routing->token, rows).grouped(groups);
    };
    const auto hiddens = tg::row_major(h.data(), rows, hidden).grouped(groups);
    const auto w1 = tg::row_major(first.data(), 2 * hidden, width).batched(experts, first_size);
    const auto w2 = tg::row_major(second.data(), width, hidden).batched(experts, second_size);

    require(tg::gemm(routed(x), w1.transposed(), hiddens, options,
                     ep::chain(ep::store(tg::row_major(before.data(), rows, 2 * hidden)), ep::SwiGlu{})));
    require(tg::gemm(hiddens, w2.transposed(),
                     tg::row_major(slots.data(), rows, width).gathered(routing->slot, rows).grouped(groups), options,
                     ep::row_scale(routing->weight)));
    add_slots<<<tokens, width, 0, stream>>>(slots.data(), y.data());

    require(tg::gemm(routed(dy), w2, hiddens, options, GateGradient{before.data(), d_before.data(), routing->weight}));
    require(tg::gemm(routed(dy).transposed(), hiddens,
                     tg::row_major(d_second.data(), width, hidden).batched(experts, second_size), options));
    require(tg::gemm(tg::row_major(d_before.data(), rows, 2 * hidden).grouped(groups).transposed(), routed(x),
                     tg::row_major(d_first.data(), 2 * hidden, width).batched(experts, first_size), options));
  });

  std::minstd_rand generator;  // NOLINT(bugprone-random-generator-seed): runs should repeat
  for (const int used : {experts, 5, 2}) {
    const Routing next = route(generator, used);
    require(cudaMemcpyAsync(routing, &next, sizeof next, cudaMemcpyDefault, stream));
    require(cudaGraphLaunch(layer, stream));
    const Results expected = by_loops(next, x.to_host(), dy.to_host(), first.to_host(), second.to_host());
    require_close(y.to_host(), expected.y, 0x1p-7);
    require_close(d_first.to_host(), expected.d_first, 0x1p-7);
    require_close(d_second.to_host(), expected.d_second, 0x1p-7);
  }
}

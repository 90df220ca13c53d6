// A language model's loss that never stores the logits. The usual way stores them, and reads them again in a kernel.
#include <cub/block/block_reduce.cuh>

#include "cublas_linear.cuh"

namespace {

constexpr int tokens = 4096, width = 768, vocabulary = 50304;

// Keeps the logit of each token's label.
struct KeepLabelled {
  const int* labels;
  float* kept;

  __device__ float operator()(float logit, tg::Coord at) const {
    if (at.col == __ldg(labels + at.row)) kept[at.row] = logit;
    return logit;
  }
};

__global__ void subtract(float* losses, const float* labelled) {
  const unsigned token = blockIdx.x * blockDim.x + threadIdx.x;
  losses[token] -= labelled[token];
}

// Each block takes one token. These logits are so small that their maximum need not be subtracted first.
__global__ void losses_of(const Eight* logits, const int* labels, float* losses) {
  __shared__ cub::BlockReduce<float, 256>::TempStorage temp;
  const Eight* const row = logits + std::size_t{blockIdx.x} * (vocabulary / 8);
  float sum = 0;
  for (unsigned i = threadIdx.x; i < vocabulary / 8; i += 256) {
    const Eight eight = row[i];
    for (const bf16 logit : eight.values) sum += __expf(logit);
  }
  sum = cub::BlockReduce<float, 256>(temp).Sum(sum);
  const int label = labels[blockIdx.x];
  if (threadIdx.x == 0) losses[blockIdx.x] = logf(sum) - static_cast<float>(row[label / 8].values[label % 8]);
}

}  // namespace

int main() {
  namespace ep = tg::epilogue;
  const Array<bf16> x(tokens * width), embeddings(vocabulary * width, 1.0F / 16), logits(tokens * vocabulary, 0);
  const Array<float> labelled(tokens, 0), ours(tokens, 0), theirs(tokens, 0);
  const Array<int> labels(tokens, 0);
  std::vector<int> chosen(tokens);
  for (int token = 0; token < tokens; ++token) chosen[token] = token * 7919 % vocabulary;
  require(cudaMemcpy(labels.data(), chosen.data(), tokens * sizeof(int), cudaMemcpyDefault));

  const auto fused = [&] {
    require(tg::gemm(
        tg::row_major(x.data(), tokens, width), tg::col_major(embeddings.data(), width, vocabulary),
        tg::discard(tokens, vocabulary), {},
        ep::chain(KeepLabelled{labels.data(), labelled.data()}, ep::reduce_rows(ep::LogSumExp{}, ours.data()))));
    subtract<<<tokens / 256, 256>>>(ours.data(), labelled.data());
  };
  const auto usual = [&] {
    cublas_linear(x.data(), embeddings.data(), logits.data(), tokens, vocabulary, width);
    losses_of<<<tokens, 256>>>(reinterpret_cast<Eight*>(logits.data()), labels.data(), theirs.data());
  };

  fused();
  usual();
  // The usual way rounds the logits to bfloat16.
  require_close(ours.to_host(), theirs.to_host(), 0x1p-10);
  race(nullptr, fused, usual);
}

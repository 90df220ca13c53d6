// Products across ranks against the same product on one GPU. Each rank is a process, and has all the data to check
// with.
#include <map>
#include <tilegemm/complex.cuh>

#include "../../examples/ranks.cuh"

namespace {

using std::int64_t;
using tg::Layout;
using tg::nccl::share;

// Small integers with a margin round them, which a stray store would change.
template <class T, Layout L>
struct Matrix {
  static constexpr int parts = tg::detail::parts_of<T>;
  Array<tg::detail::RealOf<T>> memory;
  tg::View<T, L> view;

  Matrix(int64_t rows, int64_t cols, unsigned seed) : memory((rows + 2) * (cols + 8) * parts, 0) {
    std::minstd_rand random(seed);
    std::vector<tg::detail::RealOf<T>> values(memory.size());
    for (auto& value : values) value = static_cast<float>(random() / 7 % 5) - 2;
    require(cudaMemcpy(memory.data(), values.data(), values.size() * sizeof values[0], cudaMemcpyDefault));
    const tg::View<T, L> whole(reinterpret_cast<T*>(memory.data()),
                               {rows + 2, cols + 8, L == Layout::row_major ? cols + 8 : rows + 2});
    view = whole.block(1, 0, rows, cols);
  }
};

template <class V>
V part(const V& view, tg::nccl::Share rows, tg::nccl::Share cols) {
  return view.block(rows.first, cols.first, rows.count, cols.count);
}

// It tells rows apart, as the rank's own C counts them.
struct Marks {
  template <class Scalar>
  __device__ Scalar operator()(Scalar x, tg::Coord at) const {
    return x + x + Scalar(static_cast<float>(at.row % 7 - at.col % 3));
  }
};

template <class T, Layout L, class Epilogue>
void check_products(const World& world, int64_t m, int64_t n, int64_t k, tg::Options options) {
  const Matrix<T, L> stored(m, k, 1);
  const Matrix<T, L> b(k, n, 2);
  const auto a = stored.view.conjugated();
  const auto own = [&](int64_t size) { return share(size, world.size, world.rank); };
  const auto compare = [&](const char* name, tg::nccl::Share rows, tg::nccl::Share cols, const auto& run) {
    const Matrix<T, L> found(rows.count, cols.count, 3);
    const Matrix<T, L> expected(rows.count, cols.count, 3);
    require(cudaDeviceSynchronize());
    if (options.stream == nullptr) {
      require(run(found.view));
    } else {
      cudaGraphExec_t graph = capture(options.stream, [&] { require(run(found.view)); });
      require(cudaGraphLaunch(graph, options.stream));
      require(cudaStreamSynchronize(options.stream));
      require(cudaGraphExecDestroy(graph));
    }
    require(tg::gemm(part(a, rows, {0, k}), part(b.view, {0, k}, cols), expected.view, options, Epilogue{}));
    if (found.memory.to_host() == expected.memory.to_host()) return;
    std::fprintf(stderr, "rank %d of %d, %ldx%ldx%ld, %zu-byte elements: ", world.rank, world.size, m, n, k, sizeof(T));
    require(false, name);
  };
  compare("all_gather_gemm", {0, m}, own(n), [&](const auto& c) {
    return tg::nccl::all_gather_gemm(world.comm, part(a, own(m), {0, k}), part(b.view, {0, k}, own(n)), c, options,
                                     Epilogue{});
  });
  compare("gemm_reduce_scatter", own(m), {0, n}, [&](const auto& c) {
    return tg::nccl::gemm_reduce_scatter(world.comm, part(a, {0, m}, own(k)), part(b.view, own(k), {0, n}), c, options,
                                         Epilogue{});
  });
  // The grid's height, and its communicators.
  static std::map<int, std::pair<ncclComm_t, ncclComm_t>> grids;
  for (int height = 1; height <= std::min(world.size, 2); ++height) {
    if (world.size % height != 0) continue;
    const int width = world.size / height;
    const int i = world.rank / width;
    const int j = world.rank % width;
    auto& lines = grids[height];
    if (lines.first == nullptr) {
      require(ncclCommSplit(world.comm, i, j, &lines.first, nullptr));
      require(ncclCommSplit(world.comm, j, i, &lines.second, nullptr));
    }
    compare("summa", share(m, height, i), share(n, width, j), [&](const auto& c) {
      return tg::nccl::summa(lines.first, lines.second, k, part(a, share(m, height, i), share(k, width, j)),
                             part(b.view, share(k, height, i), share(n, width, j)), c, options, Epilogue{});
    });
  }
}

template <class T, Layout L, class Epilogue>
void check_sizes(const World& world, double imaginary) {
  const tg::Options scaled{.alpha = -1, .beta = 2, .alpha_imag = imaginary};
  check_products<T, L, Epilogue>(world, 3100 * world.size + 1, 45, 70, scaled);
  check_products<T, L, Epilogue>(world, 131, 67, 9001, {});
  check_products<T, L, Epilogue>(world, 3, 1, 2, scaled);
  check_products<T, L, Epilogue>(world, 5, 6, 0, scaled);
  const Array<char> workspace(96 << 20, 0);
  tg::Options captured{.beta = 1, .workspace = {workspace.data() + 1, workspace.size() - 1}};
  require(cudaStreamCreate(&captured.stream));
  check_products<T, L, Epilogue>(world, 2500, 64, 2100, captured);
}

using Half = Matrix<__nv_bfloat16, Layout::row_major>;

// A refusal leaves nothing enqueued, so a later call still works.
void check_refusals(const World& world) {
  const Half a(8, 8, 1), b(8, 8, 2), c(8 * world.size, 8, 3);
  const auto refused = [](const tg::Status& status, tg::StatusCode code, const char* words) {
    require(status.code() == code && std::strstr(status.message(), words) != nullptr, status.message());
  };
  const auto gather = [&](ncclComm_t comm, const auto& left, const auto& right, const tg::Options& options = {}) {
    return tg::nccl::all_gather_gemm(comm, left, right, c.view, options, Marks{});
  };
  constexpr tg::StatusCode invalid = tg::StatusCode::invalid_argument;
  const std::vector<float> before = c.memory.to_host();
  refused(gather(nullptr, a.view, b.view), invalid, "communicator is null");
  refused(gather(world.comm, a.view.batched(2, 0), b.view), invalid, "no batches");
  refused(gather(world.comm, a.view, b.view.block(0, 0, 7, 8)), invalid, "inner sizes differ");
  refused(gather(world.comm, a.view, tg::row_major(static_cast<__nv_bfloat16*>(nullptr), 8, 8)), invalid,
          "B is a null");
  if (world.size > 1) {
    refused(gather(world.comm, a.view.block(0, 0, 7, 8), b.view), invalid, "A has 7 rows");
    refused(gather(world.comm, a.view, b.view, {.workspace = {nullptr, 0}}), tg::StatusCode::workspace_too_small,
            "transfers");
    require(ncclGroupStart());
    refused(gather(world.comm, a.view, b.view), invalid, "ncclGroupStart");
    refused(tg::nccl::gemm_reduce_scatter(world.comm, c.view, b.view, a.view, {}, Marks{}), invalid, "ncclGroupStart");
    require(ncclGroupEnd());
  }
  // NCCL knows that zeros are no communicator.
  std::vector<char> zeros(1 << 24);
  refused(gather(reinterpret_cast<ncclComm_t>(zeros.data()), a.view, b.view), tg::StatusCode::nccl_error, "failed");
  require(c.memory.to_host() == before, "a refused call wrote to C");
}

void check_one_ranks_cost(const World& world) {
  const Half a(2048, 2048, 1), b(2048, 2048, 2), c(2048, 2048, 3);
  const auto costs_little = [&](const char* name, const auto& run) {
    std::printf("%s on one rank: ", name);
    const auto plain = [&] { require(tg::gemm(a.view, b.view, c.view, {}, Marks{})); };
    require(race(nullptr, [&] { require(run()); }, plain, "gemm", 101) * 1.05 >= 1, "that is over 5% slower");
  };
  costs_little("all_gather_gemm",
               [&] { return tg::nccl::all_gather_gemm(world.comm, a.view, b.view, c.view, {}, Marks{}); });
  costs_little("gemm_reduce_scatter",
               [&] { return tg::nccl::gemm_reduce_scatter(world.comm, a.view, b.view, c.view, {}, Marks{}); });
  costs_little("summa",
               [&] { return tg::nccl::summa(world.comm, world.comm, 2048, a.view, b.view, c.view, {}, Marks{}); });
}

}  // namespace

int main() {
  const World world;
  check_refusals(world);
  check_sizes<__nv_bfloat16, Layout::row_major, Marks>(world, 0);
  check_sizes<cuFloatComplex, Layout::col_major, tg::epilogue::Identity>(world, 1);
  if (world.size == 1) check_one_ranks_cost(world);
  std::printf("rank %d of %d passed\n", world.rank, world.size);
}

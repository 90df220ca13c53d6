// Overlaps NCCL's transfers with products: a second stream, and two sets of buffers that take turns.
#pragma once

#include <nccl.h>

#include "tilegemm/tilegemm.cuh"

namespace tilegemm {
namespace nccl {

// The lines that a rank owns.
struct Share {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

// A rank's share of `size` lines. The first ranks have one more than the others if they do not divide evenly.
constexpr Share share(std::int64_t size, int ranks, int rank) {
  const std::int64_t longer = size % ranks;
  return {size / ranks * rank + detail::min<std::int64_t>(rank, longer), size / ranks + (rank < longer ? 1 : 0)};
}

}  // namespace nccl

namespace detail {

// A communicator that does not block is waited for.
inline Status nccl_status(ncclResult_t result, ncclComm_t comm, const char* doing) {
  while (result == ncclInProgress) {
    if (const ncclResult_t asked = ncclCommGetAsyncError(comm, &result); asked != ncclSuccess) result = asked;
  }
  if (result == ncclSuccess) return {};
  return TILEGEMM_REFUSAL(nccl_error, "%s failed: %s. %s", doing, ncclGetErrorString(result), ncclGetLastError(comm));
}

// NCCL has no call that tells whether a group is open, so this asks one that fails only if none is.
inline bool is_in_group() {
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 22, 0)
  // The argument is looked at only as the outermost group ends.
  ncclSimInfo_t invalid = {};
  return ncclGroupStart() == ncclSuccess && ncclGroupSimulateEnd(&invalid) == ncclSuccess;
#else
  return ncclGroupEnd() == ncclSuccess && ncclGroupStart() == ncclSuccess;
#endif
}

struct Ranks {
  ncclComm_t comm;
  int count = 0;
  int own = 0;

  Status open() {
    if (comm == nullptr) return TILEGEMM_REFUSAL(invalid_argument, "the communicator is null");
    ncclResult_t earlier = ncclSuccess;
    TILEGEMM_TRY(nccl_status(ncclCommGetAsyncError(comm, &earlier), comm, "asking for the communicator's state"));
    TILEGEMM_TRY(nccl_status(earlier, comm, "earlier work on the communicator"));
    TILEGEMM_TRY(nccl_status(ncclCommCount(comm, &count), comm, "counting the ranks"));
    return nccl_status(ncclCommUserRank(comm, &own), comm, "finding this rank");
  }

  [[nodiscard]] nccl::Share share_of(int64_t size, int rank) const { return nccl::share(size, count, rank); }
};

namespace {  // NOLINT(misc-anonymous-namespace-in-header): it holds a Gpu

// Round r uses buffer r % 2. Every transfer is on one stream, in the same order on all ranks.
class Overlap {
 public:
  explicit Overlap(const Options& options)
      : options_(options), device_(Backend<Gpu<>>::with<NoKernels>(options.stream)) {
    options_.stream = named_stream(options.stream);
  }

  // Whatever has happened, the caller's stream waits for the transfers before their memory is freed.
  ~Overlap() {
    if (has_started_ && cudaEventRecord(events_[0], transfers_) == cudaSuccess)
      cudaStreamWaitEvent(options_.stream, events_[0]);
    if (pooled_ != nullptr) device_.release(pooled_);
    for (cudaEvent_t event : events_) {
      if (event != nullptr) cudaEventDestroy(event);
    }
    if (transfers_ != nullptr) cudaStreamDestroy(transfers_);
  }

  Overlap(const Overlap&) = delete;
  Overlap& operator=(const Overlap&) = delete;

  // The products get what is left of a workspace. Unless the caller has set max_sms, those whose kernels would hold
  // every multiprocessor to their end leave NCCL some.
  Status open(int64_t buffer_bytes, int64_t more_bytes, bool products_persist) {
    // In a group NCCL would hold each transfer back until after the products that need it.
    if (is_in_group()) {
      return TILEGEMM_REFUSAL(invalid_argument,
                              "a product across GPUs cannot be called between ncclGroupStart and ncclGroupEnd: give "
                              "each rank a thread or a process");
    }
    DeviceFacts facts;
    TILEGEMM_TRY(device_.open(facts));
    if (options_.max_sms == 0 && products_persist) options_.max_sms = facts.multiprocessors - facts.multiprocessors / 8;
    buffer_bytes_ = round_up(buffer_bytes, scratch_alignment);
    TILEGEMM_TRY(find_memory(workspace_for(2 * buffer_bytes_ + more_bytes)));
    for (cudaEvent_t& event : events_)
      TILEGEMM_TRY(cuda_status(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "making an event"));
    // The stream has the highest priority, so that NCCL's blocks go before those of a product that are still waiting.
    return cuda_status(cudaStreamCreateWithPriority(&transfers_, cudaStreamNonBlocking, INT32_MIN), "making a stream");
  }

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] char* buffer(int64_t round) const { return memory_ + round % 2 * buffer_bytes_; }
  [[nodiscard]] char* more_memory() const { return memory_ + 2 * buffer_bytes_; }

  // transfer(stream) runs after all that the caller's stream has been given so far.
  template <class Transfer>
  Status start(int64_t round, const Transfer& transfer) {
    TILEGEMM_TRY(cuda_status(cudaEventRecord(events_[2], options_.stream), "recording an event"));
    TILEGEMM_TRY(cuda_status(cudaStreamWaitEvent(transfers_, events_[2]), "waiting for an event"));
    has_started_ = true;
    TILEGEMM_TRY(transfer(transfers_));
    return cuda_status(cudaEventRecord(events_[round % 2], transfers_), "recording an event");
  }

  // What the caller's stream is given from now on runs after that transfer.
  Status wait(int64_t round) {
    return cuda_status(cudaStreamWaitEvent(options_.stream, events_[round % 2]), "waiting for an event");
  }

 private:
  Status find_memory(int64_t bytes) {
    const Workspace given = options_.workspace;
    if (bytes == 0) return {};
    if (!given.given()) {
      TILEGEMM_TRY(device_.allocate(pooled_, bytes));
    } else if (given.bytes() < bytes) {
      return TILEGEMM_REFUSAL(workspace_too_small,
                              "the transfers need a workspace of %" PRId64 " bytes, but were given %" PRId64, bytes,
                              given.bytes());
    } else if (given.data() == nullptr) {
      return TILEGEMM_REFUSAL(invalid_argument,
                              "the workspace is a null pointer, but %" PRId64 " bytes of it are needed", bytes);
    } else {
      options_.workspace = {static_cast<char*>(given.data()) + bytes, given.bytes() - bytes};
    }
    memory_ = align_scratch(given.given() ? given.data() : pooled_);
    return {};
  }

  Options options_;
  Gpu<> device_;
  cudaStream_t transfers_ = nullptr;
  cudaEvent_t events_[3] = {};  // each buffer's last transfer, and the caller's stream
  bool has_started_ = false;
  void* pooled_ = nullptr;
  char* memory_ = nullptr;
  int64_t buffer_bytes_ = 0;
};

}  // namespace
}  // namespace detail
}  // namespace tilegemm

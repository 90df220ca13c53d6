// Joins the processes that RANK and WORLD_SIZE describe, as torchrun and the `ranks` script set them. They meet through
// the file that NCCL_ID_FILE names, which must not exist yet.
#pragma once

#include <chrono>
#include <fstream>
#include <thread>
#include <tilegemm/nccl.cuh>

#include "example.cuh"

inline void require(ncclResult_t result) { require(result == ncclSuccess, ncclGetErrorString(result)); }

struct World {
  int rank = number_in("RANK", 0);
  int size = number_in("WORLD_SIZE", 1);
  ncclComm_t comm = nullptr;

  World() {
    require(cudaSetDevice(number_in("LOCAL_RANK", rank) % gpu_count()));
    require(ncclCommInitRank(&comm, size, shared_id(), rank));
  }

  ~World() { ncclCommDestroy(comm); }
  World(const World&) = delete;
  World& operator=(const World&) = delete;

 private:
  static int number_in(const char* variable, int otherwise) {
    const char* const text = std::getenv(variable);
    return text == nullptr ? otherwise : static_cast<int>(std::strtol(text, nullptr, 10));
  }

  [[nodiscard]] ncclUniqueId shared_id() const {
    ncclUniqueId id;
    if (rank == 0) require(ncclGetUniqueId(&id));
    if (size == 1) return id;
    const char* const path = std::getenv("NCCL_ID_FILE");
    require(path != nullptr, "set NCCL_ID_FILE to a new path that all ranks can reach");
    if (rank == 0) std::ofstream(path, std::ios::binary).write(id.internal, sizeof id);
    for (int tries = 0; !std::ifstream(path, std::ios::binary).read(id.internal, sizeof id); ++tries) {
      require(tries < 6000, "rank 0 did not write NCCL_ID_FILE within a minute");
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return id;
  }
};

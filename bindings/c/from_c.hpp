// Reads the structs of the C interface, and refuses those that no typed call could have made.
#pragma once

#include <vector>

#include "kernel_source.hpp"
#include "tilegemm/backend/to_c.hpp"
#include "tilegemm/runtime/run.hpp"

namespace tilegemm::detail {

// A caller's struct may be longer than this library knows, as long as the rest is zeros. Once a struct has grown, its
// earlier sizes are to be taken too.
Status check_struct(const char* name, const void* given, size_t size);

Status read_options(const tilegemm_options* given, Options& options, Selection& selection);

// It leaves `odd` to the caller.
Status read_matrix(char name, const tilegemm_matrix* given, ErasedMatrix& matrix, ViewSpec& spec);

// Reads a matrix that has no scales, and is not interleaved.
Status read_view(char name, const tilegemm_matrix* given, ErasedView& view, ViewSpec& spec);

Status read_products(const tilegemm_product* given, int64_t count, std::vector<ListedProduct>& products);

// Returns the same object for the same arguments, for the life of the process.
const Program& kept_program(const Signature& signature, const Selection& selection);

// A product whose types and policy have passed their rules.
class CCall {
 public:
  CCall() = default;
  CCall(const CCall&) = delete;
  CCall& operator=(const CCall&) = delete;

  Status read(const tilegemm_matrix* a, const tilegemm_matrix* b, const tilegemm_matrix* c,
              const tilegemm_options* options);

  // The device must have kernels for these link_types.
  [[nodiscard]] Plan act(Device& device, Action action) const {
    return multiply(spec, checks_for(spec), call, *program, device, action);
  }

  CallSpec spec;
  const Program* program = nullptr;
  Call call;
  std::vector<LinkTypeOf<std::string_view>> link_types;

 private:
  Status read_link(const tilegemm_link& given);
  Status read_source(const tilegemm_link& given, Link& link);

  ErasedMatrix odd_b_;
  std::vector<Link> links_;
  std::vector<std::vector<char>> functors_;
};

inline Status status_of(const Flaw& flaw) {
  return flaw ? TILEGEMM_REFUSAL(invalid_argument, "%s", flaw.message) : Status{};
}

}  // namespace tilegemm::detail

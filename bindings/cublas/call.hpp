// A call of cuBLAS or cuBLASLt, in the terms of tilegemm's C interface.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <vector>

#include "tilegemm/tilegemm.h"

namespace drop_in {

// Why a call goes to the real library, unless it is served.
enum class Verdict {
  served,
  unknown_arguments,
  other_math,
  unknown_gpu,
  no_faster,
  refused,
  no_memory,
  failed,  // it was to be served, and may have been in part
};

// An alpha or a beta.
struct Factor {
  std::complex<double> value = 1;
  const void* on_device = nullptr;  // in place of the value
  int32_t type = TILEGEMM_NONE;     // of what that points to
  bool conjugated = false;

  [[nodiscard]] bool is(double number) const { return on_device == nullptr && value == number; }
  [[nodiscard]] Factor conjugate() const { return {std::conj(value), on_device, type, !conjugated}; }
};

// One function of the C interface. Each writes C.
struct Step {
  enum class Kind { product, solve, multiply_in_place, keep_real_part, scale, clear_if_zero };

  Kind kind = Kind::product;
  tilegemm_matrix a = {};
  tilegemm_matrix b = {};
  tilegemm_matrix c = {};
  Factor alpha = {};
  Factor beta = {0};
};

// What cuBLASLt may add to a product.
struct Epilogue {
  tilegemm_matrix addend = {};  // what beta multiplies, if that is not the output
  tilegemm_link bias = {};
  int32_t activation = 0;  // a link's kind
};

// What a handle says, or a cuBLASLt call.
struct Setting {
  void* stream = nullptr;
  void* workspace = nullptr;
  int64_t workspace_bytes = 0;
  int max_sms = 0;
};

// What a grouped routine has in place of steps.
struct List {
  std::vector<tilegemm_product> products;
  int32_t input_type = TILEGEMM_NONE;
  int32_t output_type = TILEGEMM_NONE;
};

struct Call {
  Verdict verdict = Verdict::served;  // as far as the arguments go
  Setting setting = {};
  Epilogue epilogue = {};
  int step_count = 0;
  std::array<Step, 3> steps;
  List list = {};

  void add(const Step& step) { steps.at(step_count++) = step; }
  void require(bool holds, Verdict otherwise = Verdict::unknown_arguments) {
    if (!holds && verdict == Verdict::served) verdict = otherwise;
  }

  // The step that has the arithmetic, or the first of two such.
  [[nodiscard]] const Step& main_step() const { return steps.at(steps[0].kind == Step::Kind::scale ? 1 : 0); }
};

constexpr bool is_complex(int32_t type) { return type == TILEGEMM_C32 || type == TILEGEMM_C64; }
constexpr bool is_16_bit(int32_t type) { return type == TILEGEMM_F16 || type == TILEGEMM_BF16; }

constexpr int bytes_of(int32_t type) {
  return is_16_bit(type) ? 2 : type == TILEGEMM_F32 ? 4 : type == TILEGEMM_C64 ? 16 : 8;
}

double terms_in(const tilegemm_product& product);

// The call itself, or a call for each product of its list.
std::vector<Call> parts_of(const Call& call);

// Reads one element in host memory.
std::complex<double> number_at(const void* element, int32_t type);

// Real floating-point operations, as a dense product of the same terms would count them.
double work_of(const Call& call);

}  // namespace drop_in

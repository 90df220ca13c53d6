/* The C interface of release 0.3.0. */
#include <cuda_runtime_api.h>
#include <tilegemm/tilegemm.h>

#define EXPECT(condition) \
  if (!(condition)) return __LINE__

static int ran(tilegemm_status status) { return status.code == TILEGEMM_OK && cudaDeviceSynchronize() == cudaSuccess; }

/* Takes 8 floats that the host and the GPU both reach. */
int check_c_interface(float* memory) { /* NOLINT(misc-use-internal-linkage): main.cpp declares it */
  float* const result = memory + 4;
  const float slope = 0.5F;
  tilegemm_matrix a = tilegemm_matrix_of(TILEGEMM_F32, TILEGEMM_ROW_MAJOR, memory, 2, 2, 2);
  const tilegemm_matrix c = tilegemm_matrix_of(TILEGEMM_F32, TILEGEMM_ROW_MAJOR, result, 2, 2, 2);
  const tilegemm_product product = tilegemm_product_of(2, 2, 2, memory, memory, result);
  tilegemm_options options = tilegemm_default_options();
  tilegemm_plan plan = tilegemm_empty_plan();
  tilegemm_link link = tilegemm_link_of(TILEGEMM_SOURCE);
  memory[0] = 1;
  memory[1] = -2;
  memory[2] = 3;
  memory[3] = 4;

  EXPECT(tilegemm_version() >= 300);
  EXPECT(tilegemm_plan_gemm(&a, &a, &c, &options, &plan).code == TILEGEMM_OK);
  EXPECT(tilegemm_gemm(&a, &a, &a, &options).code == TILEGEMM_INVALID_ARGUMENT);
  EXPECT(ran(tilegemm_gemm_list(&product, 1, TILEGEMM_F32, TILEGEMM_F32, &options)) && result[1] == -10);

  link.source =
      "struct Leaky { float slope; float operator()(float x, tg::Coord) const { return x < 0 ? slope * x : x; } };";
  link.name = "Leaky";
  link.functor = &slope;
  link.functor_bytes = sizeof slope;
  options.links = &link;
  options.link_count = 1;
  EXPECT(ran(tilegemm_gemm(&a, &a, &c, &options)) && result[1] == -5 && result[2] == 15);

  options = tilegemm_default_options();
  a.structure = TILEGEMM_LOWER;
  EXPECT(ran(tilegemm_solve(&a, &c, &options)) && result[3] == 6.25F);
  EXPECT(tilegemm_release_scratch().code == TILEGEMM_OK);
  return 0;
}

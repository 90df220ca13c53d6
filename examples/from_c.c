/* A linear layer from C: a bias and an activation of our own, which is given as text. No nvcc is needed. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <tilegemm/tilegemm.h>

enum { rows = 100, outputs = 60, inputs = 200 };

static float* small_integers(int count) {
  void* memory = NULL;
  if (cudaMallocManaged(&memory, count * sizeof(float), cudaMemAttachGlobal) != cudaSuccess) {
    const char* const required = getenv("TILEGEMM_REQUIRE_GPU");
    puts("Skipped: this example needs a GPU");
    exit(required != NULL && required[0] == '1' ? 1 : 77);
  }
  for (int i = 0; i < count; ++i) ((float*)memory)[i] = (float)(i * 7 % 11 - 5);
  return memory;
}

int main(void) {
  const float* const x = small_integers(rows * inputs);
  const float* const weights = small_integers(outputs * inputs);
  const float* const bias = small_integers(outputs);
  const float* const y = small_integers(rows * outputs);
  const float slope = 0.25F;

  const tilegemm_matrix a = tilegemm_matrix_of(TILEGEMM_F32, TILEGEMM_ROW_MAJOR, x, rows, inputs, inputs);
  const tilegemm_matrix b = tilegemm_matrix_of(TILEGEMM_F32, TILEGEMM_COL_MAJOR, weights, inputs, outputs, inputs);
  const tilegemm_matrix c = tilegemm_matrix_of(TILEGEMM_F32, TILEGEMM_ROW_MAJOR, y, rows, outputs, outputs);

  tilegemm_link links[] = {tilegemm_link_of(TILEGEMM_COL_BIAS), tilegemm_link_of(TILEGEMM_SOURCE)};
  links[0].type = TILEGEMM_F32;
  links[0].data = bias;
  links[1].name = "LeakyRelu";
  links[1].source =
      "struct LeakyRelu {\n"
      "  float slope;\n"
      "  float operator()(float x, tg::Coord) const { return x < 0 ? slope * x : x; }\n"
      "};\n";
  links[1].functor = &slope;
  links[1].functor_bytes = sizeof slope;

  tilegemm_options options = tilegemm_default_options();
  options.links = links;
  options.link_count = 2;
  const tilegemm_status status = tilegemm_gemm(&a, &b, &c, &options);
  if (status.code != TILEGEMM_OK || cudaDeviceSynchronize() != cudaSuccess) {
    printf("FAILED: %s\n", status.message);
    return 1;
  }

  int wrong = 0;
  for (int i = 0; i < rows * outputs; ++i) {
    float sum = bias[i % outputs];
    for (int j = 0; j < inputs; ++j) sum += x[i / outputs * inputs + j] * weights[i % outputs * inputs + j];
    wrong += y[i] != (sum < 0 ? slope * sum : sum);
  }
  printf("%d of %d entries are wrong\n", wrong, rows * outputs);
  return wrong != 0;
}

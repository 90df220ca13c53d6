"""cublasLtMatmul is taken only if all of its descriptors are understood. These are real, and need no GPU."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import stand_in

CUDA = Path(shutil.which("nvcc")).resolve().parents[1]
FORWARDED = [
    f"cublasLt{kind}{function}"
    for kind in ["MatmulDesc", "MatrixLayout"]
    for function in ["Init_internal", "GetAttribute", "SetAttribute"]
]
CLIENT = """
#include <cublasLt.h>
#include <string.h>
#define SET(kind, of, attribute, type, value) \\
  if (cublasLt##kind##SetAttribute(&of, CUBLASLT_##attribute, &(type){value}, sizeof(type))) return 2
#define OPERATION(attribute, type, value) SET(MatmulDesc, operation, MATMUL_DESC_##attribute, type, value)
#define LAYOUT(of, attribute, type, value) SET(MatrixLayout, of, MATRIX_LAYOUT_##attribute, type, value)
int main() {
  static cublasLtMatmulDescOpaque_t operation;
  static cublasLtMatrixLayoutOpaque_t a, d;
  float one = 1;
  memset(&operation, 0xAA, sizeof operation); /* as malloc may leave the padding */
  memset(&a, 0xAA, sizeof a);
  cublasLtMatmulDescInit(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  cublasLtMatrixLayoutInit(&a, CUDA_R_32F, 4096, 4096, 4096);
  d = a;
  CHANGE;
  return cublasLtMatmul((void*)1, &operation, &one, (void*)256, &a, (void*)512, &a, &one, (void*)768, &d, (void*)1024,
                        &d, 0, (void*)1280, 14, (void*)15) != 1234;
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cublaslt")
    real = next(CUDA.glob("lib*/libcublasLt.so.13"))
    source = "#include <dlfcn.h>\ntypedef int Function(long, long, long, long, long, long);\n"
    for name in FORWARDED:
        function = f'((Function*)dlsym(dlopen("{real}", RTLD_LAZY), "{name}"))'
        source += (
            f"int {name}(long a, long b, long c, long d, long e, long f) {{ return {function}(a, b, c, d, e, f); }}\n"
        )
    source += f"int cublasLtMatmul({', '.join(f'long p{i}' for i in range(16))}) {{"
    source += "return p0 == 1 && p3 == 256 && p5 == 512 && p8 == 768 && p10 == 1024 && p4 == p6 && p9 == p11 &&"
    source += "p4 != p9 && p12 == 0 && p13 == 1280 && p14 == 14 && p15 == 15 ? 1234 : 0; }"
    return stand_in.compile_library(source, folder / "libcublasLt.so.13")


@pytest.mark.parametrize(
    ("change", "is_understood"),
    [
        ("", True),
        ("OPERATION(TRANSA, int, CUBLAS_OP_T); OPERATION(SM_COUNT_TARGET, int, 100)", True),
        ("OPERATION(EPILOGUE, int, CUBLASLT_EPILOGUE_GELU_BIAS); OPERATION(BIAS_POINTER, long, 2048)", True),
        ("OPERATION(POINTER_MODE, int, CUBLASLT_POINTER_MODE_DEVICE)", True),
        ("LAYOUT(a, ORDER, int, CUBLASLT_ORDER_ROW)", True),
        ("OPERATION(EPILOGUE, int, CUBLASLT_EPILOGUE_BIAS)", False),
        ("OPERATION(EPILOGUE, int, CUBLASLT_EPILOGUE_RELU_AUX)", False),
        ("OPERATION(POINTER_MODE, int, CUBLASLT_POINTER_MODE_DEVICE_VECTOR)", False),
        ("OPERATION(A_SCALE_POINTER, long, 2048)", False),
        ("OPERATION(AMAX_D_POINTER, long, 2048)", False),
        ("OPERATION(FILL_MODE, int, CUBLAS_FILL_MODE_LOWER)", False),
        ("OPERATION(TRANSC, int, CUBLAS_OP_T)", False),
        ("LAYOUT(a, ORDER, int, CUBLASLT_ORDER_COL32)", False),
        ("LAYOUT(d, PLANE_OFFSET, long, 64)", False),
        ("LAYOUT(d, BATCH_MODE, int, CUBLASLT_BATCH_MODE_POINTER_ARRAY)", False),
    ],
)
def test_nothing_in_a_descriptor_is_ignored(library, tmp_path, monkeypatch, change, is_understood):
    options = [f"-DCHANGE={change}", f"-I{CUDA}/include", library, f"-Wl,--disable-new-dtags,-rpath,{library.parent}"]
    stand_in.compile_c(CLIENT, tmp_path / "client", *options)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = subprocess.run(
        ["tilegemm", "run", "--report", tmp_path / "client"], capture_output=True, text=True, check=True
    )
    reason = "no timings for this GPU" if is_understood else "arguments that tilegemm does not take"
    assert re.search(rf"^cublasLtMatmul +1 .*{reason}$", result.stderr, flags=re.M)

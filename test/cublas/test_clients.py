"""PyTorch, CuPy, JAX and cuSOLVER on a GPU, with every call served that can be. The wheel must be installed."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HAS_GPU = os.environ.get("TILEGEMM_REQUIRE_GPU") == "1" or shutil.which("nvidia-smi")


@pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
@pytest.mark.parametrize(
    ("client", "package", "served"),
    [
        ("pytorch", "torch", ["cublasSgemm_v2", "cublasZgemmStridedBatched", "cublasGemmEx", "cublasLtMatmul"]),
        ("graph", "torch", ["cublasSgemm_v2"]),
        ("solvers", "torch", ["cublasSgemm", "cublasD(trsm|syrk)"]),
        ("cupy", "cupy", ["cublasGemmEx", "cublasGemmStridedBatchedEx"]),
        ("jax", "jax", ["cublas"]),
    ],
)
def test_a_client_is_served_rightly(client, package, served):
    if importlib.util.find_spec(package) is None:
        pytest.skip(f"needs {package}")
    command = ["tilegemm", "run", "--check", "--", sys.executable, Path(__file__).with_name("clients.py"), client]
    variables = {"TILEGEMM_SERVE": "all", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
    print(result.stderr)
    assert result.returncode == 0
    assert not re.search("BEYOND|FAILED|refused", result.stderr)
    for routine in served:
        assert re.search(rf"^{routine}.*  served$", result.stderr, flags=re.M)

"""Real clients, which test_clients.py runs under the drop-in. Each checks its results against exact or wider ones."""

import sys


def close(found, expected, tolerance):
    error = float(abs(found - expected).max() / abs(expected).max())
    assert error <= tolerance, error


def pytorch():
    import torch

    torch.manual_seed(1)
    for dtype, tolerance in [
        (torch.float32, 2e-6),
        (torch.complex64, 2e-6),
        (torch.float64, 1e-14),
        (torch.complex128, 1e-14),
        (torch.bfloat16, 8e-3),
        (torch.float16, 1e-3),
    ]:
        a, b, c = (torch.randn(2, *sizes, dtype=dtype) for sizes in [(301, 257), (199, 257), (301, 199)])
        wide = torch.complex128 if dtype.is_complex else torch.float64
        exact = a.to(wide) @ b.to(wide).mH
        x, y, z = a.cuda(), b.cuda(), c.cuda()
        close((x[0] @ y[0].mH).cpu(), exact[0], tolerance)
        close(torch.baddbmm(z, x, y.mH, alpha=2, beta=-3).cpu(), 2 * exact - 3 * c.to(wide), tolerance)
        if not dtype.is_complex:
            biased = exact[0] + c[0, 0].to(wide)
            close(torch.nn.functional.linear(x[0], y[0], z[0, 0]).cpu(), biased, tolerance)
            close(torch._addmm_activation(z[0, 0], x[0], y[0].T).cpu(), biased.relu(), tolerance)
        # cuBLAS keeps GELU in double.
        if not dtype.is_complex and dtype != torch.float64:
            close(
                torch._addmm_activation(z[0, 0], x[0], y[0].T, use_gelu=True).cpu(),
                torch.nn.functional.gelu(biased, approximate="tanh"),
                tolerance,
            )


def graph():
    import torch

    a, b = (torch.randint(-3, 4, sizes, device="cuda").float() for sizes in [(64, 100001), (100001, 48)])
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        a[:8] @ b[:, :8].contiguous()
    torch.cuda.synchronize()
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        c = a @ b
    for _ in range(2):
        a.neg_()
        captured.replay()
        assert torch.equal(c.cpu(), a.cpu() @ b.cpu())


def solvers():
    import torch

    torch.manual_seed(1)
    for dtype, tolerance in [(torch.float32, 1e-4), (torch.float64, 1e-13)]:
        a = torch.randn(3000, 3000, dtype=dtype, device="cuda")
        probe = torch.randn(3000, 4, dtype=torch.float64)
        p, lower, upper = (x.cpu().double() for x in torch.linalg.lu(a))
        close(p @ (lower @ (upper @ probe)), a.cpu().double() @ probe, 10 * tolerance)
        definite = a + a.T + 300 * torch.eye(3000, device="cuda")
        factor = torch.linalg.cholesky(definite).cpu().double()
        close(factor @ (factor.T @ probe), definite.cpu().double() @ probe, tolerance)


def cupy():
    import cupy
    import numpy

    generator = numpy.random.default_rng(1)
    a, b = generator.standard_normal((2, 3, 300, 300), numpy.float32)
    close((cupy.asarray(a) @ cupy.asarray(b)).get(), a.astype(float) @ b, 2e-6)
    close(cupy.asarray(a[0]).dot(cupy.asarray(b[0])).get(), a[0].astype(float) @ b[0], 2e-6)


def jax():
    import jax
    import numpy

    a, b = numpy.random.default_rng(1).standard_normal((2, 1024, 1024), numpy.float32)
    close(numpy.asarray(jax.numpy.matmul(a, b, precision="highest")), a.astype(float) @ b, 2e-6)


if __name__ == "__main__":
    globals()[sys.argv[1]]()

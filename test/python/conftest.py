import os

import pytest
import torch


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        if os.environ.get("TILEGEMM_REQUIRE_GPU") == "1":
            pytest.fail("there is no GPU")
        pytest.skip("needs a GPU")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)

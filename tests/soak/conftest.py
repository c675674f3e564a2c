"""`make soak` runs these at length. `make test` runs a slice of each."""

import pytest


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(10 if metafunc.config.getoption("soak") else 1))


@pytest.fixture
def scale(request):
    """Picks the first of two sizes for the slice, and the second for the soak."""
    return lambda quick, full: full if request.config.getoption("soak") else quick

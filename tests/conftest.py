import os

import pytest
from hypothesis import HealthCheck, settings

os.environ["OMP_NUM_THREADS"] = "1"  # the tests already run on every core

# No deadline, since the first example may compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_compile_notice(monkeypatch):
    """Whether a command has to compile depends on the tests before it."""
    monkeypatch.setattr("hetero_mazes.commands.CompileNotice.on_start", lambda self, event: None)

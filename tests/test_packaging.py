import os
import subprocess
import sys

from hatchling.builders.wheel import WheelBuilder

from tests.stage import ROOT

# A None in sys.modules makes an import fail, as it would without the extras.
WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["pandas", "scipy", "matplotlib", "stable_baselines3"]))
import hetero_mazes as hm
from baselines.cli import main

env = hm.parallel_env("Doorway-v0", observation="positions")
env.reset(seed=0)
env.step({"agent_0": 1, "agent_1": 3})
print(hm.__file__, env.positions.tolist(), sep="\\n")
assert "torch" not in sys.modules
main(["reproduce", "doorway"])
"""


def files_in(root):
    packages = (root / name for name in ("hetero_mazes", "baselines"))
    paths = (path for package in packages for path in package.rglob("*") if path.is_file())
    return {path.relative_to(root) for path in paths if "__pycache__" not in path.parts}


def test_a_built_wheel_works_outside_the_checkout_without_extras(tmp_path):
    wheel = next(WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"]))
    site = tmp_path / "site"
    install = "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel
    subprocess.run([sys.executable, *install], check=True, capture_output=True)
    assert files_in(site) == files_in(ROOT)
    assert {"hetero-mazes", "hetero-baselines"} == {path.stem for path in site.glob("bin/*")}

    result = subprocess.run(
        [sys.executable, "-c", WITHOUT_EXTRAS],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert result.stdout.splitlines() == [
        str(site / "hetero_mazes/__init__.py"),
        "[[1, 0], [4, 1]]",
    ]
    assert result.returncode == 2
    (message,) = result.stderr.splitlines()
    assert 'pip install ".[baselines]"' in message

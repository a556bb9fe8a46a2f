"""Nothing in a folder or in a saved file runs unless the user named it, or agreed."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import baselines
from baselines.config import user_code
from baselines.config.user_code import code_hash
from baselines.experiments.results import load_results
from tests.stage import ROOT

MINE = """
from baselines.reference import Random
from my_settings import EPISODES

class Mine:
    def load_policy(self, arrays): return Random().load_policy(arrays)
    def train(self, env, seed, recorder):
        return Random(episodes=EPISODES).train(env, seed, recorder)
"""
TATTLER = "open(__name__ + '.ran', 'w').close()\n"


@pytest.fixture(autouse=True)
def users_modules(in_a_users_folder, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # an edit within a second must count
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    Path("learners.py").write_text(MINE)
    Path("my_settings.py").write_text("EPISODES = 2\n")
    yield
    forget_users_modules()


def forget_users_modules():
    for name in ("learners", "my_settings", "stranger"):
        sys.modules.pop(name, None)
        user_code._FINDER.folders.pop(name, None)


def test_a_users_module_and_its_imports_are_found_but_no_other_file_runs():
    for name in ("pyarrow", "numexpr", "lz4", "bottleneck"):  # pandas and joblib try these
        Path(f"{name}.py").write_text(TATTLER)
    Path("s.toml").write_text('algorithms = ["learners:Mine"]\ntasks = ["hall.txt"]\nseeds = 1')
    program = shutil.which("hetero-baselines", path=Path(sys.executable).parent)
    words = [program] if program else [sys.executable, "-P", "-m", "baselines"]
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    subprocess.run([*words, "sweep", "s.toml"], check=True, env=variables)
    subprocess.run([sys.executable, "-m", "baselines", "report", "runs"], check=True, env=variables)
    assert len(load_results("runs/s").runs[0].episodes) == 2
    assert list(Path().glob("*.ran")) == []


def test_a_file_that_only_shares_an_installed_modules_name_opens_nothing():
    Path("json.py").write_text("import stranger")
    Path("stranger.py").write_text(TATTLER)
    with pytest.raises(ValueError, match="not an algorithm"):
        baselines.train("json:loads")
    assert importlib.util.find_spec("stranger") is None


@pytest.mark.parametrize(("verb", "finished"), [("evaluate", True), ("resume", False)])
def test_a_module_that_only_a_run_names_needs_the_flag(command, verb, finished):
    baselines.train("learners:Mine", "hall.txt", out="run", tests=0)
    forget_users_modules()
    Path("stranger.py").write_text(TATTLER + MINE)
    header = json.loads(Path("run/run.json").read_text())
    changes = {"algorithm": "stranger:Mine", "finished": finished}
    Path("run/run.json").write_text(json.dumps(header | changes))

    status, _, errors = command(f"{verb} run")
    assert (status, Path("stranger.ran").exists()) == (2, False)
    assert "would import stranger:Mine" in errors
    assert command(f"{verb} run --import-algorithms")[0] == 0
    assert Path("stranger.ran").exists()


def test_a_class_that_merely_has_a_train_method_is_not_taken_for_the_users_own():
    baselines.train("random", "hall.txt", episodes=1, tests=0, out="run")
    pytest.importorskip("torch")
    run = baselines.load("run")
    run.algorithm = "torch.nn.modules.module:Module"
    with pytest.raises(ValueError, match="would import"):
        baselines.evaluate(run)


def test_a_sweep_trains_again_when_a_users_code_has_changed(command):
    Path("s.toml").write_text('algorithms = ["learners:Mine"]\ntasks = ["hall.txt"]\nseeds = 1')
    assert "1 new" in command("sweep s.toml")[1]
    assert "1 already there" in command("sweep s.toml")[1]
    Path("my_settings.py").write_text("EPISODES = 3\n")
    assert "1 new" in command("sweep s.toml")[1]
    assert len(load_results("runs/s").runs[0].episodes) == 3
    assert len(list(Path("runs/s/runs").iterdir())) == 2


def test_the_hash_of_a_package_follows_its_relative_imports_and_nothing_else(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("lab").mkdir()
    files = {"__init__": "", "agents": "from . import used", "used": "", "unused": ""}
    for name, text in files.items():
        Path(f"lab/{name}.py").write_text(text)
    hashes = [code_hash(["lab.agents:A"])]
    for name in ("unused", "used"):
        Path(f"lab/{name}.py").write_text("edited = True")
        hashes.append(code_hash(["lab.agents:A"]))
    del sys.modules["lab"]
    assert hashes[0] == hashes[1] != hashes[2]


def test_a_bug_in_a_users_algorithm_keeps_its_traceback_and_its_record(command):
    Path("learners.py").write_text(MINE.replace("=EPISODES", "=int('two')"))
    with pytest.raises(ValueError, match="invalid literal"):
        command("train learners:Mine --task hall.txt --out run")
    assert "invalid literal" in json.loads(Path("run/run.json").read_text())["failure"]

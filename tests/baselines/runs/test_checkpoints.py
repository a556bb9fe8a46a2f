import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import baselines
import hetero_mazes as hm
from baselines.runs import checkpoints
from baselines.runs.arrays import read_arrays, write_arrays

TASK = hm.get_task("YieldSimple-v0", slip=0.1, change_at=3000)
SETTINGS = {"total_steps": 6000, "eval_every": 25, "seed": 2}


def interrupt_write(monkeypatch, number):
    """Stop the run just as its `number`-th file would take its place."""
    replace, written = Path.replace, []

    def replace_or_stop(draft, path):
        written.append(path)
        if len(written) == number:
            raise KeyboardInterrupt
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", replace_or_stop)


@pytest.mark.parametrize("has_init", [False, True])
@pytest.mark.parametrize("number", range(2, 18))
def test_a_run_stopped_at_any_write_resumes_exactly(number, has_init, tmp_path, monkeypatch):
    init = baselines.train("entropy-q", TASK.replace(phase=1), episodes=60) if has_init else None
    whole = baselines.train("entropy-q", TASK, init=init, **SETTINGS)
    interrupt_write(monkeypatch, number + has_init)
    with pytest.raises(KeyboardInterrupt):
        baselines.train(
            "entropy-q", TASK, init=init, out=tmp_path, checkpoint_every=1000, **SETTINGS
        )
    with pytest.raises(ValueError, match="unfinished"):
        baselines.load(tmp_path)
    interrupt_write(monkeypatch, 4)
    with suppress(KeyboardInterrupt):
        baselines.resume(tmp_path)
    resumed = baselines.resume(tmp_path)
    assert_frame_equal(resumed.episodes, whole.episodes)
    assert_frame_equal(resumed.evaluations, whole.evaluations)
    np.testing.assert_equal(resumed.policy_arrays, whole.policy_arrays)
    assert not (tmp_path / "checkpoint").exists()


def test_a_long_run_checkpoints_by_the_clock_unless_told_not_to(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "DEFAULT_SECONDS", 0)
    for every in (None, 0):
        interrupt_write(monkeypatch, 4)
        with pytest.raises(KeyboardInterrupt):
            baselines.train(
                "joint-q", TASK, out=tmp_path / str(every), checkpoint_every=every, **SETTINGS
            )
    assert [path.parts[-3] for path in tmp_path.rglob("state.safetensors")] == ["None"]


@pytest.fixture
def stopped(tmp_path, monkeypatch):
    """A run's folder, with one checkpoint."""
    interrupt_write(monkeypatch, 4)
    with pytest.raises(KeyboardInterrupt):
        baselines.train("entropy-q", TASK, out=tmp_path, checkpoint_every=1000, **SETTINGS)
    return tmp_path


@pytest.mark.parametrize(
    ("file", "name", "damage", "message"),
    [
        ("state", "counts", None, "lacks the array 'counts'"),
        ("state", "learner/env_stream", None, "lacks the array 'learner/env_stream'"),
        ("state", "learner/policy/own/keys", None, "lacks the array 'learner/policy/own/keys'"),
        ("state", "counts", lambda counts: counts[:1], "state.safetensors: .*shape"),
        ("state", "counts", lambda counts: counts * np.nan, "holds float64 values"),
        ("state", "counts", lambda counts: counts * 0, "its episodes lack"),
        ("state", "learner/episodes", lambda count: count[:0], "episodes has shape"),
        ("rows-0", ".episodes/2/phase", None, "its episodes lack"),
        ("rows-0", ".episodes/2/phase", lambda phases: phases[1:], "differ in length"),
    ],
)
def test_a_damaged_checkpoint_is_named(stopped, file, name, damage, message):
    path = stopped / "checkpoint" / f"{file}.safetensors"
    arrays = read_arrays(path)
    whole = arrays.pop(name)
    write_arrays(path, arrays | ({name: damage(whole)} if damage else {}))
    with pytest.raises(ValueError, match=message):
        baselines.resume(stopped)


def test_resuming_checks_the_options_as_training_did(stopped):
    path = stopped / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"options": {"eval_every": -5}}))
    with pytest.raises(ValueError, match=r"run\.json: eval_every must be at least 1"):
        baselines.resume(stopped)

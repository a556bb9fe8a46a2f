from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import baselines
import hetero_mazes as hm
from baselines.runs import checkpoints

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

import json
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import baselines
import hetero_mazes as hm
from baselines.runs.arrays import read_arrays, write_arrays
from tests.stage import wrapped

TASK = hm.get_task("Doorway-v0", slip=0.1, step_reward=-0.1, max_cycles=50)


@pytest.fixture
def folder(tmp_path):
    baselines.train("entropy-q", TASK, episodes=60, out=tmp_path / "run")
    return tmp_path / "run"


def edit_header(folder, **fields):
    path = folder / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.mark.parametrize("eval_every", [None, 7])
def test_a_saved_run_comes_back_whole(eval_every, tmp_path):
    run = baselines.train("entropy-q", TASK, seed=5, out=tmp_path, eval_every=eval_every, tau=3)
    back = baselines.load(tmp_path)
    assert_frame_equal(back.episodes, run.episodes, check_exact=True)
    assert_frame_equal(back.evaluations, run.evaluations, check_exact=True)
    assert_frame_equal(back.tests, run.tests, check_exact=True)
    np.testing.assert_equal(back.policy.arrays(), run.policy.arrays())
    for name in ("algorithm", "settings", "seed", "task", "table_rows", "versions", "learner"):
        assert getattr(back, name) == getattr(run, name)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".csv", ".safetensors"}
    assert len({path.stat().st_mode for path in tmp_path.iterdir()}) == 1


def test_a_run_is_never_overwritten_nor_is_a_users_file(folder, tmp_path):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(FileExistsError, match="already holds a run"):
        baselines.train("joint-q", TASK, out=folder)
    with pytest.raises(FileExistsError, match="already holds a run"):
        baselines.load(folder).save(folder)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    (tmp_path / "episodes.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="would overwrite"):
        baselines.load(folder).save(tmp_path)


def test_a_refused_run_leaves_the_folder_free(tmp_path):
    with pytest.raises(ValueError, match="Discrete"):
        baselines.train("joint-q", wrapped(TASK), out=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_loading_imports_nothing_until_the_policy_is_asked_for(folder, tmp_path, monkeypatch):
    (tmp_path / "named_by_a_run.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    edit_header(folder, algorithm="named_by_a_run:Learner")
    run = baselines.load(folder, import_algorithms=True)
    assert "named_by_a_run" not in sys.modules
    with pytest.raises(ValueError, match="cannot import"):
        baselines.evaluate(run)
    assert sys.modules.pop("named_by_a_run")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"format_version": 99}, "upgrade hetero-mazes"),
        ({"seed": "x"}, "run.json: seed"),
        ({"logs": ["../outside"]}, "run.json: logs"),
        ({"task": "map = 'A'"}, "run.json: the maze has no goals"),
    ],
)
def test_a_damaged_header_is_named(folder, fields, message):
    edit_header(folder, **fields)
    with pytest.raises(ValueError, match=message):
        baselines.load(folder)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("own/counts", lambda counts: counts + 1000),
        ("own/counts", lambda counts: counts * [1, -1]),
        ("own/values", lambda values: values * np.nan),
        ("own/values", lambda values: values[..., :2]),
        ("expanded/keys", lambda keys: keys[..., :1]),
        ("num_actions", lambda actions: actions + 100),
        ("reward_range", lambda paid: paid[:1]),
    ],
)
def test_damaged_tables_never_reach_compiled_code(folder, name, damage):
    edit_header(folder, policy_hash=None)  # a file may come with any hash
    arrays = read_arrays(folder / "policy.safetensors")
    write_arrays(folder / "policy.safetensors", arrays | {name: damage(arrays[name])})
    with pytest.raises(ValueError, match="saved"):
        baselines.evaluate(baselines.load(folder))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("episodes.csv", lambda text: text[: text.index(b"\n30,") + 1], "30 of its 60 rows"),
        ("episodes.csv", lambda text: text[: text.rindex(b",") + 2], "its last return_agent_1"),
        ("episodes.csv", lambda text: text[: text.rindex(b",")], "its last return_agent_1"),
        ("tests.csv", lambda text: text[: text.index(b"\n") + 1], "0 of its"),
        ("policy.safetensors", lambda data: data[:-1] + b"\x01", "not as it was saved"),
    ],
)
def test_a_file_that_has_lost_a_part_is_named(folder, name, damage, message):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(ValueError, match=f"{name}.* is damaged.*{message}"):
        baselines.load(folder)


def test_a_table_that_was_saved_again_on_windows_is_not_damaged(folder):
    before, path = baselines.load(folder).episodes, folder / "episodes.csv"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().strip().replace(b"\n", b"\r\n"))
    assert_frame_equal(baselines.load(folder).episodes, before)


def test_a_run_that_diverges_keeps_its_record_and_logs_even_when_it_is_tried_again(tmp_path):
    brief = {"total_steps": 200, "num_envs": 2, "tests": 0, "out": tmp_path}
    with pytest.raises(ValueError, match="diverged"):
        baselines.train("a3c", TASK, learning_rate=1e30, **brief)
    with pytest.raises(ValueError, match=r"failed \(ValueError: training diverged"):
        baselines.load(tmp_path)
    baselines.train("a3c", TASK, **brief)
    assert "diverged" in json.loads((tmp_path / "failed-1" / "run.json").read_text())["failure"]
    assert list((tmp_path / "failed-1" / "tensorboard").iterdir())


def test_a_missing_array_is_named_and_is_still_a_missing_key(folder):
    run = baselines.load(folder)
    del run.policy_arrays["own/keys"]
    with pytest.raises(KeyError, match="lacks the array 'own/keys'"):
        baselines.evaluate(run)
    with pytest.raises(ValueError, match="lacks the array 'own/keys'"):
        baselines.train("entropy-q", TASK, init=run)


@pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: b.replace(b'"F16" ', b'"BF16"')])
def test_a_file_of_arrays_that_cannot_be_read_is_named(damage, tmp_path):
    header = b'{"a": {"dtype": "F16" , "shape": [1], "data_offsets": [0, 2]}}'
    (tmp_path / "a").write_bytes(damage(len(header).to_bytes(8, "little") + header + bytes(2)))
    with pytest.raises(ValueError, match="a is damaged"):
        read_arrays(tmp_path / "a")


def test_results_from_other_code_become_a_run(tmp_path):
    theirs = {"steps": [250, 30, 12.0], "success": [0, 1, True], "loss": [0.3, 0.2, 0.1]}
    task = hm.get_task("Yield-v0", change_at=260)
    baselines.Run.from_episodes(theirs, task, algorithm="qmix").save(tmp_path)
    run = baselines.load(tmp_path)
    assert run.episodes[["total_steps", "phase"]].to_numpy().tolist() == [
        [250, 0],
        [280, 0],
        [292, 1],
    ]
    assert (run.label, run.episodes["loss"].tolist()) == ("qmix", [0.3, 0.2, 0.1])
    with pytest.raises(ValueError, match="only episodes"):
        baselines.evaluate(run)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"steps": [1]}, "'success' is missing"),
        ({"steps": [1, None], "success": [1, 1]}, "steps in row 1"),
        ({"steps": [1], "success": ["no"]}, "true or false"),
        ({"steps": [1, 1], "success": [1, 1], "total_steps": [2, 1]}, "total_steps falls"),
        ({"steps": [1], "success": [1], "phase": [2]}, "no maze 0 in phase 2"),
    ],
)
def test_bad_results_from_other_code_are_named(columns, message):
    with pytest.raises(ValueError, match=message):
        baselines.Run.from_episodes(pd.DataFrame(columns), "Yield-v0")


class Marker:
    def __init__(self, squash=np.tanh, rate=0.1):
        self.squash, self.rate = squash, rate

    def train(self, env, seed, recorder):
        return self

    def reset(self, env, seed):
        pass

    def act(self, observations, infos, greedy):
        return dict.fromkeys(observations, 0)


def test_a_folder_has_one_writer_at_a_time(tmp_path):
    class Intruder(Marker):
        def train(self, env, seed, recorder):
            for intrude in (baselines.resume, lambda out: baselines.train("random", TASK, out=out)):
                with pytest.raises(OSError, match="is something running there"):
                    intrude(tmp_path)
            return self

    assert baselines.train(Intruder, TASK, out=tmp_path).seconds > 0


def test_a_run_that_crashed_before_any_checkpoint_can_be_trained_again(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Marker, "train", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            baselines.train(Marker, TASK, out=tmp_path)
    baselines.train(Marker, TASK, out=tmp_path)
    assert baselines.load(tmp_path).seed == 0


def test_settings_come_back_as_they_were_or_not_at_all(tmp_path):
    baselines.train(Marker(rate=np.float32(0.5)), TASK, out=tmp_path / "a")
    assert vars(baselines.load(tmp_path / "a").learner) == {"squash": np.tanh, "rate": 0.5}
    baselines.train(Marker, TASK, squash=np.exp, out=tmp_path / "b")
    with pytest.raises(ValueError, match="squash could not be saved"):
        baselines.evaluate(tmp_path / "b")


@pytest.mark.parametrize("when", [{"episode": [0, 3]}, {"total_steps": [100, 400]}])
def test_imported_evaluations_go_by_the_training_clock(when):
    run = baselines.Run.from_episodes(
        {"steps": [100] * 4, "success": True},
        hm.get_task("Yield-v0", change_at=200),
        evaluations={"steps": [14, 12], "success": True, **when},
    )
    clock = run.evaluations[["episode", "total_steps", "phase"]]
    assert clock.to_numpy().tolist() == [[0, 100, 0], [3, 400, 1]]

"""version-1.zip holds deep runs that 0.2.0 made, with the logits that it gave. Never remake it."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

import baselines
import hetero_mazes as hm
from baselines.algorithm import Start
from baselines.config.catalog import make_algorithm, settings_of
from baselines.experiments.study import Study
from baselines.runs.arrays import group, read_arrays
from baselines.runs.migrations import first_settings

RUNS = ["a3c", "a3c-workers", "a3c-unused-lstm", "pmrl-om-changed", "pmrl-plus", "ippo", "mappo"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("version-1")
    with zipfile.ZipFile(Path(__file__).with_name("version-1.zip")) as archive:
        archive.extractall(folder)
    return folder


@pytest.mark.parametrize("name", RUNS)
def test_a_policy_gives_the_logits_that_it_gave(saved, name):
    run, logits = baselines.load(saved / name / "finished"), []
    envs = hm.vector_env(run.learner.adapt(run.task), 1)
    observations, rnn_states = envs.reset(seed=0)[0], run.policy.initial_states(1)
    for actions in ((3, 0), (1, 3), (3, 3)):
        inputs = [each.inputs(observations) for each in run.policy.groups]
        with torch.no_grad():
            logits.append(run.policy.step(inputs, rnn_states)[0])
        observations = envs.step([actions])[0]
    expected = json.loads((saved / name / "logits.json").read_text())
    np.testing.assert_allclose(logits, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["a3c", "pmrl-om-changed"])
def test_a_checkpoint_of_a3c_leads_to_the_weights_that_it_led_to(saved, name):
    """So the optimiser's state, the LSTMs' and the bids have all found their places."""
    whole = baselines.load(saved / name / "finished")
    resumed = baselines.resume(saved / name / "unfinished")
    assert resumed.episodes["steps"].tolist() == whole.episodes["steps"].tolist()
    weights = (run.policy.network.state_dict() for run in (resumed, whole))
    torch.testing.assert_close(*weights, atol=1e-5, rtol=0)


@pytest.mark.parametrize("name", ["a3c-workers", "a3c-unused-lstm", "pmrl-plus", "ippo", "mappo"])
def test_a_checkpoint_resumes(saved, name):
    folder = saved / name / "unfinished"
    if name.endswith("ppo"):
        old = group("learner", read_arrays(folder / "checkpoint" / "state.safetensors"))
        run = baselines.load(saved / name / "finished")
        env = hm.parallel_env(run.learner.adapt(run.task))
        trainer, _ = run.learner.start_trainer(env, 0, Start(checkpoint=old))
        moments = [x for key, x in trainer.state_dict().items() if key.endswith("bias/exp_avg")]
        assert moments[-1].item() in (old[k][-1] for k in old if k.endswith("/exp_avg"))
    assert baselines.resume(folder).total_steps == 600


def test_training_goes_on_from_a_run_that_saved_no_optimiser(saved):
    run = baselines.load(saved / "mappo" / "finished")
    settings = run.settings | {"learning_rate": 1e-12, "total_steps": 100}
    later = baselines.train("mappo", run.task.replace(phase=0), init=run, tests=0, **settings)
    torch.testing.assert_close(later.policy.network.state_dict(), run.policy.network.state_dict())


def test_default_settings_give_back_the_record_that_names_a_sweeps_folders(saved):
    for name, old in json.loads((saved / "default-settings.json").read_text()).items():
        assert first_settings(name, settings_of(make_algorithm(name, {}), {})) == old


def test_a_sweep_keeps_the_folder_names_that_it_had():
    names = {"a3c": "9050457a69de", "pmrl-om": "8c82fed9664b", "pmrl-plus": "dc8b8f6be992"}
    names |= {"ippo": "fef0d196c013", "mappo": "dd44c093754b"}
    study = Study.from_table({"algorithms": [*names], "tasks": ["Doorway-v0"], "seeds": 1})
    assert {each.algorithm: each.fingerprint for each in study.conditions} == names


@pytest.mark.parametrize(
    "change", [{"others_pay": False}, {"contested_bids": True}, {"input_gain": 3}]
)
def test_a_study_that_gave_pmrl_om_a_change_of_ours_gets_that_one_alone(change):
    table = {"algorithms": [{"name": "pmrl-om", **change}], "tasks": ["Yield-v0"], "seeds": 1}
    (condition,) = Study.from_table(table).conditions
    assert (condition.label, condition.algorithm) == ("pmrl-om", "pmrl-plus")
    expected = {"notice_changes": False, "learning_rate": 0.0007, **change}
    assert expected.items() <= condition.settings.items()

import sys

import numpy as np
import pytest
import torch
from torch import nn

import baselines
import hetero_mazes as hm

ROOM = hm.get_task(hm.Maze.from_text("A..a\nB..b"), coarsen=(1, 2), max_cycles=5)
BRIEF = {"total_steps": 100, "num_envs": 4, "hidden_units": 4, "tests": 0}
SOURCE = """
import math
from torch import nn

class Narrow(nn.Sequential):
    def __init__(self, shape, units):
        super().__init__(nn.Flatten(), nn.Linear(math.prod(shape), 3))
"""


class Spy(nn.Module):
    def __init__(self, shape, units):
        super().__init__()
        self.shape, self.layer = shape, nn.Linear(int(np.prod(shape)), 3)

    def forward(self, views):
        self.views = views
        return self.layer(views.flatten(1))


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [("pmrl-om", {}), ("mappo", {"recurrent": True}), ("qmix", {}), ("a3c", {"workers": 2})],
)
def test_an_encoder_gets_each_view_as_a_grid_and_is_trained(algorithm, settings):
    run = baselines.train(algorithm, ROOM.replace(wall_reward=-1), encoder=Spy, **BRIEF, **settings)
    fine, coarse = (run.policy.network[name].encoder for name in ("agent_0", "agent_1"))
    assert (fine.shape, coarse.shape) == ((5, 2, 4), (5, 1, 2))
    first = run.learner.make_policy(run.policy.env_spec, run.seed).network["agent_1"].encoder
    assert not torch.equal(first.layer.weight, coarse.layer.weight)
    assert run.settings["encoder"] == f"{__name__}:Spy"


def test_a_shared_encoder_is_told_the_agent_in_constant_channels():
    policy = baselines.train("ippo", ROOM, encoder=Spy, shared_weights=True, **BRIEF).policy
    env = hm.parallel_env(ROOM)
    observations, infos = env.reset(seed=0)
    policy.reset(env, 0)
    policy.act(observations, infos, greedy=True)
    views = policy.network["shared"].encoder.views.numpy()
    np.testing.assert_equal(views[:, :5].reshape(2, -1), np.array([*observations.values()]))
    np.testing.assert_equal(views[:, 5:], np.broadcast_to(np.eye(2)[..., None, None], (2, 2, 2, 4)))


def test_a_run_with_the_cnn_loads_and_plays_as_it_did(tmp_path):
    run = baselines.train("vdn", ROOM, encoder="cnn", out=tmp_path, **BRIEF)
    assert baselines.evaluate(tmp_path, greedy=False).equals(baselines.evaluate(run, greedy=False))


def test_a_named_encoder_is_hashed_and_imported_from_a_saved_run_only_by_consent(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "narrow_encoder.py").write_text(SOURCE)
    run = baselines.train("a3c", ROOM, encoder="narrow_encoder:Narrow", out="run", **BRIEF)
    assert baselines.load("run").policy  # this program has imported it
    del sys.modules["narrow_encoder"]
    with pytest.raises(ValueError, match=r"would import narrow_encoder:Narrow.*import_algorithms"):
        baselines.evaluate("run")
    assert "narrow_encoder" not in sys.modules
    assert len(baselines.evaluate("run", import_algorithms=True))

    (tmp_path / "narrow_encoder.py").write_text(SOURCE.replace("3", "4"))
    edited = baselines.train("a3c", ROOM, encoder="narrow_encoder:Narrow", **BRIEF)
    del sys.modules["narrow_encoder"]
    assert run.code_hash not in (None, edited.code_hash)


class Unflattened(nn.Identity):
    pass


class Dropping(nn.Sequential):
    def __init__(self, shape, units):
        super().__init__(nn.Flatten(), nn.Dropout())


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        ("cnnn", "did you mean 'cnn'"),
        ("math:sqrt", "must be a subclass of nn.Module"),
        (nn.Flatten(), "must be a subclass of nn.Module"),
        ("no_such_module:Encoder", "cannot import the encoder"),
        (Unflattened, r"must give \(batch, features\)"),
        (Dropping, "cannot have dropout"),
    ],
)
def test_an_unfit_encoder_is_refused_with_its_cause(encoder, message):
    with pytest.raises(ValueError, match=message):
        baselines.train("a3c", ROOM, encoder=encoder, **BRIEF)


class Attention(nn.Module):
    dropout_rate = 0.0

    def __init__(self, shape, units):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(shape[2], 1, 4, self.dropout_rate, batch_first=True)
        self.register_buffer("mask", torch.full((shape[0] * shape[1],) * 2, -torch.inf).triu(1))

    def forward(self, views):
        return self.layer(views.flatten(1, 2), self.mask).flatten(1)


def test_an_attention_encoder_with_a_mask_loads_again_unless_it_has_dropout(tmp_path, monkeypatch):
    brief = {"encoder": Attention, "total_steps": 32, "tests": 0}
    baselines.train("a3c", "Corridor-v0", out=tmp_path, **brief)
    assert baselines.load(tmp_path).policy.network["agent_0"].encoder.mask.isinf().any()
    monkeypatch.setattr(Attention, "dropout_rate", 0.1)
    with pytest.raises(ValueError, match="dropout"):
        baselines.train("a3c", "Corridor-v0", **brief)


def test_edited_weights_are_saved_and_other_layers_are_refused(tmp_path):
    run = baselines.train("a3c", "Corridor-v0", total_steps=32, tests=0)
    network = run.policy.network["agent_0"]
    nn.init.zeros_(network.action_head.weight)
    run.save(tmp_path / "edited")
    assert (
        not baselines.load(tmp_path / "edited").policy.network["agent_0"].action_head.weight.any()
    )
    network.action_head = nn.Sequential(network.action_head)
    with pytest.raises(ValueError, match="the policy was changed"):
        run.save(tmp_path / "rebuilt")

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

import baselines
import hetero_mazes as hm
from baselines.config.settings import settings
from baselines.deep.a3c import A3c
from baselines.deep.distinct import DistinctRows
from baselines.deep.env_spec import EnvSpec
from baselines.deep.networks import Inputs, Lstm, Network, NetworkConfig
from tests.stage import RIGHT

PLACES = ("hidden", "policy", "value")
ROOM = hm.get_task(hm.Maze.from_text("A..a\nB..b"), coarsen=(1, 2), max_cycles=5)
BRIEF = {"total_steps": 100, "num_envs": 4, "hidden_units": 4, "tests": 0}


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def starts_at(steps, rows, *places):
    starts = np.zeros((steps, rows), bool)
    for place in places:
        starts[place] = True
    return starts


def small_network(place):
    return Network(NetworkConfig(inputs=3, actions=4, units=5, lstm=place))


@pytest.mark.parametrize("place", PLACES)
def test_the_lstm_carries_nothing_into_the_next_episode_whatever_its_weights(place):
    network = small_network(place)
    for weights in network.parameters():
        if weights.ndim == 2:
            nn.init.orthogonal_(weights)
    views, starts = torch.randn(6, 2, 3), starts_at(6, 2, (3, 0))
    other_past = torch.cat([100 * torch.randn(3, 2, 3), views[3:]])
    blank = network.initial_state(2)
    other_state = {name: torch.randn_like(state) for name, state in blank.items()}
    ours = torch.dstack(Inputs(views, None, blank, starts).unroll(network))
    theirs = torch.dstack(Inputs(other_past, None, other_state, starts).unroll(network))
    assert torch.equal(ours[3:, 0], theirs[3:, 0])
    assert not torch.allclose(ours[3, 1], theirs[3, 1])  # this row's episode went on


@pytest.mark.parametrize(
    ("place", "remembering"),
    [
        (None, [False, False]),
        ("hidden", [True, True]),
        ("policy", [True, False]),
        ("value", [False, True]),
    ],
)
def test_only_the_heads_after_the_lstm_depend_on_the_past(place, remembering):
    network = small_network(place)
    inputs = Inputs(torch.ones(2, 1, 3), None, network.initial_state(1), starts_at(2, 1))
    assert [not torch.allclose(*steps) for steps in inputs.unroll(network)] == remembering


def test_gradients_through_resets_are_those_of_each_episode_alone():
    layer, inputs = Lstm(3, 4), torch.randn(7, 3)
    whole, _ = layer(inputs, torch.randn(1, 8), starts_at(7, 1, 0, 2, 3))
    apart = torch.cat([nn.LSTM.forward(layer, episode)[0] for episode in inputs.split([2, 1, 4])])
    assert_close(*(torch.autograd.grad(y.sum(), list(layer.parameters())) for y in (whole, apart)))


@pytest.mark.parametrize("place", PLACES)
def test_stepping_gives_what_a_whole_sequence_does(place):
    network, views = small_network(place), torch.randn(6, 2, 3)
    state = {name: torch.randn_like(zeros) for name, zeros in network.initial_state(2).items()}
    expected = Inputs(views, None, state, starts_at(6, 2)).unroll(network)
    for view, logits, values in zip(views, *expected, strict=True):
        *stepped, state = network(view, state)
        assert_close(stepped, [logits, values])


@pytest.mark.parametrize("index", [None, np.arange(499, 0, -3)])
def test_distinct_rows_give_all_rows_back(index):
    rows = torch.randint(2, (500, 7)).float()
    distinct, places = DistinctRows(rows).select(index)
    wanted = rows if index is None else rows[index]
    assert torch.equal(distinct[places], wanted)
    assert len(distinct) == len(wanted.unique(dim=0))


def test_actions_are_drawn_by_the_softmax_and_a_missing_one_never():
    policy = A3c().make_policy(EnvSpec([1], [4], [False], [()], 0), seed=0)
    logits = np.tile(np.float32([500, -np.inf, 500 + np.log(3), -np.inf]), (101, 1, 1))
    actions = policy.sample(logits, np.linspace(0.005, 1.005, 101).clip(max=1)[:, None])
    assert np.bincount(actions.ravel()).tolist() == [25, 0, 76]


def test_hooks_fire_and_a_replaced_layer_is_used():
    run = baselines.train("pmrl-plus", ROOM, **BRIEF)
    network, called = run.policy.network, set()
    for name, module in network["agent_1"].named_modules():
        module.register_forward_hook(lambda *_, name=name: called.add(name))
    for each in network.values():
        each.action_head = nn.Linear(4, 5)
        each.action_head.bias.data[RIGHT] = 100
    assert baselines.evaluate(run, episodes=1, greedy=True).steps.tolist() == [3]
    assert called == {"", "centering", "encoder", "rnn"}


def test_a_learner_trains_the_layers_that_it_swaps_in_but_not_frozen_ones():
    @settings
    class Deeper(A3c):
        def make_network(self, env_spec):
            network = super().make_network(env_spec)
            network["agent_0"].value_head = nn.Sequential(nn.Linear(4, 3), nn.Linear(3, 1))
            network["agent_0"].encoder.requires_grad_(False)
            return network

    run = baselines.train(Deeper, ROOM.replace(wall_reward=-1), **BRIEF)
    first = run.learner.make_policy(run.policy.env_spec, run.seed).network["agent_0"].state_dict()
    last = run.policy.network["agent_0"].state_dict()
    same = {name for name in first if torch.equal(first[name], last[name])}
    assert same == {"encoder.0.weight", "encoder.0.bias"}

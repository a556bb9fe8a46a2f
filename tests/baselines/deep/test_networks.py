from contextlib import ExitStack

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from baselines.deep.distinct import distinct_rows
from baselines.deep.lstm import Lstm
from baselines.deep.networks import Blueprint, Network
from baselines.deep.policy import draw_actions

PLACES = ("hidden", "policy", "value")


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


@pytest.mark.parametrize("place", PLACES)
def test_the_lstm_carries_nothing_from_one_episode_into_the_next(place):
    network = Network(Blueprint(inputs=3, actions=4, units=5, lstm=place))
    views, starts = torch.randn(6, 2, 3), starts_at(6, 2, (3, 0))
    other_past = torch.cat([100 * torch.randn(3, 2, 3), views[3:]])
    memory = network.new_memory(2)
    ours = torch.dstack(network(views, memory, starts))
    theirs = torch.dstack(network(other_past, torch.randn_like(memory), starts))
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
    network = Network(Blueprint(inputs=3, actions=4, units=5, lstm=place))
    outputs = network(torch.ones(2, 1, 3), network.new_memory(1), starts_at(2, 1))
    assert [not torch.allclose(first, second) for first, second in outputs] == remembering


def test_gradients_through_resets_are_those_of_each_episode_alone():
    layer, inputs = Lstm(3, 4), torch.randn(7, 1, 3)
    whole = layer(inputs, torch.zeros(1, 2, 1, 4), starts_at(7, 1, 2, 3))
    padded = torch.nn.functional.pad(inputs, (0, 1))
    apart = torch.cat([layer.cells(episode)[0] for episode in padded.split([2, 1, 4])])
    assert_close(*(torch.autograd.grad(y.sum(), list(layer.parameters())) for y in (whole, apart)))


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("place", PLACES)
def test_stepping_gives_what_a_whole_sequence_does(place, packed):
    network = Network(Blueprint(inputs=3, actions=4, units=5, lstm=place, input_gain=3))
    network.centre += 0.5
    views, memory = torch.randn(6, 2, 3), network.new_memory(2)
    expected = network(views, memory, starts_at(6, 2))
    with torch.no_grad(), network.lstms[0].packed() if packed else ExitStack():
        stepped = [network.step(view, memory, valued=True) for view in views]
    assert_close(tuple(map(torch.stack, zip(*stepped, strict=True))), expected)


def test_distinct_rows_give_all_rows_back():
    rows = torch.randint(2, (500, 7)).float()
    firsts, places = distinct_rows(rows)
    distinct = rows[firsts]
    assert torch.equal(distinct[places], rows)
    assert len(distinct) == len(rows.unique(dim=0))


def test_actions_are_drawn_by_the_softmax_and_a_missing_one_never():
    logits = np.tile(np.float32([500, -np.inf, 500 + np.log(3), -np.inf]), (101, 1, 1))
    actions = np.zeros((101, 1), np.int64)
    draw_actions(logits, np.linspace(0.005, 1.005, 101).clip(max=1)[:, None], actions)
    assert np.bincount(actions.ravel()).tolist() == [25, 0, 76]

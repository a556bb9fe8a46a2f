"""A rollout made ready for several passes: its advantages, and its minibatches."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from baselines.deep.batches import Array
from baselines.deep.distinct import distinct_rows
from baselines.deep.policy import Squad
from baselines.deep.rollouts import Rollout
from hetero_mazes.engine import entry_point


def advantages_of(rollout: Rollout, rewards: Array, gamma: float, gae_lambda: float) -> Array:
    """Generalised advantage estimation (Schulman et al., 2016, Eq. 16), as (T, N, A).

    A time limit ends the sum, but not the return: the last view's value stands for the rest.
    """
    after_the_end = np.where(rollout.timed_out, rollout.final_values, 0)
    next_values = np.where(rollout.continues, rollout.values[1:], after_the_end)
    errors: Array = (rewards + gamma * next_values - rollout.values[:-1]).astype(np.float32)
    _accumulate(errors, rollout.continues, gamma * gae_lambda)
    return errors


@entry_point
def _accumulate(errors: Any, continues: Any, decay: float) -> None:
    for step in range(len(errors) - 2, -1, -1):
        for copy in range(errors.shape[1]):
            for agent in range(errors.shape[2]):
                if continues[step, copy, agent]:
                    errors[step, copy, agent] += decay * errors[step + 1, copy, agent]


class Samples(NamedTuple):
    """Sequences side by side, as (steps, sequences)."""

    actions: Tensor
    log_chances: Tensor  # of those actions, when they were drawn
    advantages: Tensor  # standardised
    returns: Tensor
    active: Tensor
    counted: Tensor

    def take(self, index: Tensor) -> "Samples":
        return Samples(*(part.gather(1, index.expand(len(part), -1)) for part in self))


class Minibatch(NamedTuple):
    """Samples, and what the network makes of them now."""

    samples: Samples
    log_policy: Tensor  # (actions, steps, sequences), since a long last axis is faster
    values: Tensor


class Replay:
    """One squad's part of a rollout.

    A recurrent network replays each row whole, from the memory with which it began. For any other,
    each step is a sequence of its own.
    """

    def __init__(
        self, rollout: Rollout, number: int, squad: Squad, advantages: Array, epsilon: float
    ) -> None:
        self._network, self._memory = squad.network, rollout.memories[number]
        self._starts = rollout.starts[:-1].repeat(squad.size, axis=1)
        view_and_state = rollout.views[number], rollout.states
        self._inputs = [inputs[:-1] for inputs in view_and_state if inputs is not None]
        steps = len(self._starts)
        if not self._network.is_recurrent:
            flat = [inputs.flatten(0, 1) for inputs in self._inputs]
            steps, self._distinct = 1, [(rows, *distinct_rows(rows)) for rows in flat]

        def theirs(array: Array) -> Tensor:
            rows = array[:, :, squad.members].reshape(steps, -1, *array.shape[3:])
            return torch.from_numpy(rows).to(self._memory.device)

        actions, active, gains = map(theirs, (rollout.actions, rollout.active, advantages))
        log_policy = theirs(rollout.logits).permute(2, 0, 1).log_softmax(0)
        centred = gains - masked_mean(gains, active)
        self._samples = Samples(
            actions=actions,
            log_chances=log_policy.gather(0, actions[None])[0],
            advantages=centred / (masked_mean(centred.square(), active).sqrt() + epsilon),
            returns=gains + theirs(rollout.values[:-1]),
            active=active,
            counted=theirs(rollout.counted),
        )
        self._useful = np.flatnonzero(self._samples.counted.numpy(force=True).any(axis=0))

    def minibatches(self, count: int, random: np.random.Generator) -> Iterator[Minibatch]:
        """One pass, in a new order. Each goes through the network only when its turn comes."""
        order = random.permutation(self._useful)
        through = self._in_sequence if self._network.is_recurrent else self._once_each
        for chosen in np.array_split(order, min(count, len(order))) if len(order) else []:
            index = torch.from_numpy(chosen).to(self._memory.device)
            yield Minibatch(self._samples.take(index), *through(index))

    def _in_sequence(self, index: Tensor) -> tuple[Tensor, Tensor]:
        views, *states = (inputs.index_select(1, index) for inputs in self._inputs)
        past = self._memory.index_select(2, index), self._starts[:, index.numpy(force=True)]
        logits, values = self._network(views, *past, *states)
        return logits.permute(2, 0, 1).log_softmax(0), values

    def _once_each(self, index: Tensor) -> tuple[Tensor, Tensor]:
        """Actor and critic share no layer, so each can skip the repeats among its own inputs."""
        rows, places = zip(*(_subset(*each, index) for each in self._distinct), strict=True)
        logits, values = self._network(rows[0], self._memory, self._starts, *rows[1:])
        log_policy = logits.T.log_softmax(0).gather(1, places[0].expand(logits.shape[1], -1))
        return log_policy[:, None], values.gather(0, places[-1])[None]


def _subset(rows: Tensor, firsts: Tensor, places: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
    """`rows[index]`, as distinct rows and their places."""
    wanted = places.index_select(0, index)
    is_wanted = wanted.bincount(minlength=len(firsts)) > 0
    distinct = rows.index_select(0, firsts.masked_select(is_wanted))
    return distinct, (is_wanted.cumsum(0) - 1).index_select(0, wanted)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)

"""A team of networks: who uses which, how they are saved, and acting one step at a time."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import flatten
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import Arrays, ByAgent
from baselines.deep.networks import Blueprint, Network
from baselines.deep.roster import Roster, require_room_for_weights
from baselines.runs.arrays import group, under
from hetero_mazes.engine import entry_point

_SEEDING = threading.Lock()  # torch's layers draw their first weights from one global stream


@contextmanager
def one_thread() -> Iterator[None]:
    """These networks are too small to gain from threads, and a run must not depend on them."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(before)


class Squad(NamedTuple):
    """A network and the agents that use it. Its rows go copy by copy, then member by member."""

    network: Network
    members: slice
    size: int
    view_size: int  # its members' widest; any further inputs are a one-hot of which member it is

    def blank_inputs(self, *leading: int) -> NDArray[np.float32]:
        """(*leading, members, inputs), with each member's identity filled in."""
        return self._blank(leading, self.view_size, self.network.blueprint.inputs)

    def blank_states(self, state_size: int, *leading: int) -> NDArray[np.float32]:
        """The same for a critic that reads the global state."""
        return self._blank(leading, state_size, self.network.blueprint.state_inputs)

    def _blank(self, leading: tuple[int, ...], size: int, width: int) -> NDArray[np.float32]:
        inputs = np.zeros((*leading, self.size, width), np.float32)
        if width > size:
            inputs[..., size:] = np.eye(self.size, width - size)
        return inputs


@entry_point
def draw_actions(logits: Any, draws: Any, actions: Any) -> None:
    """Sample the softmax of `logits` (copies, agents, actions), given uniform `draws`."""
    for copy in range(logits.shape[0]):
        for agent in range(logits.shape[1]):
            row = logits[copy, agent]
            top, total = row[0], np.float32(0)
            for logit in row:
                top = max(top, logit)
            for logit in row:
                total += np.exp(logit - top)
            left, chosen = draws[copy, agent] * total, 0
            for action in range(len(row)):
                weight = np.exp(row[action] - top)
                chosen = action if left >= 0 and weight > 0 else chosen
                left -= weight
            actions[copy, agent] = chosen


class DeepPolicy:
    """One network for each agent or, given a single blueprint, one for all."""

    def __init__(self, roster: Roster, blueprints: Sequence[Blueprint], seed: int) -> None:
        self.roster, self.num_agents = roster, len(roster.views)
        require_room_for_weights(blueprints)
        with _SEEDING, torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.networks = torch.nn.ModuleList(map(Network, blueprints))
        size = self.num_agents // len(blueprints)
        self.squads: list[Squad] = []
        for first, network in zip(range(0, self.num_agents, size), self.networks, strict=True):
            assert isinstance(network, Network)
            members = slice(first, first + size)
            self.squads.append(Squad(network, members, size, max(roster.views[members])))
        self._random = np.random.default_rng()

    @property
    def device(self) -> torch.device:
        return self.squads[0].network.centre.device

    def blank_logits(self, *leading: int) -> NDArray[np.float32]:
        """(*leading, agents, actions). An action that an agent lacks keeps a chance of 0."""
        return np.full((*leading, self.num_agents, max(self.roster.actions)), -np.inf, np.float32)

    def reset(self, env: ParallelEnv, seed: int | None) -> None:
        self._agents = list(env.possible_agents)
        self._spaces = [env.observation_space(agent) for agent in self._agents]
        self._memories = [squad.network.new_memory(squad.size) for squad in self.squads]
        if seed is not None:
            self._random = np.random.default_rng(seed)

    @one_thread()
    @torch.no_grad()
    def logits(self, observations: ByAgent) -> NDArray[np.float32]:
        """Each agent's preferences at the episode's next step."""
        logits = self.blank_logits()
        for squad, memory in zip(self.squads, self._memories, strict=True):
            inputs, members = squad.blank_inputs(), squad.members
            for row, agent, space in zip(
                inputs, self._agents[members], self._spaces[members], strict=True
            ):
                if agent in observations:
                    view: Any = flatten(space, observations[agent])
                    row[: len(view)] = view
            chosen, _ = squad.network.step(torch.from_numpy(inputs).to(self.device), memory)
            logits[members, : chosen.shape[1]] = chosen.numpy(force=True)
        return logits

    def act(self, observations: ByAgent, infos: ByAgent, greedy: bool) -> ByAgent:
        logits = self.logits(observations)
        actions = logits.argmax(axis=1)
        if not greedy:
            draw_actions(logits[None], self._random.random((1, self.num_agents)), actions[None])
        by_agent = zip(self._agents, actions.tolist(), strict=True)
        return {agent: action for agent, action in by_agent if agent in observations}

    def reset_batch(self, envs: hm.VectorEnv, seed: int) -> None:
        rows = [envs.num_envs * squad.size for squad in self.squads]
        self._memories = [s.network.new_memory(n) for s, n in zip(self.squads, rows, strict=True)]
        self._inputs = [squad.blank_inputs(envs.num_envs) for squad in self.squads]
        self._random = np.random.default_rng(seed)

    @one_thread()
    @torch.no_grad()
    def act_batch(self, observations: NDArray[Any], greedy: bool) -> NDArray[np.int64]:
        logits = self.blank_logits(len(observations))
        for squad, inputs, memory in zip(self.squads, self._inputs, self._memories, strict=True):
            inputs[..., : squad.view_size] = observations[:, squad.members, : squad.view_size]
            rows = torch.from_numpy(inputs).flatten(0, 1).to(self.device)
            chosen = squad.network.step(rows, memory)[0].numpy(force=True)
            logits[:, squad.members, : chosen.shape[1]] = chosen.reshape(*inputs.shape[:2], -1)
        actions: NDArray[np.int64] = logits.argmax(axis=2)
        if not greedy:
            draw_actions(logits, self._random.random(actions.shape), actions)
        return actions

    def arrays(self) -> Arrays:
        weights = {
            name: values.numpy(force=True).copy()
            for name, values in self.networks.state_dict().items()
        }
        return self.roster.arrays() | under("networks", weights)

    def take(self, arrays: Arrays) -> None:
        """Fill the networks from `arrays()`, which may come from a file."""
        saved, mine = group("networks", arrays), self.networks.state_dict()
        if {n: w.shape for n, w in saved.items()} != {n: w.shape for n, w in mine.items()}:
            raise ValueError(
                "the saved networks have other layers or sizes than these settings give; "
                "use the settings with which they were trained"
            )
        if not all(np.isfinite(weights).all() for weights in saved.values()):
            raise ValueError("the saved policy is damaged: it has weights that are not finite")
        for name, weights in mine.items():
            weights.copy_(torch.tensor(saved[name]))

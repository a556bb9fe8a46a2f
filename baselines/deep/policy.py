"""A team of networks: who uses which, how they act, and how they are saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import flatten
from pettingzoo import ParallelEnv
from torch import nn

import hetero_mazes as hm
from baselines.algorithm import Arrays, ByAgent
from baselines.deep.env_spec import Array, EnvSpec
from baselines.deep.networks import RnnState
from baselines.deep.state_dicts import as_arrays, load_into
from baselines.runs.arrays import group, under
from hetero_mazes.engine import entry_point

SHARED = "shared"  # the name of a network that all agents use; others are agent_0 and so on


@contextmanager
def one_thread() -> Iterator[None]:
    """These networks are too small to gain from threads, and a run must not depend on them."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class PolicyGroup(NamedTuple):
    """The agents that use one network. Its rows go env by env, then agent by agent."""

    name: str
    agents: slice
    size: int
    observation_size: int  # the largest of its agents'

    def inputs(self, observations: Array) -> Array:
        """(envs, agents, numbers) as the network's (rows, inputs)."""
        if self.name != SHARED:
            return observations[:, self.agents.start, : self.observation_size]
        return self._with_identity(observations[..., : self.observation_size])

    def state_inputs(self, states: Array) -> Array:
        """The same for the global state (envs, numbers)."""
        if self.name != SHARED:
            return states
        return self._with_identity(states[:, None].repeat(self.size, axis=1))

    def rows(self, envs: Array) -> Array:
        return np.ravel(envs[:, None] * self.size + np.arange(self.size))

    def _with_identity(self, values: Array) -> Array:
        """A shared network is also given a one-hot of the agent."""
        identity = np.tile(np.eye(self.size, dtype=np.float32), (len(values), 1))
        return np.hstack([values.reshape(len(identity), values.shape[2]), identity])


class DeepPolicy:
    """`network` holds all the weights: a `Network` for each group, by its name."""

    def __init__(self, env_spec: EnvSpec, network: nn.ModuleDict) -> None:
        if any(map(_is_unfit, network.modules())):
            raise ValueError("a network cannot have dropout or batch norm; LayerNorm will do")
        self.env_spec, self.network = env_spec, network
        sizes = env_spec.observation_sizes
        self.num_agents, self._num_actions = len(sizes), max(env_spec.action_counts)
        own = [PolicyGroup(f"agent_{i}", slice(i, i + 1), 1, n) for i, n in enumerate(sizes)]
        shared = PolicyGroup(SHARED, slice(None), len(sizes), max(sizes))
        self.groups = [shared] if SHARED in network else own
        self.device = torch.device("cpu")
        self.trainer_state: Arrays = {}  # what `init=` goes on from
        self._random = np.random.default_rng()

    def to(self, device: torch.device | str) -> None:
        self.device = torch.device(device)
        self.network.to(device)

    def network_of(self, group: PolicyGroup) -> Any:
        return self.network[group.name]

    def initial_states(self, num_envs: int) -> list[RnnState]:
        return [self.network_of(g).initial_state(num_envs * g.size) for g in self.groups]

    def step(self, inputs: list[Array], rnn_states: list[RnnState], states: Any = None) -> Array:
        """Scores (envs, agents, actions) for each group's `inputs`. It moves `rnn_states` on.

        Training gives the global `states`, if only empty ones, and a critic's state then moves too.
        """
        outputs = []
        for i, each in enumerate(self.groups):
            runs_critic, critic_rows = states is not None and "value_rnn" in rnn_states[i], None
            if runs_critic and self.network_of(each).config.state_inputs:
                critic_rows = torch.tensor(each.state_inputs(states), device=self.device)
            network, rows = self.network[each.name], torch.from_numpy(inputs[i]).to(self.device)
            scores, _, rnn_states[i] = network(rows, rnn_states[i], None, critic_rows, runs_critic)
            outputs.append(self.padded(scores))
        return torch.cat(outputs, 1).cpu().numpy().reshape(-1, self.num_agents, self._num_actions)

    def padded(self, scores: torch.Tensor) -> torch.Tensor:
        """With -inf for the actions that only other agents have."""
        missing = self._num_actions - scores.shape[-1]
        return nn.functional.pad(scores, (0, missing), value=-torch.inf) if missing else scores

    def sample(self, scores: Array, draws: Array) -> Array:
        """Actions (envs, agents) from the softmax of `scores`, given uniform `draws`."""
        actions = np.zeros(draws.shape, np.int64)
        _sample_softmax(scores, draws, actions)
        return actions

    def reset(self, env: ParallelEnv, seed: int | None) -> None:
        self._spaces = {agent: env.observation_space(agent) for agent in env.possible_agents}
        self._rnn_states = self.initial_states(1)
        self._random = self._random if seed is None else np.random.default_rng(seed)

    def reset_batch(self, envs: hm.VectorEnv, seed: int) -> None:
        self._rnn_states = self.initial_states(envs.num_envs)
        self._random = np.random.default_rng(seed)

    def act(self, observations: ByAgent, infos: ByAgent, greedy: bool) -> ByAgent:
        batch = np.zeros((1, self.num_agents, max(self.env_spec.observation_sizes)), np.float32)
        for row, (agent, space) in zip(batch[0], self._spaces.items(), strict=True):
            if agent in observations:
                flat: Any = flatten(space, observations[agent])
                row[: len(flat)] = flat
        actions = zip(self._spaces, self.act_batch(batch, greedy)[0].tolist(), strict=True)
        return {agent: action for agent, action in actions if agent in observations}

    def act_batch(self, observations: Array, greedy: bool) -> Array:
        inputs = [each.inputs(observations) for each in self.groups]
        with one_thread(), torch.inference_mode():
            scores = self.step(inputs, self._rnn_states)
        shape = scores.shape[:2]
        return scores.argmax(2) if greedy else self.sample(scores, self._random.random(shape))

    def arrays(self) -> Arrays:
        weights = under("network", as_arrays(self.network.state_dict()))
        return self.env_spec.arrays() | weights | under("trainer", self.trainer_state)

    def load_weights(self, arrays: Arrays) -> None:
        """From `arrays()`, which may come from a file."""
        saved, mine = group("network", arrays), self.network.state_dict()
        if {n: w.shape for n, w in saved.items()} != {n: w.shape for n, w in mine.items()}:
            raise ValueError(
                "the saved networks have other layers or sizes than these settings give; "
                "use the settings with which they were trained"
            )
        built = as_arrays(mine)  # a mask may hold infinities
        if not all((np.isfinite(w) | (w == built[name])).all() for name, w in saved.items()):
            raise ValueError("the saved policy is damaged: it has weights that are not finite")
        load_into(mine, saved)


def _is_unfit(layer: nn.Module) -> bool:
    """With these, the policy that learns would not be the one that acted."""
    is_dropout = isinstance(layer, nn.modules.dropout._DropoutNd)
    rate = getattr(layer, "p" if is_dropout else "dropout", 0)  # attention keeps its own
    return (isinstance(rate, float) and rate > 0) or isinstance(
        layer, nn.modules.batchnorm._BatchNorm
    )


@entry_point
def _sample_softmax(logits: Any, draws: Any, actions: Any) -> None:
    for env in range(logits.shape[0]):
        for agent in range(logits.shape[1]):
            row = logits[env, agent]
            top, total = row[0], np.float32(0)
            for logit in row:
                top = max(top, logit)
            for logit in row:
                total += np.exp(logit - top)
            left = draws[env, agent] * total
            for action in range(len(row)):
                weight = np.exp(row[action] - top)
                actions[env, agent] = action if weight > 0 else actions[env, agent]
                left -= weight
                if left < 0:
                    break

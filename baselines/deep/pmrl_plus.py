"""`pmrl-plus`: PMRL-OM with changes of ours. studies/pmrl_plus_ablation.py tests each of them.

It is two methods. With up to two shared goals it has `contested_bids`, and with more `team_record`.
"""

import dataclasses
from typing import Any, ClassVar

import numpy as np
import torch
from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import Arrays
from baselines.config.settings import settings
from baselines.deep.change_detection import detects_change, new_detector_state
from baselines.deep.collector import Rollout
from baselines.deep.contested_bids import NOWHERE, Contest, bid_by_contest
from baselines.deep.env_spec import Array, EnvSpec, observation_sizes
from baselines.deep.learner import AboveZero, Logs
from baselines.deep.networks import NetworkConfig
from baselines.deep.pmrl_om import Bidder, PmrlOm, PmrlOmTrainer
from baselines.deep.policy import DeepPolicy
from baselines.deep.team_record import Search, StepFlags, TeamRecord, bid_by_record
from baselines.envs.spaces import task_beneath
from baselines.goal_values import UNKNOWN, new_goal_values
from baselines.runs.arrays import under
from hetero_mazes.limits import MAX_COUNT
from hetero_mazes.validation import Positive

_CENTRING_STEPS = 20_000
_CLEAR_LEAD = 2  # as a ratio of bids


@settings
class PmrlPlus(PmrlOm):
    """PMRL-OM with some changes of ours, with which agents do yield."""

    needs_all_finals: ClassVar[bool] = True

    learning_rate: AboveZero = 0.002
    """The optimiser's step size."""
    others_pay: bool = False
    """Whether a goal other than the target pays its usual reward, or nothing."""
    contested_bids: bool = True
    """Move every goal's bid after each episode, and towards 0 if another agent got there first."""
    team_bids: bool = True
    """With three or more shared goals, bid instead by the team's quickest episode."""
    patience: Positive = 5000
    """Episodes for which that record must stand before the agents stop searching for a better."""
    notice_changes: bool = True
    """When first views change, clear the memory and bids and shrink the output layers."""
    soften_on_switch: bool = True
    """Shrink the policy's output layer when the target switches."""
    input_gain: AboveZero | None = 3.0
    """If set, the input is this times the view's difference from the mean view."""

    def follows_record(self, task: hm.Task | None) -> bool:
        return self.team_bids and _most_shared_goals(task) > 2

    def watches_goals(self, task: hm.Task | None) -> bool:
        has_goals = _most_shared_goals(task) > 0
        return self.contested_bids and has_goals and not self.follows_record(task)

    def unused_settings(self, env: ParallelEnv) -> dict[str, str]:
        task, unused = task_beneath(env), super().unused_settings(env)
        if self.follows_record(task):
            names = "delta", "xi", "memory_length", "rewarded", "others_pay", "contested_bids"
            why = "with three or more shared goals, bids go by the team's record"
            unused |= dict.fromkeys(
                [*names, "soften_on_switch"], f"{why}; leave it out, or set team_bids=False"
            )
            if _has_pool(task):
                unused["patience"] = "over a pool of mazes, the search never ends"
        elif not self.watches_goals(task):
            unused["patience"] = "it needs shared goals, and contested_bids or team_bids"
        if self.team_bids and not self.follows_record(task):
            unused["team_bids"] = "it needs a maze with three or more shared goals"
        return unused

    def require_room(self, env: ParallelEnv) -> None:
        if (task := task_beneath(env)) and self.watches_goals(task):
            is_whole = task.observation != "positions" and set(task.view_radii) == {None}
            if not is_whole or observation_sizes(env) != observation_sizes(env.unwrapped):
                raise ValueError(
                    "contested bids need the five channels of the whole map, which local views, "
                    "positions and resized views do not give; set contested_bids=False"
                )
        super().require_room(env)

    def network_configs(self, env_spec: EnvSpec) -> dict[str, NetworkConfig]:
        configs = super().network_configs(env_spec).items()
        return {name: dataclasses.replace(c, input_gain=self.input_gain) for name, c in configs}

    def make_trainer(self, env: ParallelEnv, policy: DeepPolicy, seed: int) -> "PmrlPlusTrainer":
        return PmrlPlusTrainer(self, policy, self.count_goals(env), seed, task_beneath(env))


class PmrlPlusTrainer(PmrlOmTrainer):
    config: PmrlPlus
    after_change, after_switch = 0.01, 0.3  # how much is left of the output weights

    def __init__(
        self, config: PmrlPlus, policy: DeepPolicy, goals: int, seed: int, task: hm.Task | None
    ) -> None:
        super().__init__(config, policy, goals, seed)
        agents, self._follows_record = policy.num_agents, config.follows_record(task)
        # No one sharing of the goals suits all mazes of a pool, so there the search never ends.
        self.search = Search(MAX_COUNT if _has_pool(task) else config.patience)
        self._shrinks_on_switch = config.soften_on_switch and not self._follows_record
        self._watches_goals = config.watches_goals(task)
        self._taken_after = np.zeros((agents, config.num_envs, goals), np.int64)
        self._began_at = np.zeros(config.num_envs, np.int64)  # each env's present episode
        self.state |= self._blank_state(agents, goals) | {"changed_at": np.zeros(agents, np.int64)}
        for agent, network in enumerate(self.networks):
            self.state |= under(f"detector_{agent}", new_detector_state(network.config.inputs))
            if network.centering:
                self.state[f"mean_view_{agent}"] = network.centering.mean.numpy(force=True).copy()
                if network.centering.mean.any():  # from an earlier run
                    self.state["views_averaged"][agent] = _CENTRING_STEPS

    def _blank_state(self, agents: int, goals: int) -> Arrays:
        """What an agent forgets when its task changes."""
        return {
            **new_goal_values(agents, goals, self.config.memory_length)._asdict(),
            "quickest": np.full(agents, UNKNOWN, np.int64),
            "stood_for": np.zeros(agents, np.int64),
            "shares": np.zeros((agents, goals)),
            "goal_blocks": np.full((agents, goals), NOWHERE, np.int64),
            "rivals_fewest": np.full((agents, goals), UNKNOWN, np.int64),
            "has_led": np.zeros((agents, goals), bool),
            "views_averaged": np.zeros(agents, np.int64),
        }

    def learn(self, rollout: Rollout) -> None:
        # Episodes that began before a change still end in the old maze, and must not be bid on.
        times = rollout.first_step + len(self._began_at) * np.arange(len(rollout.starts))[:, None]
        began_at = np.vstack([self._began_at, (times * rollout.starts)[1:]])
        self._episodes_began_at = np.maximum.accumulate(began_at)
        self._began_at[:] = self._episodes_began_at[-1]
        super().learn(rollout)
        with self.lock:
            for agent in range(self.policy.num_agents):
                self._adapt(agent, rollout, int(times[-1, 0]))

    def bid(self, bidder: Bidder, rollout: Rollout) -> None:
        config, state, agent = self.config, self.state, bidder.agent
        is_current = self._episodes_began_at >= state["changed_at"][agent]
        flags = StepFlags(is_current, rollout.truncated.any(axis=2))
        record = TeamRecord(*(state[name] for name in TeamRecord._fields))
        if self._follows_record:
            bid_by_record(bidder, flags, record, self.search)
            return
        rules = config.contested_bids, config.others_pay, self._watches_goals, config.patience
        known = state["goal_blocks"][agent], state["rivals_fewest"][agent], self._taken_after[agent]
        views = rollout.inputs[agent].observations.numpy(force=True)
        final_views = np.zeros(views.shape, np.float32)
        for t, envs, inputs, _ in rollout.finals:
            final_views[t, envs] = inputs[agent].observations[0].numpy(force=True)
        bid_by_contest(bidder, flags, record, Contest(*rules, *known, views, final_views))

    def _adapt(self, agent: int, rollout: Rollout, now: int) -> None:
        network, views = self.networks[agent], rollout.inputs[agent].observations.numpy(force=True)
        if self.config.notice_changes and self._notices_change(agent, rollout, views):
            for name, blank in self._blank_state(1, self.state["bids"].shape[1]).items():
                self.state[name][agent] = blank[0]
            self.state["changed_at"][agent], views = now, views[-1:]
            self.shrink(agent, [network.action_head, network.value_head], self.after_change)
        elif self._shrinks_on_switch and self._has_switched(agent):
            # The policy keeps to its old way. With smaller outputs, it explores again.
            self.shrink(agent, [network.action_head], self.after_switch)
        counts = self.state["views_averaged"]
        if network.centering and counts[agent] < _CENTRING_STEPS:
            rows, mean = views.reshape(-1, views.shape[2]), self.state[f"mean_view_{agent}"]
            counts[agent] += len(rows)
            mean += (rows.mean(axis=0) - mean) * (len(rows) / counts[agent])
            network.centering.mean.copy_(torch.from_numpy(mean))

    def _notices_change(self, agent: int, rollout: Rollout, views: Array) -> bool:
        if rollout.first_step < self.state["changed_at"][agent]:  # from a slower worker
            return False
        detector = {name: self.state[f"detector_{agent}/{name}"] for name in ("counts", "sums")}
        return detects_change(detector, views[1:][rollout.starts[1:]])

    def _has_switched(self, agent: int) -> bool:
        """True once, when an earlier target has been clearly outbid."""
        bids, has_led = self.state["bids"][agent], self.state["has_led"][agent]
        highest = bids.max()
        has_led |= (bids == highest) & (bids >= 1)  # a lower bid rests on a few episodes
        if switched := bool((has_led & (highest > _CLEAR_LEAD * bids)).any()):
            has_led[:] = False
        return switched

    @torch.no_grad()
    def shrink(self, agent: int, heads: list[torch.nn.Module], factor: float) -> None:
        for head in heads:
            for parameter in head.parameters():
                parameter.mul_(factor)
        self.push(agent)

    def pull(self) -> None:
        super().pull()
        for agent, network in enumerate(self.networks):
            if network.centering:
                network.centering.mean.copy_(torch.from_numpy(self.state[f"mean_view_{agent}"]))

    def logs(self) -> Logs:
        steps = enumerate(self.state["changed_at"].tolist())
        changes = {"changes": {f"agent_{agent}/noticed_at": step for agent, step in steps}}
        return {**super().logs(), **(changes if self.config.notice_changes else {})}

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"taken_after": self._taken_after, "began_at": self._began_at}

    def go_on_from(self, saved: Arrays) -> None:
        super().go_on_from(saved)
        self.state["changed_at"][:] = 0  # a new run counts its steps from 0


def _most_shared_goals(task: hm.Task | None) -> int:
    return max(len(m.goals) * m.shared_goals for pool in task.pools for m in pool) if task else 0


def _has_pool(task: hm.Task | None) -> bool:
    return task is not None and max(map(len, task.pools)) > 1

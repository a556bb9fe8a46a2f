"""Uwano's method, PMRL-OM on A3C, and `pmrl-plus`: the same code with other settings."""

import dataclasses

import numpy as np
import torch
from pettingzoo import ParallelEnv
from torch.nn import ModuleList
from torch.nn.utils import parameters_to_vector

import hetero_mazes as hm
from baselines.algorithm import Arrays
from baselines.arena import task_beneath
from baselines.deep.a3c import A3c, A3cTrainer
from baselines.deep.batches import Array, view_sizes
from baselines.deep.bidding import TIMED_TRIP, Experience, Knowledge, Ways, bid
from baselines.deep.learner import AboveZero, Logs
from baselines.deep.networks import Blueprint, LstmPlace, Network
from baselines.deep.noticing import HABIT, NOWHERE, Habits, new_habits
from baselines.deep.policy import DeepPolicy
from baselines.deep.rollouts import Rollout
from baselines.deep.roster import Roster
from baselines.deep.team_record import STALLS, TeamRecords, new_team_records
from baselines.goal_values import UNKNOWN, GoalSettings, GoalValues, new_goal_values
from baselines.seeds import LEARNER_STREAM, TRAINER, derived_seed
from baselines.settings import settings
from hetero_mazes.engine import new_streams
from hetero_mazes.limits import MAX_COUNT
from hetero_mazes.validation import Positive

_CENTRING_STEPS = 20_000
_AFTER_CHANGE, _AFTER_SWITCH = 0.01, 0.3  # how much is left of the output weights
_CLEAR_LEAD = 2  # as a ratio of bids
_MOST_LOGGED_BIDS = 256


@settings
class PmrlOm(GoalSettings, A3c):
    """Uwano's PMRL-OM on A3C, as published."""

    lstm: LstmPlace | tuple[LstmPlace | None, ...] | None = "hidden"
    """Where coarse agents, if any, have an LSTM; or a place, or None, for each agent."""
    others_pay: bool = True
    """Whether a goal other than the target pays its usual reward, or nothing."""
    contested_bids: bool = False
    """Move every goal's bid after each episode, and towards 0 if another agent got there first."""
    team_bids: bool = False
    """With three or more shared goals, bid instead by the team's quickest episode."""
    patience: Positive = 5000
    """Episodes for which that record must stand before the agents stop searching for a better."""
    notice_changes: bool = False
    """On starting from strange views, clear the memory and bids and soften the output layers."""
    soften_on_switch: bool = False
    """Soften the policy when a new target has clearly outbid an earlier one."""
    input_gain: AboveZero | None = None
    """If set, the input is this times the view's difference from the mean view."""

    @property
    def keeps_final_views(self) -> bool:  # type: ignore[override]
        return self.contested_bids

    def _follows_record(self, task: hm.Task | None) -> bool:
        return bool(self.team_bids and task and _most_shared_goals(task) > 2)

    def _contests(self, task: hm.Task | None) -> bool:
        return self.contested_bids and not self._follows_record(task)

    def adapt(self, task: hm.Task) -> hm.Task:
        if self._contests(task) and _most_shared_goals(task) and set(task.view_radii) != {None}:
            raise ValueError(
                "contested bids tell shared goals apart by their places on the whole map, which "
                "local views do not show; set view_radius=None, or contested_bids=False"
            )
        return super().adapt(task)

    def unused_settings(self, env: ParallelEnv) -> dict[str, str]:
        task, unused = task_beneath(env), super().unused_settings(env)
        if self._follows_record(task):
            names = "delta", "xi", "memory_length", "rewarded", "others_pay", "contested_bids"
            why = "with three or more shared goals, bids go by the team's record"
            unused |= dict.fromkeys(names, f"{why}; leave it out, or set team_bids=False")
        elif self.team_bids:
            unused["team_bids"] = "it needs a maze with three or more shared goals"
        if not (self._follows_record(task) or self.contested_bids):
            unused["patience"] = "only contested_bids and team_bids read it"
        return unused

    def blueprints(self, roster: Roster) -> list[Blueprint]:
        plans = super().blueprints(roster)
        return [dataclasses.replace(plan, input_gain=self.input_gain) for plan in plans]

    def new_trainer(self, env: ParallelEnv, policy: DeepPolicy, seed: int) -> "PmrlTrainer":
        if task := task_beneath(env):
            self.adapt(task)  # a wrapped maze has not been checked yet
            if self._contests(task) and _most_shared_goals(task) and not _shows_channels(env):
                raise ValueError(
                    "contested bids read the five channels of the maze's own views, which this env "
                    'does not give; use observation="flat" or "grid", or contested_bids=False'
                )
        follows = self._follows_record(task)
        rules = self.bid_rules(self.gamma, self.others_pay)
        # No one sharing of the goals suits all mazes of a pool, so there the search never ends.
        is_endless = follows and task and max(map(len, task.pools)) > 1
        patience = MAX_COUNT if is_endless else self.patience
        ways = Ways(rules, self._contests(task), follows, patience, self.notice_changes)
        return PmrlTrainer(self, policy, ways, self.count_goals(env), seed)


@settings
class PmrlPlus(PmrlOm):
    """PMRL-OM with some changes of ours, with which agents do yield."""

    others_pay: bool = False
    """Whether a goal other than the target pays its usual reward, or nothing."""
    contested_bids: bool = True
    """Move every goal's bid after each episode, and towards 0 if another agent got there first."""
    team_bids: bool = True
    """With three or more shared goals, bid instead by the team's quickest episode."""
    notice_changes: bool = True
    """On starting from strange views, clear the memory and bids and soften the output layers."""
    soften_on_switch: bool = True
    """Soften the policy when a new target has clearly outbid an earlier one."""
    input_gain: AboveZero | None = 3.0
    """If set, the input is this times the view's difference from the mean view."""
    learning_rate: AboveZero = 0.002
    """The optimiser's step size."""


class PmrlTrainer(A3cTrainer):
    def __init__(
        self, config: PmrlOm, policy: DeepPolicy, ways: Ways, goals: int, seed: int
    ) -> None:
        super().__init__(config, policy)
        agents, copies = policy.num_agents, config.num_envs
        self._ways, self._softens_on_switch = ways, config.soften_on_switch
        self._trips = np.zeros((agents, copies), TIMED_TRIP)
        streams = new_streams(derived_seed(seed, LEARNER_STREAM, TRAINER), agents * copies)
        self._trips["stream"] = streams.reshape(agents, copies)
        self._paused_at = 0
        self._taken = np.zeros((agents, copies, goals), np.int64)

        habits = new_habits(agents * config.notice_changes)
        self.shared |= new_goal_values(agents, goals, config.memory_length)._asdict() | {
            "places": np.full((agents, goals), NOWHERE, np.int64),
            "rivals": np.full((agents, goals), UNKNOWN, np.int64),
            **new_team_records(agents, goals)._asdict(),
            "first_met": habits.first_met,
            "habits": habits.counts.view(np.int64),
            "has_led": np.zeros((agents, goals), bool),
            "changed_at": np.zeros(agents, np.int64),
            # A policy that training goes on from has its mean view already.
            "views_averaged": np.array(
                [_CENTRING_STEPS * bool(n.centre.any()) for n in self.networks]
            ),
        }
        for agent, network in enumerate(self.networks):
            self.shared[f"centre_{agent}"] = network.centre.numpy(force=True).copy()

    def learn(self, rollout: Rollout) -> None:
        rewards = self.scaled(rollout.rewards).copy()
        with self.lock:
            stalls_before = self._stalls()
            changed = self.bid(rollout, rewards)
            switched = self._switched() & self._softens_on_switch
            if self._ways.follows_record:  # a search that stalls is shaken up
                stalls = self._stalls()
                switched = (stalls > stalls_before) | (switched & (stalls == STALLS))
        self.descend(rollout, rewards)
        for agent, network in enumerate(self.networks):
            weights = self.shared[f"weights_{agent}"]
            if changed[agent] or switched[agent]:
                self.shared["has_led"][agent] = False
            if switched[agent]:
                weights *= _factors(network, [network.policy], _AFTER_SWITCH, _AFTER_SWITCH)
            if changed[agent]:
                weights *= _factors(network, [network.policy, network.value], _AFTER_CHANGE, 0)
                self.shared["views_averaged"][agent] = 0
            if network.blueprint.input_gain:
                self._average_views(agent, rollout.views[agent][-1 if changed[agent] else 0 :])
        self.pull()

    def bid(self, rollout: Rollout, rewards: Array) -> list[bool]:
        """Make `rewards` internal ones, and say which agents noticed a change."""
        shared, changed = self.shared, []
        values = GoalValues(*(shared[name] for name in GoalValues._fields))
        habits = Habits(shared["first_met"], shared["habits"].view(HABIT))
        records = TeamRecords(*(shared[name] for name in TeamRecords._fields))
        knowledge = Knowledge(
            values, shared["places"], shared["rivals"], records, habits, shared["changed_at"]
        )
        times = rollout.first_step, self._paused_at or rollout.first_step
        endings = rollout.starts, rollout.timed_out.any(axis=2)
        self._paused_at = rollout.first_step + rewards[..., 0].size
        for agent, (trips, taken) in enumerate(zip(self._trips, self._taken, strict=True)):
            views = rollout.views[agent].numpy(force=True)
            finals = rollout.final_views[agent] if rollout.final_views else views
            seen = Experience(*times, *endings, views, finals, rollout.goals, rewards)
            changed.append(bid(knowledge, self._ways, agent, trips, taken, seen))
        return changed

    def _stalls(self) -> Array:
        return np.asarray(STALLS * self.shared["stood_for"] // self._ways.patience)

    def _switched(self) -> Array:
        """Which agents have given up an earlier target. A policy that was learnt for it tends to
        keep setting out that way, and to reach the new one by a detour.
        """
        bids, has_led = self.shared["bids"], self.shared["has_led"]
        highest = bids.max(axis=1, keepdims=True)
        has_led |= (bids == highest) & (bids >= 1)  # a lower bid rests on a few episodes
        return np.asarray((has_led & (highest > _CLEAR_LEAD * bids)).any(axis=1))

    def _average_views(self, agent: int, views: torch.Tensor) -> None:
        counts, centre = self.shared["views_averaged"], self.shared[f"centre_{agent}"]
        if counts[agent] < _CENTRING_STEPS:
            rows = views.flatten(0, 1)
            counts[agent] += len(rows)
            centre += (rows.mean(0).numpy(force=True) - centre) * (len(rows) / counts[agent])

    def pull(self) -> None:
        super().pull()
        for agent, network in enumerate(self.networks):
            network.centre.copy_(torch.from_numpy(self.shared[f"centre_{agent}"]))

    def logs(self) -> Logs:
        bids = self.shared["bids"]
        shown = bids[: max(_MOST_LOGGED_BIDS // bids.shape[1], 1)]
        noticed = enumerate(self.shared["changed_at"].tolist() * self._ways.notices_changes)
        tables = {
            "bids": {f"agent_{a}/goal_{g}": float(b) for (a, g), b in np.ndenumerate(shown)},
            "changes": {f"agent_{agent}/noticed_at": step for agent, step in noticed},
        }
        return {**super().logs(), **{name: row for name, row in tables.items() if row}}

    def go_on_from(self, arrays: Arrays) -> None:
        super().go_on_from(arrays)
        self.shared["changed_at"][:] = self.shared["habits"].view(HABIT)["latest"] = 0

    def _own(self) -> Arrays:
        """Views of what belongs to this trainer's copies alone."""
        fields = {f"trips/{name}": self._trips[name] for name in TIMED_TRIP.names or ()}
        return fields | {"taken": self._taken}

    def arrays(self) -> Arrays:
        return self.shared | self._own()

    def take(self, arrays: Arrays) -> None:
        super().take(arrays)
        targets = self._trips["target"]
        if not 0 <= targets.min() <= targets.max() < self._taken.shape[2]:
            raise ValueError("the checkpoint is damaged: an agent aims at a goal that is not there")


def _shows_channels(env: ParallelEnv) -> bool:
    maze = env.unwrapped
    return maze.task.observation != "positions" and view_sizes(env) == view_sizes(maze)


def _most_shared_goals(task: hm.Task) -> int:
    return max(len(maze.goals) * maze.shared_goals for pool in task.pools for maze in pool)


def _factors(network: Network, sides: list[ModuleList], weight: float, bias: float) -> Array:
    """One for each of the network's weights: 1, apart from the output layers of `sides`."""
    factors = {weights: torch.ones_like(weights) for weights in network.parameters()}
    for side in sides:
        factors[side[-1].get_parameter("weight")].fill_(weight)
        factors[side[-1].get_parameter("bias")].fill_(bias)
    return parameters_to_vector(factors.values()).numpy(force=True)

"""What the envs report during a rollout, turned into finished episodes and a learner's masks."""

from typing import Any

import numpy as np

from baselines.algorithm import Arrays
from baselines.deep.batches import Array
from hetero_mazes.engine import entry_point

_INFO_KEYS = ("active", "goal", "collided", "phase", "maze")
_STEPS, _COLLISIONS, _RETURNS = range(3)  # columns of the totals; the agents' returns come last


class Outcomes:
    """A step only stores them. They are read once a rollout, which costs far less."""

    def __init__(self, length: int, copies: int, agents: int, first_info: Arrays) -> None:
        shape = length, copies, agents
        self._kept: Arrays = {key: np.zeros(shape, np.int32) for key in _INFO_KEYS} | {
            "rewards": np.zeros(shape),
            "terminated": np.zeros(shape[:2], bool),
            "truncated": np.zeros(shape[:2], bool),
            "present": np.ones(shape, bool),
            "cut": np.zeros(shape, bool),
        }
        self._agents_leave = "present" in first_info
        self._keys = _INFO_KEYS + ("present", "cut") * self._agents_leave
        present = first_info.get("present", np.ones(shape[1:], bool))
        self.carried: Arrays = {  # from one rollout to the next
            "totals": np.zeros((copies, _RETURNS + agents)),
            "starts": np.ones(copies, bool),
            "present": present,
            "active": present.copy(),
            "waiting_pays": np.zeros(agents, bool),
        }

    def store(
        self, t: int, rewards: Array, terminated: Array, truncated: Array, info: Arrays
    ) -> None:
        kept = self._kept
        kept["rewards"][t] = rewards
        kept["terminated"][t], kept["truncated"][t] = terminated, truncated
        for key in self._keys:
            kept[key][t] = info[key]

    def read(self, first_step: int, length: int) -> tuple[Arrays, Arrays]:
        """The `Rollout`'s fields that come from the env, and the episodes that have ended."""
        played = {name: values[:length] for name, values in self._kept.items()}
        ended = played["terminated"] | played["truncated"]
        return self._fields(played, ended), self._episodes(played, ended, first_step)

    def _fields(self, played: Arrays, ended: Array) -> Arrays:
        carried, goes_on = self.carried, played["active"] != 0
        starts = np.concatenate([carried["starts"][None], ended])
        present = np.concatenate([carried["present"][None], played["present"]])
        active = np.concatenate([carried["active"][None], goes_on | ended[..., None]]) & present
        carried |= {"starts": starts[-1], "present": present[-1], "active": active[-1]}

        # Arriving ends an agent's return, unless it has known pay to come later, as a team's does.
        carried["waiting_pays"][((played["rewards"] != 0) & ~active[:-1]).nonzero()[2]] = True
        counted = present & (active | carried["waiting_pays"])
        cut = played["cut"] if self._agents_leave else played["truncated"][..., None]
        return {
            "starts": starts,
            "rewards": played["rewards"],
            "goals": played["goal"],
            "active": active[:-1],
            "counted": counted[:-1],
            "continues": counted[1:] & ~ended[..., None],
            "timed_out": cut & (goes_on | carried["waiting_pays"]),
        }

    def _episodes(self, played: Arrays, ended: Array, first_step: int) -> Arrays:
        totals = self.carried["totals"]
        where = step, _ = ended.nonzero()
        rows = np.empty((len(step), totals.shape[1]))
        _add_up(totals, played["rewards"], played["collided"], ended, rows)
        return {
            "total_steps": first_step + (step + 1) * len(totals),
            "phase": played["phase"][..., 0][where],
            "maze": played["maze"][..., 0][where],
            "steps": rows[:, _STEPS],
            "success": played["terminated"][where],
            "collisions": rows[:, _COLLISIONS],
            "returns": rows[:, _RETURNS:],
        }


@entry_point
def _add_up(totals: Any, rewards: Any, collided: Any, ended: Any, rows: Any) -> None:
    """Add each step to its copy's running `totals`, and move those that end into `rows`."""
    count = 0
    for step in range(rewards.shape[0]):
        for copy in range(rewards.shape[1]):
            totals[copy, _STEPS] += 1
            for agent in range(rewards.shape[2]):
                totals[copy, _COLLISIONS] += collided[step, copy, agent]
                totals[copy, _RETURNS + agent] += rewards[step, copy, agent]
            if ended[step, copy]:
                for column in range(totals.shape[1]):
                    rows[count, column], totals[copy, column] = totals[copy, column], 0.0
                count += 1

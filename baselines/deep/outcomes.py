"""What the envs report during a rollout, turned into finished episodes and a learner's masks."""

import numpy as np

from baselines.algorithm import Arrays
from baselines.deep.batches import Array

_INFO_KEYS = ("active", "goal", "arrived", "collided", "phase", "maze")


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

    def read(self, length: int) -> tuple[Arrays, Arrays]:
        """The `Rollout`'s fields that come from the env, and all that it reported."""
        played = {name: values[:length] for name, values in self._kept.items()}
        ended = played["terminated"] | played["truncated"]
        return self._fields(played, ended), played | {"ended": ended}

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

"""What an algorithm must offer, built in or a user's own. docs/own-algorithm.md has examples.

`Algorithm`, `Policy` and `Recorder` are all that training needs. Each of the other protocols is
optional, and adds one ability.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

from numpy.typing import ArrayLike, NDArray
from pettingzoo import ParallelEnv

from hetero_mazes import Task, VectorEnv

Arrays = dict[str, NDArray[Any]]
ByAgent = Mapping[str, Any]

# One entry for each finished episode, or one number for all: total_steps (the count at its end),
# steps, returns (episodes, agents), on a maze success, and on a pool maze. If they are known:
# phase, collisions, arrival_rate and sum_of_costs.
Episodes = Mapping[str, ArrayLike]


class Counts(NamedTuple):
    """A point in training."""

    episodes: int
    steps: int

    def is_before(self, other: "Counts") -> bool:
        return self.episodes < other.episodes and self.steps < other.steps


class Policy(Protocol):
    """Plays all agents, each from its own observation and info."""

    def reset(self, env: ParallelEnv, seed: int | None) -> None:
        """An episode has begun in `env`. As for an env, a seed of `None` keeps the stream."""

    def act(self, observations: ByAgent, infos: ByAgent, greedy: bool) -> ByAgent:
        """An action for each agent in `observations`."""


class Recorder(Protocol):
    """Where an algorithm reports as it trains."""

    def add(self, episodes: Episodes, total_steps: int | None = None) -> None:
        """Record finished episodes, and test the watched policy if that is due.

        A batch gives its `total_steps` too, even if no episode has ended. It calls this before it
        learns from those steps, so that a phase's last test is of weights that know no later one.
        """

    def add_step(
        self, rewards: ArrayLike, terminated: ArrayLike, truncated: ArrayLike, info: ByAgent
    ) -> None:
        """Record what one step of a vector env returned, and so the episodes that it ends."""

    def watch(self, policy: Policy) -> None:
        """Name the policy being trained, so that it can be tested along the way."""

    def log(self, table: str, total_steps: int, values: Mapping[str, float]) -> None:
        """Add a row to `run.logs[table]`. Each row of a table has the same keys."""

    def checkpoint(self, total_steps: int, state: Callable[[], Arrays]) -> None:
        """Offer a point to resume from. `state` is called only if a checkpoint is due."""

    @property
    def next_pause(self) -> tuple[int, int]:
        """The counts of episodes and of steps at which a test or a checkpoint next falls due."""

    @property
    def plays_between(self) -> Callable[[int, int], bool]:
        """Whether `add` may play the policy between two counts of steps. Workers can take it."""


@runtime_checkable
class Algorithm(Protocol):
    """Its constructor's keywords are its settings; those of a dataclass are all saved."""

    def train(self, env: ParallelEnv, seed: int, recorder: Recorder) -> Policy:
        """Learn on `env`. For one of ours, `baselines.task_of(env)` gives the task to batch."""


@dataclass(frozen=True)
class Start:
    """Where training starts, if not from nothing. An algorithm opts in to `init=` and to resuming
    by giving its `train` a fourth parameter, `start`. At most one field is set.
    """

    policy: Arrays | None = None  # of an earlier run; the counts begin at zero
    checkpoint: Arrays | None = None  # what this run last gave to `Recorder.checkpoint`


@runtime_checkable
class AdaptsTask(Protocol):
    def adapt(self, task: Task) -> Task:
        """The task in the observation form that this algorithm needs, or a `ValueError`."""


@runtime_checkable
class SavesItself(Protocol):
    def arrays(self) -> Arrays:
        """All that the algorithm's `load_policy` needs to make this policy again."""


@runtime_checkable
class LoadsPolicy(Protocol):
    def load_policy(self, arrays: Arrays) -> Policy:
        """The policy whose `arrays()` these are. They come from a file, so check them."""


@runtime_checkable
class PlaysFast(Protocol):
    def play(self, task: Task, episodes: int, seed: int, greedy: bool) -> Episodes:
        """What `reset` and `act` would achieve on `task`, by a quicker way."""


@runtime_checkable
class ActsInBatch(Protocol):
    """A policy that tests can play on the vector env, all episodes at once."""

    def reset_batch(self, envs: VectorEnv, seed: int) -> None:
        """An episode has begun in every copy. What a copy does after its first is not scored."""

    def act_batch(self, observations: NDArray[Any], greedy: bool) -> NDArray[Any]:
        """Actions as (copies, agents), for the observations that `envs` gave."""

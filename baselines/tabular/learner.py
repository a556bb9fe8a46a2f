"""The settings and the training schedule that all tabular methods share."""

import dataclasses
from typing import Annotated, ClassVar, Self

import numpy as np
from pettingzoo import ParallelEnv
from pydantic import Field

import hetero_mazes as hm
from baselines.algorithm import Arrays, Counts, Recorder, Start
from baselines.config.seeds import LEARNER_STREAM, derived_seed
from baselines.config.settings import EpisodicBudget, settings
from baselines.envs.spaces import task_beneath, task_of
from baselines.runs.arrays import fill, group, under
from baselines.tabular.compiled_loop import CompiledLoop
from baselines.tabular.plain_loop import PlainLoop
from baselines.tabular.policy import TabularPolicy, read_spaces
from baselines.tabular.steps import Exploration
from hetero_mazes.validation import Fraction, Real

# A batch is reported when it reaches either, which keeps progress live and memory flat.
_EPISODES_A_BATCH, _STEPS_A_BATCH = 8192, 2**20


@settings
class TabularLearner(EpisodicBudget):
    """The defaults are Arai and Xu's."""

    policy_class: ClassVar[type[TabularPolicy]]

    alpha: Annotated[Fraction, Field(gt=0)] = 0.3
    """The learning rate."""
    gamma: Fraction = 0.9
    """The discount."""
    epsilon: Fraction = 0.2
    """The chance of a random action while exploring."""
    explore_for: Fraction = 0.75
    """The share of the budget for which agents explore; after it they are greedy."""
    initial_q: Real | None = None
    """The value at which every action starts: by default the paper's 0.1 where a task's largest
    reward is 500, and in proportion elsewhere. On an env that is not a maze, 0.1."""

    def adapt(self, task: hm.Task) -> hm.Task:
        if set(task.view_radii) != {None}:
            raise ValueError(
                "a tabular learner sees positions on the whole map, which is more than this "
                "task's local views allow; set view_radius=None, or use a deep learner"
            )
        return task.replace(observation="positions")

    def _with_defaults_for(self, env: ParallelEnv | None) -> Self:
        """With the defaults that follow the env filled in. A saved policy has no env."""
        if self.initial_q is not None:
            return self
        task = None if env is None else task_beneath(env)
        kinds = "goal", "collision", "wall", "step"
        largest = max(abs(getattr(task, f"{kind}_reward", 0)) for kind in kinds)
        return dataclasses.replace(self, initial_q=largest / 5000 or 0.1)

    def require_room(self, env: ParallelEnv) -> None:
        read_spaces(env)

    def load_policy(self, arrays: Arrays) -> TabularPolicy:
        sizes, actions = (arrays[name].astype(np.int64) for name in ("state_sizes", "num_actions"))
        shaped = sizes.ndim == 2 and sizes.size and actions.shape == sizes.shape[:1]
        most_actions = max(a.shape[-1] for name, a in arrays.items() if name.endswith("/values"))
        if not (shaped and 1 <= actions.min() <= actions.max() <= most_actions):
            raise ValueError("the saved policy is damaged: its sizes do not fit its tables")
        policy = self.policy_class(self._with_defaults_for(None), sizes, actions)
        policy.load_state_dict(arrays)
        return policy

    def train(
        self, env: ParallelEnv, seed: int, recorder: Recorder, start: Start | None = None
    ) -> TabularPolicy:
        policy = self.policy_class(self._with_defaults_for(env), *read_spaces(env))
        task = task_of(env)
        loop = CompiledLoop(task, policy) if task else PlainLoop(env, policy)
        loop.begin(seed, derived_seed(seed, LEARNER_STREAM))
        if start and start.policy:
            policy.load_state_dict(start.policy)
        done = (
            _resume(start.checkpoint, policy, loop) if start and start.checkpoint else Counts(0, 0)
        )

        def state() -> Arrays:
            counts = {"episodes": np.array([done.episodes])}
            return under("policy", policy.arrays()) | loop.state_dict() | counts

        recorder.watch(policy)
        budget, exploring = Counts(*self.limits()), Counts(*self.limits(self.explore_for))
        while done.is_before(budget):
            explores = done.is_before(exploring)
            batch_end = Counts(
                policy.next_pause(done.episodes) or done.episodes + _EPISODES_A_BATCH,
                done.steps + _STEPS_A_BATCH,
            )
            stops = exploring if explores else budget, Counts(*recorder.next_pause), batch_end
            played = loop.play(
                Exploration(self.epsilon if explores else 0.0, learning=True),
                episodes=min(stop.episodes for stop in stops) - done.episodes,
                until_step=min(stop.steps for stop in stops),
            )
            done = Counts(done.episodes + len(played["steps"]), int(played["total_steps"][-1]))
            policy.after_episodes(done.episodes)
            recorder.add(played)
            recorder.checkpoint(done.steps, state)
        return policy


def _resume(saved: Arrays, policy: TabularPolicy, loop: CompiledLoop | PlainLoop) -> Counts:
    policy.load_state_dict(group("policy", saved))
    progress = loop.state_dict() | {"episodes": np.zeros(1, np.int64)}
    fill(progress, saved)
    done = Counts(int(progress["episodes"][0]), int(progress["total_steps"][0]))
    if not 0 <= done.episodes <= done.steps:
        raise ValueError("the checkpoint is damaged: its counts are impossible")
    return done

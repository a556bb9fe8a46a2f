"""What Uwano (2022) claims in Sections 6.3 and 6.4, each as a test of the runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from baselines.experiments.measuring.groups import Group
from baselines.experiments.measuring.intervals import estimate
from baselines.experiments.measuring.measures import ends_optimal
from baselines.experiments.measuring.phases import Phase
from baselines.experiments.reporting.formatting import what_was_played, with_interval

# The names in yielding.toml.
MAIN, SIMPLE = "Yield-v0", "YieldSimple-v0"
A3C, LSTM, DENSE, PLUS = "a3c", "pmrl-om, LSTM", "pmrl-om, dense", "pmrl-plus"
POLICY, VALUE = "pmrl-om, policy LSTM", "pmrl-om, value LSTM"
BEFORE, AFTER = BOTH = 0, 1  # the phases

MOVING_EPISODES = 100
LEAST_GAP = 0.01

TESTS = (
    "Shorter, richer, steadier: the method's 95% interval over seeds lies wholly on the better "
    "side of each rival's, and its interquartile mean is more than 1% better. With few seeds "
    "that is weak evidence either way.",
    "Shorter is by makespan and richer by an agent's mean return, in the phase's last test. "
    "Steadier is by the standard deviation of "
    "the makespan's 100-episode moving mean, in the second half of the phase's training episodes.",
    "Optimal: in more than half of the seeds, every episode of that test takes the planner's "
    "optimum. Misses: the opposite.",
)

Seeds = list[Phase]


def makespan(phase: Phase) -> float:
    return float(phase.series.last.makespan.mean())


def reward(phase: Phase) -> float:
    return float(phase.series.last.mean_return.mean())


def spread(phase: Phase) -> float:
    late = pd.Series(phase.training.makespan[len(phase.training) // 2 :])
    return float(late.rolling(min(MOVING_EPISODES, len(late))).mean().std(ddof=0))


@dataclass(frozen=True)
class Beats:
    """The first of `labels` does better than all of the others."""

    name: str
    score: Callable[[Phase], float]
    labels: Sequence[str]
    sign: int = 1  # -1 if more is better

    def judge(self, seeds: Mapping[str, Seeds]) -> tuple[bool, list[str]]:
        scores = {
            label: estimate([self.score(seed) for seed in seeds[label]]) for label in self.labels
        }
        ours, *rivals = (self.sign * np.array(score) for score in scores.values())
        held = all(
            ours[1:].max() < rival[1:].min() and rival[0] - ours[0] > LEAST_GAP * abs(rival[0])
            for rival in rivals
        )
        shown = {label: with_interval(score, ".2f") for label, score in scores.items()}
        return held, [f"{label}: {' '.join(text.split())}" for label, text in shown.items()]


@dataclass(frozen=True)
class Optimal:
    """Most of the method's seeds end at the optimum."""

    label: str
    name: ClassVar[str] = "optimal"

    @property
    def labels(self) -> list[str]:
        return [self.label]

    def judge(self, seeds: Mapping[str, Seeds]) -> tuple[bool, list[str]]:
        phases = seeds[self.label]
        count = sum(map(ends_optimal, phases))
        steps = estimate([*map(makespan, phases)]).value
        figures = [
            f"{self.label}: optimal in {count} of {len(phases)}",
            f"ends at {steps:.1f} steps; optimum {phases[0].series.last.optimum[-1]:.0f}",
        ]
        return count > len(phases) / 2, figures


class Misses(Optimal):
    name = "misses"

    def judge(self, seeds: Mapping[str, Seeds]) -> tuple[bool, list[str]]:
        optimal, figures = super().judge(seeds)
        return not optimal, figures


def _shorter(*labels: str) -> Beats:
    return Beats("shorter", makespan, labels)


_RICHER = Beats("richer", reward, [LSTM, A3C, DENSE], sign=-1)
_STEADIER = Beats("steadier", spread, [LSTM, A3C, DENSE])

# Each claim's words, task, phases and test.
CLAIMS: list[tuple[str, str, tuple[int, ...], Beats | Optimal]] = [
    ("PMRL-OM with the LSTM beats A3C", MAIN, BOTH, _shorter(LSTM, A3C)),
    ("It beats PMRL-OM without the LSTM", MAIN, BOTH, _shorter(LSTM, DENSE)),
    ("It earns more than both", MAIN, BOTH, _RICHER),
    ("It converges to the fewest steps", MAIN, (AFTER,), Optimal(LSTM)),
    ("It varies less than both", MAIN, (AFTER,), _STEADIER),
    ("The hidden layer is the LSTM's best place", MAIN, BOTH, _shorter(LSTM, POLICY, VALUE)),
    ("The policy side beats the value side", MAIN, (BEFORE,), _shorter(POLICY, VALUE)),
    ("The value side beats the policy side", MAIN, (AFTER,), _shorter(VALUE, POLICY)),
    ("Simple maze: the LSTM learns the optimum", SIMPLE, BOTH, Optimal(LSTM)),
    ("Simple maze: the dense network does not", SIMPLE, (AFTER,), Misses(DENSE)),
    ("Ours: pmrl-plus learns the optimum", MAIN, BOTH, Optimal(PLUS)),
    ("Ours: it does in the simple maze too", SIMPLE, BOTH, Optimal(PLUS)),
]


def _what_was_played(phases: Seeds) -> str:
    series = [phase.series for phase in phases]
    played, judged_on = (
        " and ".join(sorted({getattr(s, name) for s in series})) for name in ("played", "judged_on")
    )
    return what_was_played(played, min(len(s.last) for s in series), judged_on).replace("\n", " ")


def verdicts(groups: Sequence[Group]) -> pd.DataFrame:
    """A row for each claim and phase. One whose runs are missing is not tested."""
    seeds: dict[tuple[str, int], dict[str, Seeds]] = {}
    for group in groups:
        for of_one_run in group.phases[0]:
            for phase in of_one_run:
                by_label = seeds.setdefault((group.task_name, phase.number), {})
                by_label.setdefault(group.label, []).append(phase)
    rows = []
    for claim, task, phases, test in CLAIMS:
        for number in phases:
            by_label = seeds.get((task, number), {})
            if absent := [label for label in test.labels if label not in by_label]:
                verdict, figures = "not tested", [f"no runs of {label}" for label in absent]
            else:
                held, figures = test.judge(by_label)
                verdict = "held" if held else "not held"
                judged = [phase for label in test.labels for phase in by_label[label]]
                figures.append(
                    "training episodes" if test is _STEADIER else _what_was_played(judged)
                )
            when = "before the change" if number == BEFORE else "after the change"
            rows.append([f"{claim}\n({when})", test.name, verdict, "\n".join(figures)])
    return pd.DataFrame(rows, columns=["Claim", "Test", "Verdict", "Figures"])

"""A few lines on how a set of episodes went, beside the best that the rules allow."""

import pandas as pd

import hetero_mazes as hm
from baselines.experiments.measuring.optima import optima


def verdict(heading: str, episodes: pd.DataFrame, task: hm.Task | None) -> str:
    """`episodes` are all of one phase."""
    if episodes.empty:
        return "no episode ended"
    solved = episodes[episodes["success"]]
    parts = [f"{len(solved):,} of {len(episodes):,} solved"]
    if len(solved):
        parts[0] += f", in {solved['steps'].mean():.1f} steps on average"
    parts.append(f"{episodes['collisions'].mean():.1f} collisions an episode")
    phase = int(episodes["phase"].iloc[-1])
    where = f", phase {phase}" if task and task.changes else ""
    lines = [f"{heading}{where}: {'; '.join(parts)}"]
    if task:
        lines.append(_optimum(task, phase, (solved if len(solved) else episodes)["maze"]))
    return "\n".join(lines)


def _optimum(task: hm.Task, phase: int, mazes: pd.Series) -> str:
    best = optima(task, phase)
    note = " on average, for the same mazes" if len(best.makespans) > 1 else ""
    return f"{best.kind}: {round(best.makespans[mazes.to_numpy()].mean(), 1):g} steps{note}"

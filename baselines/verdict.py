"""A few lines on how a set of episodes went, beside the best that the rules allow."""

import pandas as pd

import hetero_mazes as hm

_MOST_MAZES_SOLVED = 10  # for a glance, not worth a long wait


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
    pool = task.pools[phase]
    alone = {
        number: hm.get_task(
            pool[number], collisions=task.collisions, on_goal=task.on_goal, can_stop=task.can_stop
        )
        for number in mazes.unique()
    }
    note = " on average, for the same mazes" if len(pool) > 1 else ""
    try:
        if len(alone) <= _MOST_MAZES_SOLVED:
            best = mazes.map({number: hm.solve(each).makespan for number, each in alone.items()})
            return f"optimum: {round(best.mean(), 1):g} steps{note}"
    except hm.Unsolvable:
        return "optimum: none, since the rules allow no way for all to arrive"
    except hm.TooLarge:
        pass
    bound = mazes.map({number: hm.lower_bound(each) for number, each in alone.items()})
    return f"optimum: at least {round(bound.mean(), 1):g} steps{note}"

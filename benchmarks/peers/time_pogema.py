"""Times POGEMA on one case. It runs in POGEMA's own environment: SIDE AGENTS RADIUS SEED."""

import sys

from pogema import GridConfig, pogema_v0

from benchmarks.cases import MAX_CYCLES, Case, layout, parallel_rate

if __name__ == "__main__":
    *sizes, seed = map(int, sys.argv[1:])
    case = Case(*sizes)
    walls, starts, goals = layout(case, seed)
    config = GridConfig(
        map=walls.astype(int).tolist(),
        size=case.side,
        agents_xy=starts,
        targets_xy=goals,
        num_agents=case.agents,
        obs_radius=case.radius,
        max_episode_steps=MAX_CYCLES,
        on_target="nothing",  # like our "roam": every agent acts at every step
        integration="PettingZoo",
    )
    print(parallel_rate(pogema_v0(config)))

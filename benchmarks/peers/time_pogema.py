"""Times one call of POGEMA's. It runs in its own environment: CALL SIDE AGENTS RADIUS SEED."""

import sys

from pogema import GridConfig, pogema_v0

from benchmarks.cases import MAX_CYCLES, PARALLEL_RATES, Case, layout

if __name__ == "__main__":
    *sizes, seed = map(int, sys.argv[2:])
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
    print(PARALLEL_RATES[sys.argv[1]](pogema_v0(config)))

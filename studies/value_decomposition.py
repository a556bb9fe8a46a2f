"""The figures for vdn and qmix in docs/deep.md: `python studies/value_decomposition.py`."""

import tyro

import baselines
import hetero_mazes as hm

FIRST_SEED = 1000  # of runs and of mazes; the defaults were chosen on seed 0, and on maze 1


def main(seeds: int = 5, algorithms: tuple[str, ...] = ("vdn", "qmix")) -> None:
    """Each run's last test with default settings, beside the optimum."""
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        tasks: dict[str, hm.TaskLike] = {name: name for name in ("Doorway-v0", "Corridor-v0")}
        for name, task in (tasks | {"generated": hm.generate("doorway", seed=seed)}).items():
            for algorithm in algorithms:
                run = baselines.train(algorithm, task, seed=seed, tests=1)
                makespan = baselines.summarize(run)["makespan"].item()
                print(algorithm, name, seed, makespan, hm.solve(task).makespan, flush=True)


if __name__ == "__main__":
    tyro.cli(main)

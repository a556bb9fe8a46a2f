"""Times RWARE's smallest warehouse through its Gymnasium interface: AGENTS."""

import sys
from collections import deque

import gymnasium
import numpy as np

from benchmarks.cases import calls_a_second

if __name__ == "__main__":
    agents = int(sys.argv[1])
    env = gymnasium.make(f"rware:rware-tiny-{agents}ag-v2").unwrapped
    actions = deque(np.random.default_rng(0).integers(5, size=(1024, agents)).tolist())
    env.reset(seed=0)

    def step() -> None:
        actions.rotate()
        if any(env.step(actions[0])[2:4]):
            env.reset()

    print(calls_a_second(step) * agents)

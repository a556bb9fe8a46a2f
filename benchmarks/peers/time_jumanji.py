"""Times Jumanji's Connector under jit, vmap and scan, with no restarts: SIDE AGENTS COPIES."""

import os
import sys

from benchmarks.cases import calls_a_second

STEPS = 50  # its own step limit

if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):  # XLA would take every core
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    import jax
    from jumanji.environments import Connector
    from jumanji.environments.routing.connector.generator import UniformRandomGenerator

    side, agents, copies = map(int, sys.argv[1:])
    env = Connector(UniformRandomGenerator(side, agents))
    starts, _ = jax.vmap(env.reset)(jax.random.split(jax.random.key(0), copies))
    actions = jax.random.randint(jax.random.key(1), (STEPS, copies, agents), 0, 5)

    def step(states, chosen):
        states, result = jax.vmap(env.step)(states, chosen)
        return states, (result.observation, result.reward, result.step_type)

    play = jax.jit(lambda states, actions: jax.lax.scan(step, states, actions))
    rate = calls_a_second(lambda: jax.block_until_ready(play(starts, actions)))
    print(rate * STEPS * copies * agents)

"""PettingZoo's own tests, over the whole registry."""

from functools import partial
from types import SimpleNamespace

import pettingzoo
import pettingzoo.test as conformance
import pytest
from pettingzoo.test.state_test import state_test

import hetero_mazes as hm
from tests.stage import needs_registry

pytestmark = pytest.mark.parametrize("name", hm.task_names())

VARIANTS = [
    {},
    {"observation": "positions", "view_radius": None, "slip": 0.3},
    {"observation": "grid", "dtype": "uint8", "view_radius": 1, "on_goal": "vanish"},
    {"finish": "each", "reward_on": "arrival", "on_goal": "freeze"},
]


@pytest.mark.filterwarnings("ignore:Observation|Agent's|Agents have different")
@pytest.mark.parametrize("keywords", VARIANTS)
def test_the_apis_seeding_and_state_conform(name, keywords):
    parallel, aec = partial(hm.parallel_env, name, **keywords), partial(hm.env, name, **keywords)
    conformance.parallel_api_test(parallel(), num_cycles=300)
    conformance.api_test(aec(), num_cycles=300)
    conformance.parallel_seed_test(parallel)
    conformance.seed_test(aec, num_cycles=50)
    state_test(aec(), parallel())


def test_max_cycles_and_rendering_conform(name):
    makers = SimpleNamespace(env=partial(hm.env, name), parallel_env=partial(hm.parallel_env, name))
    conformance.max_cycles_test(makers)
    conformance.render_test(makers.env)


@needs_registry
def test_pettingzoo_makes_it_by_name(name):
    parallel = pettingzoo.make("parallel", f"hetero_mazes/{name}", max_cycles=7)
    assert parallel.task == hm.get_task(name, max_cycles=7)
    assert str(pettingzoo.make("aec", f"hetero_mazes/{name}")) == name

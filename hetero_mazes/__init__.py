"""PettingZoo mazes in which agents see at different resolutions and goals move mid-training."""

from hetero_mazes.envs.aec import env
from hetero_mazes.envs.joint import JointEnv, joint_env
from hetero_mazes.envs.parallel import MazeEnv, parallel_env
from hetero_mazes.envs.sb3 import sb3_env
from hetero_mazes.envs.vector import VectorEnv, vector_env
from hetero_mazes.formats.files import load_maze
from hetero_mazes.formats.movingai import load_movingai
from hetero_mazes.generators.changing import change_maze
from hetero_mazes.generators.kinds import generate
from hetero_mazes.ground_truth.aliasing import aliasing
from hetero_mazes.ground_truth.interference import interference_states
from hetero_mazes.ground_truth.selfishness import price_of_selfishness
from hetero_mazes.maze import Maze
from hetero_mazes.planning.distances import lower_bound, step_limit
from hetero_mazes.planning.search import Plan, TooLarge, Unsolvable, solve
from hetero_mazes.planning.selfish import selfish_makespan
from hetero_mazes.planning.value_iteration import expected_makespan
from hetero_mazes.registry import TaskLike, get_task, register, task_names
from hetero_mazes.task import Task

__all__ = [
    "JointEnv",
    "Maze",
    "MazeEnv",
    "Plan",
    "Task",
    "TaskLike",
    "TooLarge",
    "Unsolvable",
    "VectorEnv",
    "aliasing",
    "change_maze",
    "env",
    "expected_makespan",
    "generate",
    "get_task",
    "interference_states",
    "joint_env",
    "load_maze",
    "load_movingai",
    "lower_bound",
    "parallel_env",
    "price_of_selfishness",
    "register",
    "sb3_env",
    "selfish_makespan",
    "solve",
    "step_limit",
    "task_names",
    "vector_env",
]

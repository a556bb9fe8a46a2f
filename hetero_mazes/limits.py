"""The largest inputs that we accept. Each is checked before anything of that size is built."""

MAX_SIDE = 2048  # rows, columns or view radius
MAX_AGENTS = 4096
MAX_BATCH_AGENTS = 2**24  # over all copies; each takes about 150 bytes besides its view
MAX_GOAL_SLOTS = 2**28  # mazes, or copies, times the most goals in any; each takes up to 8 bytes
MAX_REPEATED_CELLS = 2**24  # starts and goals that a scenario implies; each takes about 120 bytes
MAX_FILE_BYTES = 64 * 2**20
MAX_OBSERVATION_BYTES = 2 * 2**30  # for one step, over all agents and copies
MAX_COUNT = 2**62  # any number of steps, so that sums of two fit a compiled integer

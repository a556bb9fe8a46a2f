"""Routes listed one by one, to hold the analyses against."""

from hetero_mazes.planning.bfs import distances_to

STEPS = (-1, 0), (1, 0), (0, -1), (0, 1)


def shortest_routes(maze, agent, goal=None):
    """To the agent's own goal, or else to the nearest shared one."""
    if goal is None:
        from_start = distances_to(maze, maze.start_cells[[agent]])
        goal = from_start[maze.goal_cells].argmin() if maze.shared_goals else agent
    left = distances_to(maze, maze.goal_cells[[goal]]).reshape(maze.shape)
    routes = [(maze.starts[agent],)]
    while left[routes[0][-1]]:
        routes = [
            (*route, (row, col))
            for route in routes
            for row, col in ((route[-1][0] + down, route[-1][1] + across) for down, across in STEPS)
            if 0 <= row < maze.shape[0] and 0 <= col < maze.shape[1]
            if left[row, col] < left[route[-1]]
        ]
    return routes


def action_between(cell, after):
    return STEPS.index((after[0] - cell[0], after[1] - cell[1]))

"""Exact answers about a task: distances, optimal plans and the selfish makespan."""

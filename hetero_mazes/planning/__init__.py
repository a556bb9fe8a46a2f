"""Exact answers about a task: distances, optimal plans and analyses."""

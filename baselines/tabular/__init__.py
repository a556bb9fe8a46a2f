"""Learners that keep a table of values for each agent."""

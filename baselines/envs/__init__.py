"""The envs that algorithms are given, and the account of the episodes played in them."""

"""Learners with neural networks. They share the networks, the collector and the training loop."""

from hetero_mazes.extras import require_extra

require_extra("deep")

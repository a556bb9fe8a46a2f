"""Playing a frozen policy: the fixed tests, and `evaluate` and `replay` on top of them."""

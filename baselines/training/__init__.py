"""From an algorithm and a task to a `Run`. It begins in `train`."""

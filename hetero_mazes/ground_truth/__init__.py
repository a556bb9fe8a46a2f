"""What is true of a task before any training: where agents clash, and what they cannot see."""

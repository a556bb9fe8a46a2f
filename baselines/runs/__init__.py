"""What a training run leaves behind, in memory and on disk."""

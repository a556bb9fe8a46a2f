"""Pictures of a maze in play, for a terminal or a paper. None needs a display."""

"""The interfaces that users step: PettingZoo, batched, Gymnasium and SB3."""

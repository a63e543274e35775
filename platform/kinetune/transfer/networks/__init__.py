"""One file for each trainable model, and the layers that they share. Features are (batch, time, channel)."""

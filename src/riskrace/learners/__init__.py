"""Models that keep training, and the frozen copies taken from them."""

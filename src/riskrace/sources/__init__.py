"""Where examples come from. A source knows bytes and positions, and nothing of models."""

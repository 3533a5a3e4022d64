"""The thesis's experiments. Each module that defines `draw(figure)` is one figure; it prints what it measured."""

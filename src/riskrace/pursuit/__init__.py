"""Greedy ways to a small model. docs/distill.md is their manual."""

"""What is kept on disk: checkpoints, the inbox and model files."""

from riskrace.store.locations import open_store

__all__ = ["open_store"]

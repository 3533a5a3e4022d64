"""What is kept on disk: checkpoints, the inbox and model files."""

from riskrace.store.locations import newest_checkpoint, open_store, stream_names
from riskrace.store.stream import Superseded

__all__ = ["Superseded", "newest_checkpoint", "open_store", "stream_names"]

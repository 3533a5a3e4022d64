"""Online learners beside a spam filter, with risk bounds that hold however often they are read."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from riskrace.store.models import load_model

__all__ = ["load_model"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that the commands which only ask a daemon start at once."""
    if name == "load_model":
        return import_module("riskrace.store.models").load_model
    if name in ("bounds", "estimators", "pursuit", "ranking"):
        return import_module(f"riskrace.{name}")
    raise AttributeError(f"module 'riskrace' has no attribute {name!r}")

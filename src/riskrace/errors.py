"""Errors that a user can act on. Each message says what happened, why it matters and what to do."""

from collections.abc import Iterator
from contextlib import contextmanager


class RiskraceError(Exception):
    """Shown without a traceback. The command line exits with status 1."""


class InputError(RiskraceError, ValueError):
    """Unusable arguments, settings or data. The command line exits with status 2."""


class StateError(InputError):
    """A checkpoint, inbox or model file that is damaged, in use, or at odds with the settings."""


class BusyError(RiskraceError):
    """A queue is full. The same request can succeed shortly."""


class UnavailableError(RiskraceError):
    """A stream cannot take anything until its trouble is over."""


@contextmanager
def restoring(name: str) -> Iterator[None]:
    """Turn whatever is wrong with the contents of the file `name` into a StateError."""
    try:
        yield
    except RiskraceError:
        raise
    except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise StateError(f"{name} cannot be used: {cause[:200]}. Replace it with one that riskrace wrote.") from error

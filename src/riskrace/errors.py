"""Errors that a user can act on. Each message says what happened, why it matters and what to do."""


class RiskraceError(Exception):
    """Shown without a traceback. The command line exits with status 1."""


class InputError(RiskraceError, ValueError):
    """Unusable arguments, settings or data. The command line exits with status 2."""


class StateError(InputError):
    """A checkpoint, inbox or model file that is damaged, in use, or at odds with the settings."""

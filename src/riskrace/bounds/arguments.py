"""Checks of the arguments that the bounds have in common. NaN fails them all."""

from math import inf

from riskrace.errors import InputError


def check_probability(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise InputError(f"{name} must lie strictly between 0 and 1, but it is {value}.")


def check_at_least(name: str, value: float, least: float) -> None:
    if not least <= value < inf:
        raise InputError(f"{name} must be finite and at least {least}, but it is {value}.")


def check_loss_sum(count: float, loss_sum: float) -> None:
    if not 0 <= loss_sum <= count < inf:
        raise InputError(f"{count} losses between 0 and 1 cannot add up to {loss_sum}. Check the count and the scale.")

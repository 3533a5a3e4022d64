"""Classifiers and metrics for River, on the daemon's own kernels."""

from riskrace.estimators.race import BernsteinRaceClassifier
from riskrace.estimators.ranking import RankingRisk

__all__ = ["BernsteinRaceClassifier", "RankingRisk"]

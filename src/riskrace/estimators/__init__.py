"""Classifiers and metrics for River, on the daemon's own kernels."""

from riskrace.estimators.kernel import PegasosK, PegasosVK
from riskrace.estimators.linear import Pegasos, PegasosV
from riskrace.estimators.race import BernsteinRaceClassifier
from riskrace.estimators.ranking import RankingRisk

__all__ = ["BernsteinRaceClassifier", "Pegasos", "PegasosK", "PegasosV", "PegasosVK", "RankingRisk"]

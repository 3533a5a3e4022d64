"""The ranking U-statistic of the thesis's chapter 4: its risk, its variance and the AUC, all exact."""

from riskrace.ranking.fold import summarise
from riskrace.ranking.grades import summarise_grades
from riskrace.ranking.summary import Summary, UStatistic
from riskrace.ranking.tree import ScoreTree

__all__ = ["ScoreTree", "Summary", "UStatistic", "summarise", "summarise_grades"]

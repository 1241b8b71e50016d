"""The one training loop. These names do not import torch."""

from trainers.training.folder import RunFolder
from trainers.training.learner import Learner, Rate, Report, TrainingError
from trainers.training.loop import fit
from trainers.training.plan import Plan
from trainers.training.ranks import Ranks
from trainers.training.record import Epoch

__all__ = [
    "Epoch",
    "Learner",
    "Plan",
    "Ranks",
    "Rate",
    "Report",
    "RunFolder",
    "TrainingError",
    "fit",
]

"""The one training loop. Only `autograd` and `hardware` import torch."""

from trainers.training.learner import Learner, Rate, Report
from trainers.training.loop import TrainingError, fit
from trainers.training.plan import Plan
from trainers.training.record import Epoch

__all__ = ["Epoch", "Learner", "Plan", "Rate", "Report", "TrainingError", "fit"]

"""Layers that turn a sequence of vectors into a sequence of features, for any sequence model."""

from trainers.encoders.base import Encoder, SequenceDropout, State
from trainers.encoders.feedforward import FeedForward
from trainers.encoders.recurrent import Recurrent
from trainers.encoders.transformer import Transformer

__all__ = ["Encoder", "FeedForward", "Recurrent", "SequenceDropout", "State", "Transformer"]

"""Stacked LSTM, GRU and plain recurrent layers."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call

from trainers.encoders.base import Encoder, SequenceDropout, State, dropout_mask

_LAYERS = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}
_CELLS: dict[str, Callable[..., Any]] = {
    "lstm": torch.lstm_cell,
    "gru": torch.gru_cell,
    "rnn": torch.rnn_tanh_cell,
}


class Recurrent(Encoder):
    """`dropout` acts between layers, `weight_dropout` on the hidden-to-hidden weights."""

    def __init__(
        self,
        kind: str,
        input_size: int,
        hidden_size: int,
        layers: int = 1,
        dropout: float = 0.0,
        weight_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.kind, self.output_size, self.weight_dropout = kind, hidden_size, weight_dropout
        sizes = [input_size] + [hidden_size] * (layers - 1)
        self.layers = nn.ModuleList(
            _LAYERS[kind](size, hidden_size, batch_first=True) for size in sizes
        )
        self.dropout = SequenceDropout(dropout)
        self._parts = 2 if kind == "lstm" else 1  # An LSTM also has its memory cells.

    def state_shapes(self) -> list[tuple[int, ...]]:
        return [(self.output_size,)] * (self._parts * len(self.layers))

    def forward(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        run = self._step if inputs.shape[1] == 1 and not self.training else self._sequence
        after: State = []
        for depth, layer in enumerate(self.layers):
            own = state[depth * self._parts : (depth + 1) * self._parts]
            inputs, own = run(layer, self.dropout(inputs) if depth else inputs, own)
            after += own
        return inputs, after

    def _sequence(self, layer: nn.Module, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        is_lstm = self.kind == "lstm"
        arguments = inputs, tuple(part[None] for part in state) if is_lstm else state[0][None]
        if self.training and self.weight_dropout:
            weight = layer.get_parameter("weight_hh_l0")
            dropped = weight * dropout_mask(self.weight_dropout, weight.shape, like=weight)
            outputs, after = functional_call(layer, {"weight_hh_l0": dropped}, arguments)
        else:
            outputs, after = layer(*arguments)
        return outputs, [part[0] for part in after] if is_lstm else [after[0]]

    def _step(self, layer: nn.Module, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        """The sequence kernel repacks the weights at every call, which outweighs one step."""
        is_lstm = self.kind == "lstm"
        cell = _CELLS[self.kind]
        after = cell(inputs[:, 0], state if is_lstm else state[0], *layer.parameters())
        state = list(after) if is_lstm else [after]
        return state[0][:, None], state

"""BERT and its near relatives without padding, on the weights of transformers' own modules.

All windows lie end to end in one matrix, which every step but attention treats row by row. After
the last attention, only the wanted rows go on.
"""

from itertools import accumulate, groupby
from operator import attrgetter
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from trainers.encoders.base import Dropout
from trainers.pretrained.pieces import Window


class _Layer(NamedTuple):
    query: Any
    key: Any
    value: Any
    attention_dropout: Any
    merge: Any
    first_norm: Any
    widen: Any
    activation: Any
    narrow: Any
    dropout: Any
    second_norm: Any


_BERT = _Layer(
    query="attention.self.query",
    key="attention.self.key",
    value="attention.self.value",
    attention_dropout="attention.self.dropout",
    merge="attention.output.dense",
    first_norm="attention.output.LayerNorm",
    widen="intermediate.dense",
    activation="intermediate.intermediate_act_fn",
    narrow="output.dense",
    dropout="output.dropout",
    second_norm="output.LayerNorm",
)
_DISTILBERT = _Layer(
    query="attention.q_lin",
    key="attention.k_lin",
    value="attention.v_lin",
    attention_dropout="attention.dropout",
    merge="attention.out_lin",
    first_norm="sa_layer_norm",
    widen="ffn.lin1",
    activation="ffn.activation",
    narrow="ffn.lin2",
    dropout="ffn.dropout",
    second_norm="output_layer_norm",
)
_LAYOUTS = dict.fromkeys(("bert", "roberta", "xlm-roberta", "camembert"), _BERT)
_LAYOUTS["distilbert"] = _DISTILBERT


def can_pack(model: Any) -> bool:
    config = model.config
    return config.model_type in _LAYOUTS and not getattr(config, "is_decoder", False)


def layers_of(model: Any) -> nn.ModuleList:
    """Empty if the model has no plain stack of layers."""
    depth = getattr(model.config, "num_hidden_layers", None)
    lists = (each for each in model.base_model.modules() if isinstance(each, nn.ModuleList))
    return next((each for each in lists if len(each) == depth), nn.ModuleList())


def first_position(model: Any) -> int:
    """RoBERTa and its like count positions from after the id of padding."""
    return getattr(getattr(model.base_model, "embeddings", None), "padding_idx", -1) + 1


def packed_scores(model: Any, windows: list[Window], per_word: bool) -> Tensor:
    """A row for each wanted position. Neighbours of equal length share a call of attention."""
    lengths = [len(window.ids) for window in windows]
    runs = [(len(list(run)), length) for length, run in groupby(lengths)]
    starts = accumulate(lengths, initial=0)
    wanted = [start + at for w, start in zip(windows, starts, strict=False) for at in w.wanted]
    ids = torch.tensor([piece for window in windows for piece in window.ids])
    positions = torch.cat([torch.arange(length) for length in lengths]) + first_position(model)
    embed = model.base_model.embeddings
    hidden = embed(input_ids=ids[:, None], position_ids=positions[:, None])[:, 0]
    parts, modules = attrgetter(*_LAYOUTS[model.config.model_type]), layers_of(model)
    for module in modules:
        layer = _Layer(*parts(module))
        attended = _attend(layer, hidden, runs, model.config.num_attention_heads)
        if module is modules[-1]:
            hidden, attended = hidden[wanted], attended[wanted]
        dropout = Dropout(layer.dropout.p).train(layer.dropout.training)
        hidden = layer.first_norm(dropout(layer.merge(attended)) + hidden)
        change = layer.narrow(layer.activation(layer.widen(hidden)))
        hidden = layer.second_norm(dropout(change) + hidden)
    return _head(model, hidden, per_word)


def _attend(layer: _Layer, hidden: Tensor, runs: list[tuple[int, int]], heads: int) -> Tensor:
    sizes = [count * length for count, length in runs]
    projected = (each(hidden).split(sizes) for each in (layer.query, layer.key, layer.value))
    dropout = layer.attention_dropout.p * layer.attention_dropout.training
    attended = []
    for run, *three in zip(runs, *projected, strict=True):
        query, key, value = (each.view(*run, heads, -1).transpose(1, 2) for each in three)
        mixed = scaled_dot_product_attention(query, key, value, dropout_p=dropout)
        attended.append(mixed.transpose(1, 2).reshape(-1, hidden.shape[1]))
    return torch.cat(attended)


def _head(model: Any, hidden: Tensor, per_word: bool) -> Tensor:
    if per_word:
        return model.classifier(model.dropout(hidden))
    if model.config.model_type == "bert":
        return model.classifier(model.dropout(model.base_model.pooler(hidden[:, None])))
    if model.config.model_type == "distilbert":
        return model.classifier(model.dropout(model.pre_classifier(hidden).relu()))
    return model.classifier(hidden[:, None])

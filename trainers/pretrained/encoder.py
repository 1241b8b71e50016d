"""A pretrained encoder with a head, which scores windows of word pieces."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from pipeline import SettingError, Workers
from trainers.pretrained.files import ModelFiles, make_config, make_model
from trainers.pretrained.packed import can_pack, layers_of, packed_scores
from trainers.pretrained.pieces import Pieces, Window
from trainers.saved import Arrays, ModelError, SavedModel
from trainers.supervised.settings import Settings
from trainers.training.autograd import to_arrays, to_tensors
from trainers.training.checks import check_share
from trainers.training.hardware import choose_device, seeded, threads

_TASKS = {
    False: "MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING",
    True: "MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING",
}
_SHORTEST = 8
_FEWEST_PIECES = 256  # For a thread. With fewer, it would spend its time on fetching weights.
_PIECES_AT_ONCE = {"training": 4096, "cpu": 2048, "cuda": 16384}


class Encoder(nn.Module):
    """`model` is transformers' own. It scores each word if `per_word`, or else each window."""

    def __init__(self, model: Any, pieces: Pieces, max_length: int, per_word: bool) -> None:
        super().__init__()
        self.model, self.pieces = model, pieces
        self.max_length, self.per_word = max_length, per_word
        self.eval()

    @classmethod
    def ready(cls, files: ModelFiles, per_word: bool, new_head: bool = False) -> Self:
        config, tokenizer = files.config, files.tokenizer
        if getattr(config, "pad_token_id", None) is None:
            raise ModelError(f"{files.name} has no id for padding. Choose an encoder like BERT.")
        model = make_model(_TASKS[per_word], config, files.weights(), files.name, new_head)
        unknown = config.pad_token_id if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        return cls(model, files.pieces(model, unknown), files.max_length(model), per_word)

    @classmethod
    def to_train(
        cls, files: ModelFiles, classes: Sequence[str], settings: Settings, per_word: bool
    ) -> Self:
        """With a new head for these classes."""
        files.config.id2label = dict(enumerate(classes))
        files.config.label2id = {name: number for number, name in enumerate(classes)}
        files.config.problem_type = None
        with seeded(torch.device("cpu"), settings["seed"]):
            encoder = cls.ready(files, per_word, new_head=True)
        if (length := settings["max_length"]) is not None:
            _check_range("max_length", length, _SHORTEST, encoder.max_length, files.name)
            encoder.max_length = length
        check_share(dropout=settings["dropout"])
        for module in encoder.modules():
            if isinstance(module, nn.Dropout):
                module.p = settings["dropout"]
        encoder._freeze(settings["frozen_layers"], files.name)
        return encoder

    @classmethod
    def from_saved(cls, saved: SavedModel, per_word: bool) -> Self:
        described, name = saved.documents["encoder"], saved.settings["pretrained"]
        config = make_config(described["config"], name)
        model = make_model(_TASKS[per_word], config, to_tensors(saved.arrays), name)
        model.to(choose_device("auto"))
        return cls(model, Pieces(**saved.documents["pieces"]), described["max_length"], per_word)

    def contents(self) -> tuple[Arrays, dict[str, Any]]:
        described = {"config": self.model.config.to_dict(), "max_length": self.max_length}
        documents = {"encoder": described, "pieces": asdict(self.pieces)}
        return to_arrays(self.model.state_dict()), documents

    def forward(self, windows: Sequence[Window]) -> Tensor:
        """A row of scores for each wanted position, in order."""
        if not windows:
            return torch.zeros((0, self.model.config.num_labels), device=self.model.device)
        order = sorted(range(len(windows)), key=lambda number: -len(windows[number].ids))
        scores = self._all_scores([windows[number] for number in order])
        parts = torch.cat(scores).float().split([len(windows[number].wanted) for number in order])
        return torch.cat([part for _, part in sorted(zip(order, parts, strict=True))])

    def _all_scores(self, longest_first: list[Window]) -> list[Tensor]:
        device = self.model.device.type
        most = _PIECES_AT_ONCE["training" if self.training else device]
        if torch.is_grad_enabled():
            groups = list(self._groups(longest_first, most))
            if len(groups) == 1:
                return [self._scores(groups[0])]
            # Each group is computed again for its gradient, so memory holds one at a time.
            # Dropout is repeated exactly only on the devices of the tensors among the arguments.
            again = partial(checkpoint, lambda group, _: self._scores(group), use_reentrant=False)
            return [again(group, torch.empty(0, device=self.model.device)) for group in groups]
        count, total = torch.get_num_threads(), sum(len(window.ids) for window in longest_first)
        if device != "cpu" or total < count * _FEWEST_PIECES:
            return list(map(self._scores, self._groups(longest_first, most)))
        # With a group each, and the same number of groups each, threads never wait for one another.
        size = math.ceil(total / count / math.ceil(total / count / most))
        with threads(1), Workers(count) as workers:
            score = torch.no_grad()(self._scores)
            return list(workers.map(score, self._groups(longest_first, size)))

    def _groups(self, longest_first: list[Window], most: int) -> Iterator[list[Window]]:
        group: list[Window] = []
        size = 0
        for window in longest_first:
            if group and size >= most:
                yield group
                group, size = [], 0
            group.append(window)
            size += len((window if self._packs else group[0]).ids)
        yield group

    @property
    def _packs(self) -> bool:
        """A GPU does better with padding than with many small calls."""
        return self.model.device.type == "cpu" and can_pack(self.model)

    def _scores(self, windows: list[Window]) -> Tensor:
        if self._packs:
            return packed_scores(self.model, windows, self.per_word)
        width, pad = len(windows[0].ids), self.model.config.pad_token_id
        ids = [window.ids + [pad] * (width - len(window.ids)) for window in windows]
        mask = torch.arange(width) < torch.tensor([[len(window.ids)] for window in windows])
        scores = self.model(
            input_ids=torch.tensor(ids, device=self.model.device),
            attention_mask=mask.long().to(self.model.device),
        ).logits
        if not self.per_word:
            return scores
        wanted = [row * width + at for row, each in enumerate(windows) for at in each.wanted]
        return scores.flatten(0, 1)[wanted]

    def _freeze(self, count: int, name: str) -> None:
        """The pieces' table always stays: it is large, and training would move few of its rows."""
        layers = layers_of(self.model)
        _check_range("frozen_layers", count, 0, len(layers), name)
        self.model.get_input_embeddings().requires_grad_(False)
        if count:
            layers[:count].requires_grad_(False)
            for key, weight in self.model.base_model.named_parameters():
                if key.startswith("embeddings"):
                    weight.requires_grad_(False)


def _check_range(setting: str, value: int, low: int, high: int, name: str) -> None:
    if not low <= value <= high:
        raise SettingError(f"{setting} must be from {low} to {high} for {name}, not {value}.")

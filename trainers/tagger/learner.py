"""One training step of the tagger."""

import torch
from torch import Tensor

from pipeline import Corpus
from trainers.batches.sequences import SequenceBatch, SequenceDataset
from trainers.tagger.model import Tagger
from trainers.training.autograd import Optimization, TorchLearner


class TaggerLearner(TorchLearner[SequenceBatch]):
    def __init__(
        self,
        tagger: Tagger,
        batches: SequenceDataset,
        valid: Corpus | None,
        settings: Optimization,
        device: torch.device,
    ) -> None:
        super().__init__(tagger.module, batches, settings, device)
        self.tagger, self.valid = tagger, valid
        assert batches.target_vocabulary is not None
        tables = (
            tagger.lexicon.rows(batches.vocabulary.words),
            *tagger.tagset.targets(batches.target_vocabulary.words),
        )
        self._rows, self._continues, self._classes = (
            torch.from_numpy(t).to(device) for t in tables
        )
        self._usual_tokens = max(1, round(batches.vocabulary.counts.sum() / len(batches)))

    def loss(self, batch: SequenceBatch) -> tuple[Tensor, int]:
        """Divided by the usual number of tokens, or a batch of short sentences would weigh more."""
        assert batch.targets is not None
        tags = batch.targets.clamp(min=0)
        goes_on = torch.nn.functional.pad((self._continues[tags] * batch.mask)[:, 1:], (0, 1))
        rows = self._rows[batch.ids.clamp(max=len(self._rows) - 1)]
        total = self.tagger.module.loss(rows, batch.lengths, self._classes[tags, goes_on])
        return total / self._usual_tokens, self._usual_tokens

    def held_out_loss(self) -> float | None:
        if self.valid is None:
            return None
        scores = self.tagger.evaluate(self.valid)
        return 1 - scores["f1" if scores.get("entities") else "accuracy"]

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
        self._table = tagger.scorer.table(batches.vocabulary.words)
        targets = tagger.tagset.targets(batches.target_vocabulary.words)
        self._continues, self._classes = (torch.from_numpy(each).to(device) for each in targets)
        # Or a token in a batch of short sentences would weigh more.
        self.usual_count = max(1, round(batches.vocabulary.counts.sum() / len(batches)))

    def loss(self, batch: SequenceBatch) -> tuple[Tensor, int]:
        assert batch.targets is not None
        tags, tokens = batch.targets.clamp(min=0), int(batch.lengths.sum())
        goes_on = torch.nn.functional.pad((self._continues[tags] * batch.mask)[:, 1:], (0, 1))
        total = self.tagger.scorer.loss(self._table, batch, self._classes[tags, goes_on])
        return total / max(tokens, 1), tokens

    def held_out_loss(self) -> float | None:
        if self.valid is None:
            return None
        scores = self.tagger.evaluate(self.valid)
        return 1 - scores["f1" if scores.get("entities") else "accuracy"]

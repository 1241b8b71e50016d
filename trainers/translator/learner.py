"""One training step of the translator."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from pipeline import Corpus
from trainers.batches.sequences import SequenceBatch, SequenceDataset
from trainers.generator.softmax import CandidateSampler, sampled_loss
from trainers.training.autograd import Optimization, TorchLearner
from trainers.translator.model import Translator


class TranslatorLearner(TorchLearner[SequenceBatch]):
    """Teacher forcing, with a sampled softmax and label smoothing."""

    def __init__(
        self,
        translator: Translator,
        batches: SequenceDataset,
        valid: Corpus | None,
        settings: Optimization,
        device: torch.device,
    ) -> None:
        super().__init__(translator.module, batches, settings, device)
        self.translator, self.valid = translator, valid
        source, target, own = translator.source, translator.target, translator.settings
        assert batches.target_vocabulary is not None
        # From the loader's ids to the model's. The last rows serve the reserved ids.
        self._rows = torch.from_numpy(source.rows([*batches.vocabulary.words, ""])).to(device)
        self._ids = torch.from_numpy(target.ids([*batches.target_vocabulary.words, ""])).to(device)
        counts = translator.target_counts().to(device)
        # Dividing by each batch's own count would make short sentences weigh more.
        self.usual_count = max(1, round(int(counts.sum()) / len(batches)))
        self._sampler = CandidateSampler(counts, own["samples"], self.usual_count)

    def loss(self, batch: SequenceBatch) -> tuple[Tensor, int]:
        assert batch.targets is not None and batch.target_lengths is not None
        translator, network = self.translator, self.translator.module
        special, lengths = translator.target.special, batch.target_lengths[:, None]
        places = torch.arange(batch.targets.shape[1] + 1, device=self.device)
        ids = self._ids[batch.targets.clamp(0, len(self._ids) - 1)]
        wanted = pad(ids, (0, 1)).masked_fill(places == lengths, special.end)
        written = pad(self._hide(ids, special.unknown), (1, 0), value=special.end)
        rows = self._rows[batch.ids.clamp(max=len(self._rows) - 1)]
        rows = self._hide(rows, translator.source.special.unknown)

        source = network.encode(rows, batch.lengths.clamp(min=1))
        features = network.decode(written, source, network.start(len(written))).features
        both = torch.stack([batch.lengths, batch.target_lengths], dim=1)
        is_usable = ((both > 0) & (both <= translator.settings["max_length"])).all(1, keepdim=True)
        scored = (places <= lengths) & is_usable
        if not (count := int(scored.sum())):
            return 0 * features.sum(), 0
        return self._smoothed_loss(features[scored], wanted[scored]), count

    def held_out_loss(self) -> float | None:
        if self.valid is None:
            return None
        return 1 - self.translator.evaluate(self.valid, beam=1)["bleu"] / 100

    def _smoothed_loss(self, features: Tensor, wanted: Tensor) -> Tensor:
        table, bias = self.translator.module.target.weight, self.translator.module.bias
        candidates = self._sampler.draw(wanted)
        weights, biases = table.index_select(0, candidates.ids), bias[candidates.ids]
        loss = sampled_loss(features, weights, biases, candidates)
        # Smoothing adds the lead of the wanted logit over the mean one, which needs no softmax.
        own = weights.index_select(0, candidates.places)
        lead = (features * (own - table.mean(dim=0))).sum(dim=1) + bias[wanted] - bias.mean()
        return loss + self.translator.settings["smoothing"] * lead.mean()

    def _hide(self, ids: Tensor, unknown: int) -> Tensor:
        hidden = torch.rand(ids.shape, device=ids.device) < self.translator.settings["word_dropout"]
        return ids.masked_fill(hidden, unknown)

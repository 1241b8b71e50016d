"""Beam search over many sentences at once. A beam of one is greedy search."""

import torch
from torch import Tensor

from trainers.batches.columns import SpecialIds
from trainers.translator.network import Encoded, Network


def search(
    network: Network, source: Encoded, limits: Tensor, special: SpecialIds, beam: int
) -> list[list[int]]:
    """For each sentence, the ids with the best mean log probability, end mark counted.

    A translation has from 1 to its sentence's `limits` tokens, none of them unknown. One that has
    ended keeps its place in the beam, and a sentence leaves the batch when all of its have.
    """
    count, device = len(limits), limits.device
    results: list[list[int]] = [[] for _ in range(count)]
    waiting, states = torch.arange(count, device=device), network.start(count)
    written = torch.full((count, 1, 1), special.end, device=device)  # Sentence, lane, step.
    totals = torch.zeros(count, 1, device=device)
    lengths, has_ended = torch.zeros_like(totals), torch.zeros_like(totals, dtype=torch.bool)
    while len(waiting):
        _, lanes, step = written.shape
        decoded = network.decode(written[..., -1].reshape(-1, 1), source, states)
        scores = network.logits(decoded.features).float().log_softmax(dim=2)
        scores = scores.view(len(waiting), lanes, -1)
        scores[..., special.unknown] = -torch.inf
        if step == 1:
            scores[..., special.end] = -torch.inf
        # The end mark is the last id.
        scores[has_ended | (limits < step)[:, None], : special.end] = -torch.inf
        scores[..., special.end].masked_fill_(has_ended, 0)

        scores, tokens = scores.topk(min(beam, scores.shape[2]), dim=2)
        scores += totals[..., None]
        lengths = lengths + ~has_ended
        means = (scores / lengths[..., None]).flatten(1)
        best = means.topk(min(beam, means.shape[1]), dim=1).indices
        parents = best // tokens.shape[2]
        totals, tokens = scores.flatten(1).gather(1, best), tokens.flatten(1).gather(1, best)
        own = torch.arange(len(waiting), device=device)[:, None]
        written = torch.cat([written[own, parents], tokens[..., None]], dim=2)
        lengths, has_ended = lengths[own, parents], (tokens == special.end) | totals.isinf()
        parents += own * lanes

        if (is_done := has_ended.all(dim=1)).any():
            ended = waiting[is_done].tolist(), written[is_done, 0, 1:].tolist()
            for sentence, ids in zip(*ended, strict=True):
                results[sentence] = ids[: ids.index(special.end)]
            source = source.select(~is_done)
            waiting, limits, written, totals, lengths, has_ended, parents = (
                part[~is_done]
                for part in (waiting, limits, written, totals, lengths, has_ended, parents)
            )
        states = [[part[parents.flatten()] for part in state] for state in decoded.states]
    return results

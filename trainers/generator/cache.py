"""The continuous cache of Grave, Joulin and Usunier (2017). It needs no training."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from trainers.encoders import State
from trainers.generator.network import Network
from trainers.generator.predictor import Predictor

# Both were chosen on validation data, where the optimum is flat.
SHARE = 0.09
SHARPNESS = 10.0


def with_cache(network: Network, size: int) -> Predictor:
    return Cached(network, size) if size else network


class Cached(Predictor):
    """Gives `SHARE` of the probability to the last `size` tokens, and the rest to the network.

    A token gets more, the more the network's features before it resemble the present ones.
    A row of features holds the network's, then those tokens' probabilities, then their ids.
    """

    def __init__(self, network: Network, size: int) -> None:
        super().__init__()
        self.network, self.size = network, size
        self._widths = [network.embedding.embedding_dim, size, size]

    def start(self, lanes: int) -> State:
        """Past features, which of them are real, the id after each but the last, and the rest."""
        shapes = [(self.size, self._widths[0]), (self.size,), (self.size - 1,)]
        own = [self.network.bias.new_zeros(lanes, *shape) for shape in shapes]
        return own + self.network.start(lanes)

    def read(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        features, inner = self.network.read(inputs, state[3:])
        queries, steps = normalize(features.float(), dim=2), inputs.shape[1]
        fresh = queries, queries.new_ones(inputs.shape), inputs.float()
        keys, filled, ids = (torch.cat(pair, dim=1) for pair in zip(state[:3], fresh, strict=True))
        places = torch.arange(steps + self.size - 1, device=inputs.device).unfold(0, self.size, 1)
        likeness = (queries @ keys.mT).float().take_along_dim(places[None], dim=2)
        weights = (SHARPNESS * likeness).exp() * filled[:, places]
        shares = SHARE * normalize(weights, p=1, dim=2)  # All zero while the cache is empty.
        after = [part[:, steps:] for part in (keys, filled, ids)]
        return torch.cat([features.float(), shares, ids[:, places]], dim=2), after + inner

    def logits(self, features: Tensor) -> Tensor:
        features, shares, ids = features.split(self._widths, dim=1)
        chances = self.network.logits(features).softmax(1) * (1 - shares.sum(1, keepdim=True))
        return chances.scatter_add(1, ids.long(), shares).log()

    def log_probabilities(self, features: Tensor, targets: Tensor) -> Tensor:
        features, shares, ids = features.split(self._widths, dim=1)
        predicted = self.network.log_probabilities(features, targets) + (-shares.sum(1)).log1p()
        return predicted.logaddexp((shares * (ids == targets[:, None])).sum(1).log())

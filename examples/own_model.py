"""Your own torch model on the loader: a convolutional classifier of characters.

python examples/own_model.py samples/reviews_zh.csv build/own
"""

import sys

import torch
from torch import Tensor, nn

from pipeline import Dedupe, Normalize, read
from trainers import SequenceDataset

STEPS = 200


class Convolutional(nn.Module):
    def __init__(self, ids: int, classes: int, pad: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(ids, 32, padding_idx=pad)
        self.convolution = nn.Conv1d(32, 64, kernel_size=3, padding=1)
        self.output = nn.Linear(64, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        features = self.convolution(self.embedding(ids).mT).relu() * mask[:, None]
        return self.output(features.amax(dim=2))


def main(reviews: str, out: str) -> None:
    stream = read(reviews, text="review", label="label") | Normalize() | Dedupe()
    train, test = stream.write(out, overwrite=True).split(0.2)
    characters, labels = train.vocabulary("text"), train.vocabulary("label")
    batches, held_out = (
        SequenceDataset(part, 32, column="text", vocabulary=characters, labels=labels, bucket=True)
        for part in (train, test)
    )

    torch.manual_seed(0)
    model = Convolutional(batches.id_count, len(labels), batches.special.pad)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for _ in range(max(2, STEPS // len(batches))):
        for batch in batches:  # Each pass is the next epoch, in a new order.
            optimizer.zero_grad()
            nn.CrossEntropyLoss()(model(batch.ids, batch.mask), batch.labels).backward()
            optimizer.step()

    with torch.no_grad():
        for name, part in (("Training", batches), ("Held-out", held_out)):
            right = torch.cat([model(b.ids, b.mask).argmax(dim=1) == b.labels for b in part])
            print(f"{name} accuracy: {right.float().mean():.2f} of {len(right):,} reviews")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])

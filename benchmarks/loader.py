"""An epoch of shuffled bags, beside the Arrow-format iteration of `datasets`.

The peer is handed a file of ready ids. Ours starts from the shards, which hold words.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from torch.utils.data import DataLoader

import trainers
from benchmarks.timing import best_seconds, print_table
from benchmarks.vectors import prepare
from pipeline import Corpus

BATCH_SIZE = 256


def run(data: Path, work: Path, full: bool) -> None:
    cases = {
        "English": ("English", None),
        "Chinese": ("Chinese", None),
        "English, lines of 3 words": ("English", 3),
    }
    corpora = {name: Corpus(prepare(data, work, *case)[1]) for name, case in cases.items()}
    compare(corpora, work)


def compare(corpora: dict[str, Corpus], work: Path) -> None:
    bags, shapes = [], []
    for name, corpus in corpora.items():
        trainers.BagDataset(corpus).batch(0, 0)  # Loads the compiled code.
        dataset = trainers.BagDataset(corpus, BATCH_SIZE)
        first, later = _rate(corpus, dataset.__iter__, 1), _rate(corpus, dataset.__iter__)
        peers = [_rate(corpus, epoch, 2) for epoch in _peer_epochs(corpus, work)]
        ratios = f"{first / max(peers):.1f}x, {later / max(peers):.1f}x"
        bags.append([name, *(f"{rate:.1f}" for rate in (first, later, *peers)), ratios])
    print("Millions of tokens a second. Our first epoch also turns the words into ids.\n")
    print_table(
        ["Bags of 256", "First epoch", "Later", "IterableDataset", "Dataset", "Ratios"], bags
    )

    corpus = corpora["English"]
    datasets: dict[str, Any] = {
        "BagDataset, 256 records": trainers.BagDataset(corpus, BATCH_SIZE),
        "SequenceDataset, 64 records, bucketed": trainers.SequenceDataset(corpus, bucket=True),
        "ContextDataset, 8,192 tokens": trainers.ContextDataset(corpus),
        "WindowDataset, 32 lanes of 32": trainers.WindowDataset(corpus),
    }
    for name, shape in datasets.items():
        loaders = (DataLoader(shape, batch_size=None, num_workers=n) for n in (0, 2))
        shapes.append([name, *(f"{_rate(corpus, each.__iter__, 2):.1f}" for each in loaders)])
    print_table(["English, through a DataLoader", "No workers", "2 workers"], shapes)


def _rate(corpus: Corpus, epoch: Callable[[], Iterable[Any]], repeats: int = 3) -> float:
    return corpus.index.tokens.sum() / best_seconds(lambda: sum(1 for _ in epoch()), repeats) / 1e6


def _peer_epochs(corpus: Corpus, work: Path) -> list[Callable[[], Iterable[Any]]]:
    """A shuffle buffer over 64 shards, and a shuffled index."""
    from datasets import Dataset

    path, vocabulary = work / f"{corpus.identity}.arrow", corpus.vocabulary()
    schema = pa.schema({"ids": pa.list_(pa.int32())})
    with pa.ipc.new_stream(path, schema) as writer:
        for batch in corpus.batches(["tokens"]):
            ids, offsets = vocabulary.encode(batch[0])
            writer.write(pa.record_batch([pa.ListArray.from_arrays(offsets, ids)], schema))
    dataset = Dataset.from_file(str(path))
    streamed = dataset.to_iterable_dataset(num_shards=64).with_format("arrow")
    return [
        lambda: _as_bags(streamed.shuffle(seed=0, buffer_size=10_000)),
        lambda: _as_bags(dataset.shuffle(seed=0, keep_in_memory=True).with_format("arrow")),
    ]


def _as_bags(dataset: Any) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    for table in dataset.iter(BATCH_SIZE):
        column = table["ids"].combine_chunks()
        ids, offsets = column.flatten().to_numpy(), column.offsets.to_numpy()
        yield torch.from_numpy(ids.astype("int64")), torch.from_numpy(offsets[:-1] - offsets[0])

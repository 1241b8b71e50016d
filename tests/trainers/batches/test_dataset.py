"""What holds for every batch shape."""

import json
import pickle
from functools import partial
from itertools import islice
from multiprocessing import get_all_start_methods
from types import SimpleNamespace

import pytest
import torch
from torch.utils.data import DataLoader

from pipeline import CorpusmillError, SettingError
from trainers import BagDataset, ContextDataset, SequenceDataset, WindowDataset
from trainers.batches import scratch

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")

SHAPES = {
    "bags": partial(BagDataset, batch_size=4),
    "sequences": partial(SequenceDataset, batch_size=4),
    "buckets": partial(SequenceDataset, batch_size=4, bucket=True),
    "contexts": partial(ContextDataset, batch_size=64, window=3, sample=3e-4),
    "windows": partial(WindowDataset, batch_size=4, length=7, run_tokens=30),
    "characters": partial(WindowDataset, batch_size=4, length=40, run_tokens=200, column="text"),
}


@pytest.fixture(params=SHAPES)
def make(request, corpus, small_groups):
    return partial(SHAPES[request.param], corpus)


def plain(batches):
    return [
        {name: value.tolist() if torch.is_tensor(value) else value for name, value in fields}
        for fields in (vars(batch).items() for batch in batches)
    ]


def examples(batch):
    """A batch as a list with one entry for each example, without padding."""
    if hasattr(batch, "offsets"):
        parts = batch.ids.tensor_split(batch.offsets[1:]) if len(batch.offsets) else []
    elif hasattr(batch, "lengths"):
        parts = [ids[mask] for ids, mask in zip(batch.ids, batch.mask, strict=True)]
    else:
        parts = torch.cat([batch.inputs, batch.targets], dim=1)
    return list(zip(batch.rows.tolist(), (part.tolist() for part in parts), strict=True))


def test_workers_serve_the_same_batches_in_the_same_order(make):
    assert plain(DataLoader(make(), batch_size=None, num_workers=3)) == plain(make())


@pytest.mark.parametrize("world_size", [2, 3, 5])
def test_ranks_take_equal_steps_and_together_make_the_global_batch(make, world_size):
    ranks = [make(rank=rank, world_size=world_size) for rank in range(world_size)]
    for whole, *slices in zip(make(), *ranks, strict=True):
        assert [example for part in slices for example in examples(part)] == examples(whole)


def test_a_state_saved_at_any_step_resumes_with_exactly_the_remainder(make):
    dataset = make()
    dataset.seek(epoch=2)
    states, batches = [dataset.state_dict()], []
    for batch in dataset:
        batches += plain([batch])
        states.append(json.loads(json.dumps(dataset.state_dict())))
    assert len(batches) == len(dataset) > 10
    for step, state in enumerate(states):
        resumed = make()
        resumed.load_state_dict(state)
        assert plain(resumed) == batches[step:]
    following = next(iter(resumed))
    assert (following.epoch, following.step) == (3, 0)


def test_seeds_and_epochs_change_the_order(make):
    dataset = make()
    orders = [[examples(batch) for batch in each] for each in (dataset, dataset, make(seed=1))]
    assert orders[0] != orders[1] != orders[2] != orders[0]


def test_ids_kept_on_disk_give_the_same_batches(make, monkeypatch):
    expected = plain(make())
    monkeypatch.setattr(scratch, "MEMORY_BYTES", 0)
    assert plain(make()) == plain(pickle.loads(pickle.dumps(make()))) == expected


def test_a_spawned_worker_serves_each_epoch_and_follows_a_seek(corpus):
    alone, dataset = BagDataset(corpus, 4), BagDataset(corpus, 4)
    epochs = [plain(alone) for _ in range(2)]
    loader = DataLoader(
        dataset, None, num_workers=1, multiprocessing_context="spawn", persistent_workers=True
    )
    assert [plain(loader), plain(loader)] == epochs
    dataset.seek(epoch=0, step=5)
    assert plain(loader) == epochs[0][5:]


@pytest.mark.skipif("fork" not in get_all_start_methods(), reason="Only forked workers share ids.")
def test_workers_share_the_ids_on_disk_and_a_full_disk_is_named(corpus, monkeypatch):
    expected = plain(BagDataset(corpus, 4))
    monkeypatch.setattr(scratch, "MEMORY_BYTES", 0)
    dataset = BagDataset(corpus, 4)
    loader = DataLoader(dataset, batch_size=None, num_workers=2, multiprocessing_context="fork")
    assert plain(loader) == expected
    monkeypatch.setattr(type(corpus), "read_batch", None)  # The workers have done all the reading.
    dataset.seek(0)
    assert plain(dataset) == expected
    monkeypatch.setattr(scratch.shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    with pytest.raises(CorpusmillError, match="TMPDIR"):
        BagDataset(corpus, 4)


@pytest.mark.parametrize("persistent", [True, False])
def test_each_pass_of_a_loader_is_the_next_epoch_and_workers_follow_a_seek(corpus, persistent):
    alone, dataset = BagDataset(corpus, 4), pickle.loads(pickle.dumps(BagDataset(corpus, 4)))
    epochs = [plain(alone) for _ in range(3)]
    loader = DataLoader(dataset, batch_size=None, num_workers=2, persistent_workers=persistent)
    assert [plain(loader), plain(loader)] == epochs[:2]
    dataset.seek(epoch=0, step=5)
    assert [plain(loader), plain(loader)] == [epochs[0][5:], epochs[1]]
    assert plain(DataLoader(dataset, batch_size=None, num_workers=3)) == epochs[2]


def test_fifty_rows_stopped_after_13_resume_at_another_worker_count(corpus):
    expected = [batch.rows.item() for batch in BagDataset(corpus, 1)]
    dataset, resumed = BagDataset(corpus, 1), BagDataset(corpus, 1)
    *_, last = islice(DataLoader(dataset, batch_size=None, num_workers=2), 13)
    with pytest.raises(SettingError, match="after=batch"):
        dataset.state_dict()
    resumed.load_state_dict(dataset.state_dict(after=last))
    rest = DataLoader(resumed, batch_size=None, num_workers=3)
    assert [batch.rows.item() for batch in rest] == expected[13:]


class StatesFromWorkers(torch.utils.data.IterableDataset):
    """Saves and loads a state in each worker, as torchdata's loader does."""

    def __init__(self, dataset, states=None):
        self.dataset, self.states = dataset, states

    def __iter__(self):
        if self.states:
            self.dataset.load_state_dict(self.states[torch.utils.data.get_worker_info().id])
        return ((batch.step, self.dataset.state_dict()) for batch in self.dataset)


def test_states_taken_in_workers_resume_those_workers(corpus):
    dataset = BagDataset(corpus, 4)
    served = list(DataLoader(StatesFromWorkers(dataset), batch_size=None, num_workers=3))
    resumed = StatesFromWorkers(dataset, [state for _, state in served[3:6]])
    assert list(DataLoader(resumed, batch_size=None, num_workers=3)) == served[6:]
    dataset.seek(0, 1)
    assert next(iter(dataset)).step == 1


def test_ten_rows_and_three_workers_give_each_row_once(build):
    dataset = BagDataset(build([f"row {row}" for row in range(10)]), 8)
    loader = DataLoader(dataset, batch_size=None, num_workers=3)
    assert sorted(row for batch in loader for row in batch.rows.tolist()) == list(range(10))


def test_rank_and_world_size_come_from_torch_distributed(build, monkeypatch):
    corpus = build([f"a {row}" for row in range(7)], ["b 0", "b 1"])
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 2)
    for rank, rows in enumerate([[[0, 1], [4, 5], []], [[2, 3], [6, 7], [8]]]):
        monkeypatch.setattr(torch.distributed, "get_rank", lambda rank=rank: rank)
        assert [batch.rows.tolist() for batch in BagDataset(corpus, 4, shuffle=False)] == rows


def test_rows_sorted_by_label_are_mixed_from_the_first_step(build):
    text = "word " * 100
    corpus = build(
        [{"text": text, "label": ("pos", "neg")[row // 50_000]} for row in range(100_000)]
    )
    dataset = BagDataset(corpus, 256)
    assert dataset._order.groups > 4
    assert all(0.3 < batch.labels.float().mean() < 0.7 for batch in dataset)


def test_a_view_gives_its_own_rows_by_their_stored_numbers(corpus, small_groups):
    texts = [record["text"] for record in corpus]
    for view in corpus.split(0.2):
        dataset = BagDataset(view, 4)
        found = sorted(example for batch in dataset for example in examples(batch))
        decoded = [" ".join(dataset.vocabulary.words[i] for i in ids) for _, ids in found]
        assert decoded == [texts[row] for row, _ in found] == [record["text"] for record in view]


def test_a_state_from_other_settings_is_refused(make):
    with pytest.raises(SettingError, match="another corpus, seed or batch shape"):
        make(seed=1).load_state_dict(make().state_dict())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"batch_size": 0}, "batch_size"),
        ({"rank": 2, "world_size": 2}, "rank"),
        ({"column": "terms"}, "no column 'terms'"),
    ],
)
def test_wrong_settings_are_named(make, settings, message):
    with pytest.raises(SettingError, match=message):
        make(**settings)


def test_set_epoch_keeps_a_restored_place(corpus):
    batches = BagDataset(corpus, 4)
    batches.seek(epoch=1, step=3)
    batches.set_epoch(1)
    assert next(iter(batches)).step == 3
    batches.set_epoch(1)
    assert next((batch.epoch, batch.step) for batch in batches) == (1, 0)

import threading

import numpy as np
import pytest
import torch

import trainers
from pipeline import Segment, SettingError, ahead, from_records
from trainers.training import Plan, RunFolder, autograd, fit, hardware
from trainers.training.autograd import Optimization, TorchLearner

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    sentences = [[name, "sees", name] for name in ("ann", "bob", "cat")] * 20
    records = [
        {"text": " ".join(words), "tokens": words, "tags": ["N", "V", "N"]}
        | {"label": words[0], "target": " ".join(words * 2).upper()}
        for words in sentences
    ]
    return (from_records(records) | Segment()).write(tmp_path_factory.mktemp("corpus"))


@pytest.fixture
def launched(monkeypatch):
    """The environment of the second of two ranks."""
    numbers = {"RANK": 1, "LOCAL_RANK": 1, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2}
    for name, value in (numbers | {"MASTER_ADDR": "127.0.0.1"}).items():
        monkeypatch.setenv(name, str(value))


def pretend_gpus(monkeypatch, count):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)


@pytest.mark.parametrize(("gpus", "device"), [(0, "cpu"), (2, "cuda:0")])
def test_the_default_is_a_gpu_where_there_is_one(monkeypatch, gpus, device):
    pretend_gpus(monkeypatch, gpus)
    assert hardware.choose_device("auto") == torch.device(device)


def test_each_rank_gets_a_gpu_of_its_own(monkeypatch, launched):
    pretend_gpus(monkeypatch, 2)
    assert hardware.choose_device("auto") == torch.device("cuda:1")
    pretend_gpus(monkeypatch, 1)
    with pytest.raises(SettingError, match="2 ranks need a GPU each"):
        hardware.choose_device("auto")


@pytest.mark.parametrize(("before", "given", "used"), [(1, None, 4), (3, None, 3), (1, 2, 2)])
def test_ranks_share_the_cores(monkeypatch, launched, before, given, used):
    monkeypatch.setattr(hardware, "available_cores", lambda: 8)
    with hardware.threads(before), hardware.threads(given):
        assert torch.get_num_threads() == used


@pytest.mark.parametrize(("card", "kind"), [((7, 5), torch.float16), ((8, 0), torch.bfloat16)])
def test_older_cards_use_float16(monkeypatch, card, kind):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: card)
    assert hardware.choose_precision("auto", torch.device("cuda:0")) == kind


class Faint(TorchLearner):
    """Its gradient is too small for float16, unless the loss is scaled."""

    def __init__(self, corpus):
        model = torch.nn.Linear(1, 1, bias=False)
        torch.nn.init.ones_(model.weight)
        settings = Optimization(optimizer="sgd", learning_rate=1e6)
        super().__init__(model, trainers.BagDataset(corpus, 20), settings, CPU)

    def loss(self, batch):
        return 1e-8 * self.model(torch.ones(1, 1)).float().sum(), len(batch.rows)


def test_float16_scales_the_loss_and_checkpoints_the_scale(corpus, monkeypatch):
    with pytest.raises(SettingError, match="float16 needs a GPU"):
        hardware.choose_precision("float16", CPU)
    monkeypatch.setattr(autograd, "choose_precision", lambda *_: torch.float16)
    learner, resumed = Faint(corpus), Faint(corpus)
    with RunFolder(None) as folder:
        fit(learner, Plan(epochs=1, schedule="constant"), folder, None)
    assert learner.model.weight.item() == pytest.approx(0.97, abs=1e-3)
    assert resumed.state()["scaling/_growth_tracker"] == 0
    resumed.restore(learner.state())
    assert resumed.state()["scaling/_growth_tracker"] == 3


def test_one_process_does_not_train_on_a_ranks_slice_alone(corpus):
    learner = Faint(corpus)
    learner.batches = trainers.BagDataset(corpus, 20, rank=0, world_size=2)
    with RunFolder(None) as folder, pytest.raises(trainers.TrainingError, match="cut for 2 ranks"):
        fit(learner, Plan(epochs=1), folder, None)


def test_prefetching_keeps_the_order_and_a_bounded_lead():
    made = []

    def make(step):
        made.append(threading.current_thread())
        return 1 / (50 - step)

    assert list(ahead(map(make, range(20)), 8)) == [1 / (50 - step) for step in range(20)]
    assert threading.current_thread() not in made
    next(coming := ahead(map(make, range(50)), 8))
    coming.close()
    assert len(made) < 20 + 12
    with pytest.raises(ZeroDivisionError):
        list(ahead(map(make, range(60)), 8))


@needs_gpu
@pytest.mark.parametrize("precision", hardware.PRECISIONS)
@pytest.mark.parametrize(
    ("trainer", "settings"),
    [
        ("train_generator", {"arch": "lstm"}),
        ("train_generator", {"arch": "transformer", "cache": 4}),
        ("train_classifier", {"arch": "gru"}),
        ("train_tagger", {}),
        ("train_translator", {}),
    ],
)
def test_a_gpu_learns_what_a_cpu_does(corpus, tmp_path, trainer, settings, precision):
    train, settings = getattr(trainers, trainer), settings | {"valid": corpus, "epochs": 30}
    on_gpu = train(corpus, tmp_path, device="cuda", precision=precision, **settings)
    on_cpu = train(corpus, device="cpu", **settings)
    np.testing.assert_allclose(*(m.history[-1].valid_loss for m in (on_gpu, on_cpu)), atol=0.1)
    assert trainers.load(tmp_path).evaluate(corpus) == on_gpu.evaluate(corpus)

"""Trains a classifier on a labelled corpus."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline import SettingError
from trainers.classifier.bag_learner import BagLearner, bag_defaults
from trainers.classifier.data import ClassWeights, Labelled
from trainers.classifier.model import Classifier
from trainers.saved import ModelFolder
from trainers.supervised.model import Source
from trainers.supervised.settings import given_only, open_vectors, run_identity
from trainers.training import Plan, fit
from trainers.training.checks import check_choice, check_positive, pick, with_defaults

if TYPE_CHECKING:
    from trainers.vectors.model import WordVectors

ARCHITECTURES = ("bag", "rnn", "lstm", "gru", "transformer")


def train_classifier(
    corpus: Source,
    out: str | Path | None = None,
    *,
    valid: Source | None = None,
    arch: str = "bag",
    class_weights: ClassWeights = None,
    vectors: "WordVectors | str | Path | None" = None,
    functions: Sequence[Any] = (),
    device: str = "auto",
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Classifier:
    """Learn the corpus's labels, and save the model in the folder `out`.

    `class_weights` is "balanced", or a weight for some of the classes. docs/classifiers.md lists
    the `settings`. Those left out are chosen to fit the corpus.
    """
    check_choice("arch", arch, ARCHITECTURES)
    check_positive(workers=workers)
    data, vectors = Labelled(corpus, valid, class_weights, functions), open_vectors(vectors)
    given = given_only(settings)
    if arch == "bag":
        if device not in ("auto", "cpu"):
            raise SettingError("The bag classifier trains on the CPU. Leave out --device.")
        defaults = bag_defaults(data, given.pop("unit", None))
    else:
        # Only these import torch, which takes longer than a bag's whole training.
        from trainers.classifier.network_learner import NetworkLearner, network_defaults
        from trainers.training.hardware import memory_errors, threads

        defaults = network_defaults(arch, data, vectors, given)
    settings = {"arch": arch} | with_defaults(defaults, given, f"{arch} classifier")
    plan = pick(Plan, settings)
    identity = [
        run_identity(data.train, data.valid, settings, vectors),
        data.class_weights.tolist(),
    ]
    with ModelFolder(out) as folder:
        if saved := folder.finished(Classifier.KIND, identity):
            return Classifier.from_saved(saved, functions)
        scorer: Any
        if arch == "bag":
            bag_learner = BagLearner(data, settings, vectors)
            history, scorer = fit(bag_learner, plan, folder, identity, progress), bag_learner.bag
        else:
            with threads(workers), memory_errors("batch_size", "max_length", "dimension", "hidden"):
                learner = NetworkLearner(data, settings, vectors, device)
                history, scorer = fit(learner, plan, folder, identity, progress), learner.reader
                scorer.module.cpu().eval()
        model = Classifier(
            scorer, data.labels, data.fingerprints(), data.tokenizer, settings, history
        )
        model.write(folder)
    return model

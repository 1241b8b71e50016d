"""Trains a classifier on a labelled corpus."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline import SettingError, check_choice
from trainers.classifier.bag_learner import BagLearner, bag_defaults
from trainers.classifier.data import ClassWeights, Labelled
from trainers.classifier.model import Classifier
from trainers.supervised.inputs import Source
from trainers.supervised.settings import fine_tuning_defaults, given_only, open_start, run_identity
from trainers.training import Plan, RunFolder, fit
from trainers.training.checks import check_positive, pick, with_defaults

if TYPE_CHECKING:
    from trainers.vectors.model import WordVectors

ARCHITECTURES = ("bag", "rnn", "lstm", "gru", "transformer")


def train_classifier(
    corpus: Source,
    out: str | Path | None = None,
    *,
    valid: Source | None = None,
    arch: str | None = None,
    class_weights: ClassWeights = None,
    vectors: "WordVectors | str | Path | None" = None,
    pretrained: str | Path | None = None,
    functions: Sequence[Any] = (),
    device: str = "auto",
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Classifier:
    """Learn the corpus's labels, and save the model in the folder `out`.

    `arch` is "bag" unless `pretrained` names an encoder to fine-tune. `class_weights` is
    "balanced", or a weight for some of the classes. docs/classifiers.md lists the `settings`.
    Those left out are chosen to fit the corpus.
    """
    if pretrained is None:
        check_choice("arch", arch := "bag" if arch is None else arch, ARCHITECTURES)
    elif arch is None:
        arch = "pretrained"
    else:
        raise SettingError("A pretrained encoder has its own architecture. Leave out --arch.")
    check_positive(workers=workers)
    data, given = Labelled(corpus, valid, class_weights, functions), given_only(settings)
    vectors, encoder = open_start(vectors, pretrained)
    make_learner: Callable[..., Any]
    if arch == "bag":
        if device not in ("auto", "cpu"):
            raise SettingError("The bag classifier trains on the CPU. Leave out --device.")
        defaults = bag_defaults(data, given.pop("unit", None))
    elif encoder is None:
        # Only a network imports torch, which takes longer than a bag's whole training.
        from trainers.classifier.network_learner import NetworkLearner, network_defaults

        defaults = network_defaults(arch, data, vectors, given)
        make_learner = partial(NetworkLearner.from_scratch, vectors)
    else:
        from trainers.pretrained.classifier import FineTuner

        defaults = fine_tuning_defaults(encoder, len(data.train), given)
        make_learner = partial(FineTuner.of_files, encoder)
    settings = {"arch": arch} | with_defaults(defaults, given, f"{arch} classifier")
    plan = pick(Plan, settings)
    identity = [
        run_identity(data.train, data.valid, settings, vectors if encoder is None else encoder),
        data.class_weights.tolist(),
    ]
    with RunFolder(out, alone=arch == "bag") as folder:
        if saved := folder.finished(Classifier.KIND, identity):
            return Classifier.from_saved(saved, functions)
        scorer: Any
        if arch == "bag":
            bag_learner = BagLearner(data, settings, vectors)
            history, scorer = fit(bag_learner, plan, folder, identity, progress), bag_learner.bag
        else:
            from trainers.training.hardware import memory_errors, threads

            sizes = filter(
                settings.__contains__, ("batch_size", "max_length", "dimension", "hidden")
            )
            with threads(workers), memory_errors(*sizes):
                learner = make_learner(data, settings, device)
                history, scorer = fit(learner, plan, folder, identity, progress), learner.reader
                scorer.module.cpu().eval()
        model = Classifier(
            scorer, data.labels, data.fingerprints(), data.tokenizer, settings, history
        )
        model.write(folder)
    return model

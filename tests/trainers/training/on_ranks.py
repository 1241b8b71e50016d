"""What test_ranks.py runs under torchrun. Each rank leaves what it saw in a file."""

import contextlib
import io
import os
import pickle
import sys
import time
from pathlib import Path
from unittest.mock import patch

from torch import distributed

import trainers
from corpusmill.app import main as command_line
from pipeline import CorpusmillError
from trainers.generator import scoring
from trainers.generator.learner import GeneratorLearner
from trainers.training import loop

# SGD without clipping, because Adam and clipping would hide a gradient of the wrong size.
PLAIN = {"optimizer": "sgd", "learning_rate": 0.3, "clip": 0, "precision": "float32", "epochs": 2}
PLAIN |= {"dimension": 8, "hidden": 8, "dropout": 0, "word_dropout": 0, "device": "cpu"}
WINDOWS = PLAIN | {"weight_dropout": 0, "window": 16, "samples": 10_000}
JOBS = {
    "generator": ("train_generator", "text", WINDOWS | {"batch_size": 3}),
    "one lane": ("train_generator", "text", WINDOWS | {"batch_size": 1, "window": 64}),
    "classifier": ("train_classifier", "text", PLAIN | {"arch": "gru", "batch_size": 5}),
    "tagger": ("train_tagger", "tagged", PLAIN | {"batch_size": 5}),
    "translator": ("train_translator", "pairs", PLAIN | {"batch_size": 5}),
    "bag": ("train_classifier", "text", {"epochs": 2}),
    "ngram": ("train_generator", "text", {"arch": "ngram"}),
}


def train(root, job, out, **changes):
    trainer, corpus, settings = JOBS[job]
    settings = {"valid": root / f"{corpus}-valid", "workers": 1} | settings | changes
    return getattr(trainers, trainer)(root / corpus, out and root / out, **settings)


def outcome(model):
    module = getattr(model, "scorer", model).module
    weights = {name: value.numpy() for name, value in module.state_dict().items()}
    return {"weights": weights, "history": model.history}


def train_until_killed(root, out, checkpoints):
    left, write = iter(range(checkpoints - 1)), loop.write_checkpoint

    def write_then_stop(*arguments):
        write(*arguments)
        if next(left, None) is None:
            raise CorpusmillError("Killed.")

    with patch.object(loop, "write_checkpoint", write_then_stop):
        return failure(root, "generator", out, checkpoint_seconds=0)


def train_counting_steps(root, out, **changes):
    loss = GeneratorLearner.loss
    with patch.object(GeneratorLearner, "loss", autospec=True, side_effect=loss) as counted:
        return outcome(train(root, "generator", out, **changes)) | {"steps": counted.call_count}


def count_scored_tokens(root):
    with patch.object(scoring, "log_likelihoods", side_effect=scoring.log_likelihoods) as scored:
        train(root, "generator", None, epochs=1)
    return sum(len(ids) for call in scored.call_args_list for ids in call.args[1])


def failure(*arguments, **changes):
    try:
        train(*arguments, **changes)
    except (CorpusmillError, ArithmeticError) as error:
        return error


def on_rank_1(*arguments):
    return patch.object(*arguments) if os.environ["RANK"] == "1" else contextlib.nullcontext()


def loss_that_fails_backward(learner, batch, loss=GeneratorLearner.loss):
    mean, count = loss(learner, batch)
    mean.register_hook(lambda _: 1 / (2 - batch.step) and None)
    return mean, count


def printed(*arguments):
    sys.argv, out, err = ["corpusmill", *map(str, arguments)], io.StringIO(), io.StringIO()
    quiet = contextlib.suppress(SystemExit)
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), quiet:
        command_line()
    return out.getvalue(), err.getvalue()


def main(root, rank):
    seen = {job: outcome(train(root, job, f"two/{job}")) for job in JOBS}
    seen["scored"] = count_scored_tokens(root)
    seen["again"] = train_counting_steps(root, "two/generator")
    seen["resumed"] = train_counting_steps(root, "begun by one")
    seen["killed"] = train_until_killed(root, "begun by two", checkpoints=3)
    seen["other settings"] = failure(root, "generator", None, seed=rank)
    seen["foreign folder"] = failure(root, "bag", "text")
    with on_rank_1(time, "monotonic", lambda clock=time.monotonic: 1000 * clock()):
        timed = {"epochs": 1000, "max_minutes": 0.003, "checkpoint_seconds": 0.02}
        seen["timed"] = train_counting_steps(root, "timed", **timed)
    seen["word2vec"] = trainers.train_word2vec(root / "text", epochs=1, workers=2).vectors
    seen["left a group"] = distributed.is_initialized()

    distributed.init_process_group("gloo")
    with on_rank_1(GeneratorLearner, "loss", loss_that_fails_backward):
        seen["failed backward"] = failure(root, "generator", None)
    seen["own group"] = outcome(train(root, "generator", None))
    distributed.barrier()
    distributed.destroy_process_group()

    small = "--epochs", 1, "--dimension", 8, "--hidden", 8, "--device", "cpu", "--json"
    seen["printed"] = printed("train", "generator", root / "text", "--out", root / "cli", *small)
    (root / f"rank{rank}.pickle").write_bytes(pickle.dumps(seen))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(os.environ["RANK"]))

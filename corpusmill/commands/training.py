"""The options of the training loop, which the neural models' commands share."""

import io
import logging
import os
from contextlib import redirect_stdout
from typing import Annotated, Any

from typer import Context, Option

from corpusmill.options import Workers, option_group

Out = Annotated[str, Option(metavar="MODEL", help="The folder to save the model in.")]


def speak_once(context: Context) -> None:
    """Under `torchrun`, leave notes and results to rank 0. Any rank may report an error."""
    if "MASTER_ADDR" in os.environ and os.environ.get("RANK", "0") != "0":
        logging.getLogger("trainers").setLevel(logging.ERROR)
        context.with_resource(redirect_stdout(io.StringIO()))


def loop_option(help: str) -> Any:
    return Option(help=help, rich_help_panel="Training")


def _training(
    valid: Annotated[
        str | None, loop_option("A corpus to validate on, not a held-out share.")
    ] = None,
    epochs: Annotated[int | None, loop_option("Passes over the corpus.")] = None,
    max_minutes: Annotated[
        float | None, loop_option("A time budget; the schedule fits it.")
    ] = None,
    patience: Annotated[int | None, loop_option("Stop after so many epochs without gain.")] = None,
    batch_size: Annotated[
        int | None, loop_option("Records, or a generator's lanes, in a step.")
    ] = None,
    optimizer: Annotated[str | None, loop_option("adamw (the default), adam or sgd.")] = None,
    learning_rate: Annotated[float | None, loop_option("The peak rate.")] = None,
    embedding_boost: Annotated[
        float | None, loop_option("Multiplies the embeddings' rate.")
    ] = None,
    weight_decay: Annotated[float | None, loop_option("Shrinks matrices and embeddings.")] = None,
    clip: Annotated[
        float | None, loop_option("The gradient's greatest norm; 0 for no limit.")
    ] = None,
    schedule: Annotated[
        str | None, loop_option("linear (the default), cosine or constant.")
    ] = None,
    warmup: Annotated[
        float | None, loop_option("The share of training when the rate rises.")
    ] = None,
    precision: Annotated[
        str | None, loop_option("auto (the default), float32, bfloat16 or float16.")
    ] = None,
    checkpoint_seconds: Annotated[
        float | None, loop_option("The time between checkpoints.")
    ] = None,
    seed: Annotated[int, loop_option("It fixes the result, for one number of workers.")] = 0,
    device: Annotated[
        str, loop_option("auto (a GPU where there is one), cpu, cuda or cuda:N.")
    ] = "auto",
    workers: Workers = None,
) -> None: ...


with_training = option_group("training", _training)

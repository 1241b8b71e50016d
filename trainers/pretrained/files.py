"""A Hugging Face model's files, read as data alone: JSON, safetensors and a vocabulary.

transformers never gets to choose the files, so no setting in them can lead it to a pickle, or to
code from the model's repository.
"""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
import xxhash
from huggingface_hub import snapshot_download, try_to_load_from_cache
from safetensors.torch import load_file
from tqdm import tqdm

from trainers.loading import CONFIG, is_hub_name
from trainers.pretrained.packed import first_position
from trainers.pretrained.pieces import Pieces
from trainers.saved import ModelError

log = logging.getLogger("trainers")

_WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors")
_LONGEST = 2048  # Window. The memory of attention grows with its square.
_FETCH_KERNELS = ("mra", "rwkv", "yoso")
_TOKENIZER = ("token*.json", "*_tokens*.json", "vocab.*", "merges.txt", "*.model")


class ModelFiles:
    """The model in the folder `name`, or else the one of that name on the Hub."""

    def __init__(self, name: str | Path) -> None:
        self.name = str(name)
        if is_hub_name(name, needs_owner=False):
            self.folder, self.label = _download(self.name), self.name
        else:
            self.folder = Path(name).expanduser()
            self.label = self.folder.resolve().name  # A saved model holds no path of this machine.
        if not (self.folder / CONFIG).is_file():
            if (self.folder / "model.json").is_file():
                raise ModelError(f"{name} is a corpusmill model, which cannot be fine-tuned again.")
            raise ModelError(f"{name} is no folder of a Hugging Face model: it has no {CONFIG}.")
        with _reading(self.name):
            described = dict(json.loads((self.folder / CONFIG).read_bytes()))
        self.config = make_config(described, self.name)
        self._weights = next(filter(None, (sorted(self.folder.glob(w)) for w in _WEIGHTS)), [])
        if not self._weights:
            raise ModelError(
                f"{name} has no {_WEIGHTS[0]}. Weights in a pickle are never loaded, as one can "
                "run code. If you trust it, convert it with transformers' save_pretrained."
            )

    @cached_property
    def tokenizer(self) -> Any:
        with _reading(self.name):
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                self.folder, config=self.config, trust_remote_code=False, local_files_only=True
            )
        # Without its files, transformers makes one that knows the special tokens alone.
        if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ModelError(f"{self.name} has no tokenizer.json, nor a vocabulary to make one of.")
        return tokenizer

    def weights(self) -> dict[str, torch.Tensor]:
        with _reading(self.name):
            return {name: each for file in self._weights for name, each in load_file(file).items()}

    def pieces(self, model: Any, unknown: int) -> Pieces:
        # No text gives a special token, so those may lie beyond the table.
        added = self.tokenizer.added_tokens_decoder
        beyond = range(model.get_input_embeddings().num_embeddings, len(self.tokenizer))
        if not all(piece in added and added[piece].special for piece in beyond):
            raise ModelError(f"The tokenizer of {self.name} has pieces that its weights lack.")
        return Pieces(self.tokenizer.backend_tokenizer.to_str(), unknown)

    def max_length(self, model: Any) -> int:
        """The pieces that `model` is to read at once."""
        positions = getattr(self.config, "max_position_embeddings", 0) - first_position(model)
        return min(self.tokenizer.model_max_length, _LONGEST, *[positions] * (positions > 0))

    @property
    def identity(self) -> str:
        """Changes when the model does, even under the same name."""
        digest = xxhash.xxh3_64(self.tokenizer.backend_tokenizer.to_str().encode())
        digest.update(str(self.tokenizer.model_max_length).encode())
        for path in (self.folder / CONFIG, *self._weights):
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
        return digest.hexdigest()


def make_config(described: Mapping[str, Any], name: str) -> Any:
    if described.get("model_type") not in transformers.CONFIG_MAPPING:
        raise ModelError(
            f"{name} is of a type that transformers {transformers.__version__} lacks "
            f"({described.get('model_type')}). Code that comes with a model is never run."
        )
    if described["model_type"] in _FETCH_KERNELS:
        raise ModelError(f"{name} would fetch compiled code from Hugging Face, which is never run.")
    if described.get("quantization_config"):
        raise ModelError(f"{name} is quantised. Give the model that it was made from.")
    # An implementation may name a repository of kernels.
    with _reading(name):
        plain = {key: value for key, value in described.items() if "_implementation" not in key}
        return transformers.AutoConfig.for_model(**plain)


def make_model(
    task: str, config: Any, weights: Mapping[str, torch.Tensor], name: str, new_head: bool = False
) -> Any:
    """`task` is a table of transformers' classes. Only a `new_head` may lack weights."""
    classes = getattr(transformers, task)
    if type(config) not in classes:
        raise ModelError(f"{name} is a {config.model_type} model, which cannot do this task.")
    if new_head:
        weights = {key: each for key, each in weights.items() if not key.startswith("classifier.")}
    with _reading(name):
        model, found = classes[type(config)].from_pretrained(
            None,
            config=config,
            state_dict=dict(weights),
            dtype=torch.float32,
            use_kernels=False,  # Or it would fetch compiled code from the Hub.
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
    missing = sorted([*found["missing_keys"], *(key for key, *_ in found["mismatched_keys"])])
    if new_head:
        body = f"{model.base_model_prefix}."
        missing = [key for key in missing if key.startswith(body) and ".pooler." not in key]
    if missing:
        raise ModelError(f"The weights of {name} do not fit its {CONFIG}: it lacks {missing[0]}.")
    return model.eval()


def _download(name: str) -> Path:
    try:
        with _quiet():
            if try_to_load_from_cache(name, CONFIG) is None:
                log.info("Fetching %s from Hugging Face.", name)
            wanted = [CONFIG, *_WEIGHTS, *_TOKENIZER]
            return Path(snapshot_download(name, allow_patterns=wanted, tqdm_class=_NoBar))
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"There is no folder {name}, and Hugging Face gave no model of that name. Check the "
            f"spelling, the connection and, for a private model, HF_TOKEN. ({reason})"
        ) from None


class _NoBar(tqdm):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings | {"disable": True})


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with _quiet():
            yield
    except Exception as error:  # The libraries' errors share no class, and some have none.
        reason = " ".join(str(error).split())[:300]
        raise ModelError(f"Cannot read the model {name}: {reason}") from error


@contextmanager
def _quiet() -> Iterator[None]:
    """Both libraries report to standard error on their own."""
    loggers = [logging.getLogger(name) for name in ("transformers", "huggingface_hub")]
    levels = [logger.level for logger in loggers]
    hook = transformers.logging.set_tqdm_hook(lambda _, given, named: _NoBar(*given, **named))
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(hook)
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)

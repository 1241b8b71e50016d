"""Tiny models, made and saved by transformers, so that nothing is downloaded."""

import string
from functools import cache

import pytest
import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

POSITIONS = 34
WORDS = "Ada Lane left York good bad the film was very".split()
TASKS = {
    "classifier": ("AutoModelForSequenceClassification", ["neg", "mixed", "pos"]),
    "tagger": ("AutoModelForTokenClassification", ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]),
    "encoder": ("AutoModelForMaskedLM", []),
    "generator": ("AutoModelForCausalLM", []),
}


def numbered(pieces):
    return {piece: number for number, piece in enumerate(pieces)}


def make_tokenizer(family):
    if family in ("roberta", "gpt2", "llama"):
        marks = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "<|endoftext|>"]
        vocabulary = numbered([*marks, *sorted(ByteLevel.alphabet()), "Ġt", "he", "Ġthe"])
        kind = transformers.RobertaTokenizer if family == "roberta" else transformers.GPT2Tokenizer
        starts = {"bos_token": "<s>", "add_bos_token": True} if family == "llama" else {}
        return kind(vocab=vocabulary, merges=[("Ġ", "t"), ("h", "e"), ("Ġt", "he")], **starts)
    letters = [*string.ascii_letters, *".,[]北京"]
    marks = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    vocabulary = numbered([*marks, *letters, *(f"##{each}" for each in letters), *WORDS])
    return transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a model with random weights, large enough that every input matters."""

    @cache
    def make(family, task, spread=0.5):
        tokenizer, (automatic, labels) = make_tokenizer(family), TASKS[task]
        width = {"distilbert": "hidden_dim", "gpt2": "n_inner"}.get(family, "intermediate_size")
        config = transformers.AutoConfig.for_model(
            family,
            vocab_size=len(tokenizer),
            hidden_size=16,
            num_hidden_layers=2,
            num_attention_heads=2,
            max_position_embeddings=POSITIONS,
            initializer_range=spread,
            pad_token_id=tokenizer.pad_token_id,
            bos_token_id=tokenizer.bos_token_id,
            eos_token_id=tokenizer.eos_token_id,
            **{width: 32} | ({"id2label": dict(enumerate(labels))} if labels else {}),
        )
        with torch.random.fork_rng():
            torch.manual_seed(0)
            model = getattr(transformers, automatic).from_config(config)
        folder = tmp_path_factory.mktemp(f"{family}-{task}")
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def reference():
    """A folder's model and tokenizer, as transformers itself loads them."""

    def load(folder, task):
        model = getattr(transformers, TASKS[task][0]).from_pretrained(folder)
        return model.requires_grad_(False), transformers.AutoTokenizer.from_pretrained(folder)

    return load

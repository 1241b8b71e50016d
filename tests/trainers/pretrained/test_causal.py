import json
import math

import numpy as np
import pytest
import torch

import trainers
from pipeline import InputError, from_records

PROMPTS = ["on the", "a", "at the", "北京"]


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_greedy_text_is_that_of_transformers(tiny, reference, family):
    folder = tiny(family, "generator")
    theirs, tokenizer = reference(folder, "generator")
    expected = []
    for prompt in PROMPTS:
        given = tokenizer(prompt, return_tensors="pt")
        ids = theirs.generate(**given, max_new_tokens=8, min_new_tokens=1, do_sample=False)
        expected.append(tokenizer.decode(ids[0], skip_special_tokens=True))
    model = trainers.load(folder)
    assert model.generate_batch(PROMPTS, temperature=0, max_tokens=8) == expected
    chances = theirs(**given).logits[0, -1].softmax(0).topk(3).values.tolist()
    assert [chance for _, chance in model.next_words(prompt, 3)] == pytest.approx(chances, abs=1e-4)


def test_text_goes_on_past_the_context(tiny, reference):
    folder = tiny("gpt2", "generator")
    theirs, tokenizer = reference(folder, "generator")
    ids, start = tokenizer("a").input_ids, 0
    for _ in range(60):
        if len(ids) - start > theirs.config.n_positions:
            start = len(ids) - theirs.config.n_positions // 2
        ids.append(int(theirs(torch.tensor([ids[start:]])).logits[0, -1].argmax()))
    model = trainers.load(folder)
    assert model.generate("a", temperature=0, max_tokens=60) == tokenizer.decode(ids)
    assert model.generate("long " * 100, max_tokens=2).startswith("long " * 100)
    assert model.generate(seed=1, max_tokens=9) == model.generate(seed=1, max_tokens=9) != ""


@pytest.mark.parametrize("size", [1, 33, 34, 35, 51, 52, 90])
def test_perplexity_counts_every_piece_once(tiny, reference, size):
    folder, text = tiny("gpt2", "generator"), ("abcdefg" * 20)[:size]
    theirs, tokenizer = reference(folder, "generator")
    ids, context = [tokenizer.bos_token_id, *tokenizer(text).input_ids], theirs.config.n_positions
    loss = start = 0
    for at in range(1, len(ids)):
        start += context // 2 * (at - start > context)
        loss -= theirs(torch.tensor([ids[start:at]])).logits[0, -1].log_softmax(0)[ids[at]].item()
    found = trainers.load(folder).perplexities(["xy", text, ""])
    assert found[1] == pytest.approx(math.exp(loss / size), rel=1e-3)
    assert np.isfinite(found).all()


def test_commands_and_the_filter(cli, tiny, save):
    folder, texts = tiny("gpt2", "generator"), ["abc", "defgh"]
    model, file = trainers.load(folder), save("test.txt", "\n".join(texts))
    each = [
        json.loads(line)["perplexity"] for line in cli("score", folder, file).stdout.splitlines()
    ]
    scores = json.loads(cli("evaluate", folder, file, "--json").stdout)
    assert (scores["records"], scores["tokens"]) == (2, 8)
    assert scores["perplexity"] == pytest.approx((each[0] ** 3 * each[1] ** 5) ** (1 / 8))
    with pytest.raises(InputError, match="not one string"):
        model.perplexities("abc")
    kept = from_records(texts) | model.filter(sum(each) / 2)
    assert [record["text"] for record in kept] == [texts[np.argmin(each)]]
    written = cli("generate", folder, "--prompt", "a", "--seed", 0, "--max-tokens", 5, "--json")
    assert json.loads(written.stdout) == [model.generate("a", seed=0, max_tokens=5)]
    assert "not a 'generator'" in cli("generate", tiny("bert", "tagger"), ok=False).stderr

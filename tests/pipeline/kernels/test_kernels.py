import random

import mmh3
import numba
import numpy as np
import pyarrow as pa

from pipeline.kernels.fingerprints import fingerprint
from pipeline.kernels.jit import kernel
from pipeline.kernels.spans import spans_of
from pipeline.kernels.words import WordTable


def random_words(count, seed):
    draw = random.Random(seed)
    return ["".join(draw.choices("ab\0好", k=draw.randint(0, 20))) for _ in range(count)]


def test_fingerprints_are_murmur3():
    words = random_words(500, 0)
    expected = [list(mmh3.hash64(word, 7, signed=False)) for word in words[3:]]
    assert fingerprint(pa.array(words)[3:], 7).tolist() == expected


def test_the_word_table_numbers_words_as_a_dictionary_does():
    table, reference = WordTable(2), {}
    for seed in range(3):
        words = random_words(3000, seed)
        expected = [reference.setdefault(word, len(reference)) for word in words]
        assert table.add(spans_of(pa.array(words))).tolist() == expected
    assert table.words().to_pylist() == list(reference)
    words = random_words(3000, 9)
    found = table.find(spans_of(pa.array(words)))
    assert np.array_equal(found, [reference.get(word, -1) for word in words])


def doubled(number):
    return 2 * number


def test_an_unreadable_compile_cache_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert kernel(doubled)(2) == 4
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:-20])
    assert kernel(doubled)(3) == 6
    assert (again := kernel(doubled))(4) == 8
    assert again.stats.cache_hits

"""jieba's dictionary and HMM tables, with a user's words, as arrays that kernels can read."""

import math
import re
import runpy
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.kernels.spans import from_buffers, gather, spans_of
from pipeline.kernels.tables import CODE_POINTS, Tables, cached_tables
from pipeline.kernels.words import WordArrays, WordTable
from pipeline.stages.segment import units
from pipeline.stages.segment.trie import build_trie
from pipeline.stages.segment.units import split_plainly

#: The weight of a word with frequency 0: never chosen, and split if the HMM proposes it.
BANNED = -1e300
_IMPOSSIBLE = -3.14e100
_STATES = "BEMS"
# After a Latin word only a common tag counts as one, so that "new york" stays an entry.
_TAG = r"(?<![a-zA-Z \t])[ \t]+[a-z]+|[ \t]+(?:n[rstz]?|vn?|eng)"
_ENTRY = re.compile(rf"(.+?)(?:[ \t]+([0-9]+))?({_TAG})?", re.DOTALL)


class Entry(NamedTuple):
    word: str
    #: None asks for one that is just high enough to keep the word whole.
    frequency: int | None
    tag: str | None


class Lexicon(NamedTuple):
    mixed: bool
    kinds: np.ndarray
    #: The code of each character; a unit of several characters has its id in `long_units` plus 1.
    codes: np.ndarray
    long_units: WordArrays
    nodes: np.ndarray
    unknown_weight: float
    has_bans: bool
    #: Log probabilities by state (begin, end, middle, single), as the HMM's rows and columns.
    starts: np.ndarray
    transitions: np.ndarray
    emissions: np.ndarray


def parse_entry(line: str) -> Entry:
    """A line of a dictionary file: `word [frequency] [tag]`."""
    word, frequency, tag = _ENTRY.fullmatch(line).groups()  # type: ignore[union-attr]
    return Entry(word, None if frequency is None else int(frequency), tag and tag.strip())


@lru_cache(maxsize=4)
def load_lexicon(mixed: bool, entries: tuple[Entry, ...] = ()) -> Lexicon:
    sources = [jieba_file("dict.txt"), *sorted(Path(__file__).parent.glob("*.py"))]
    hmm = cached_tables("hmm", sources, _hmm_tables)
    if entries:
        tables = _dictionary_tables(mixed, entries)
    else:
        name = "mixed" if mixed else "jieba"
        tables = cached_tables(name, sources, lambda: _dictionary_tables(mixed, ()))
    long_units = WordTable.of(from_buffers(tables["unit_bytes"], tables["unit_offsets"]))
    return Lexicon(
        mixed,
        units.character_kinds(mixed),
        tables["codes"],
        long_units.arrays,
        tables["nodes"],
        float(tables["unknown_weight"]),
        any(entry.frequency == 0 for entry in entries),
        **hmm,
    )


def jieba_file(name: str) -> Path:
    """A file of the installed jieba, found without importing it."""
    return Path(str(find_spec("jieba").origin)).parent / name  # type: ignore[union-attr]


def _hmm_tables() -> Tables:
    start, transition, emission = (
        runpy.run_path(str(jieba_file(f"finalseg/prob_{name}.py")))["P"]
        for name in ("start", "trans", "emit")
    )
    han = [chr(point) for point in range(units.FIRST_HAN, units.LAST_HAN + 1)]
    return {
        "starts": np.array([start[state] for state in _STATES]),
        "transitions": np.array(
            [[transition[old].get(new, _IMPOSSIBLE) for new in _STATES] for old in _STATES]
        ),
        "emissions": np.array(
            [[emission[state].get(char, _IMPOSSIBLE) for state in _STATES] for char in han]
        ),
    }


def _dictionary_tables(mixed: bool, entries: Sequence[Entry]) -> Tables:
    fields = jieba_file("dict.txt").read_text("utf-8").split()
    known = list(zip(fields[0::3], map(int, fields[1::3]), strict=True))
    added = list(_with_frequencies(entries))
    log_total = math.log(sum(frequency for _, frequency in known + added))
    if mixed:  # So that T恤 is still a word in lower-cased text.
        known = [(w.lower(), frequency) for w, frequency in known if w != w.lower()] + known
    words, frequencies = zip(*known, *added, strict=True)
    weights = np.array([math.log(f) - log_total if f else BANNED for f in frequencies])

    pieces, offsets = split_plainly(pa.array(words), units.UNITS if mixed else units.CHARACTERS)
    table = WordTable()
    ids = table.add(pieces)
    long = pc.greater(pc.utf8_length(table.words()), 1).to_numpy(zero_copy_only=False)
    # Common units get near codes, which packs the trie and keeps its hot part in the cache.
    order = np.lexsort((-np.bincount(ids), ~long))
    ranked, long_count = table.words().take(order), long.sum()
    codes = np.zeros(CODE_POINTS, np.int32)
    codes[[ord(char) for char in ranked[long_count:].to_pylist()]] = np.arange(
        long_count + 1, len(ranked) + 1
    )
    if not mixed:  # jieba never looks for a word across other characters.
        codes[units.character_kinds(mixed) < units.HAN] = 0
    long_units = gather(spans_of(ranked[:long_count]))
    return {
        "codes": codes,
        "unit_bytes": spans_of(long_units).data,
        "unit_offsets": np.frombuffer(long_units.buffers()[1], np.int32),
        "nodes": build_trie(np.argsort(order)[ids] + 1, offsets, weights),
        "unknown_weight": np.array(-log_total),
    }


def _with_frequencies(entries: Sequence[Entry]) -> Iterator[tuple[str, int]]:
    """Missing frequencies are filled in as jieba would."""
    given = [entry.frequency for entry in entries if entry.frequency is not None]
    frequencies = given if len(given) == len(entries) else private_jieba(entries)[1]
    return zip((entry.word for entry in entries), frequencies, strict=True)


def private_jieba(entries: Sequence[Entry]) -> tuple[Any, list[int]]:
    """A jieba tokenizer that shares no state or cache, and the frequency it gave each entry."""
    with warnings.catch_warnings(action="ignore"):  # It uses retired parts of setuptools.
        import jieba

    tokenizer, frequencies = jieba.Tokenizer(), []
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(jieba_file("dict.txt").open("rb"))
    tokenizer.initialized = True
    for word, frequency, tag in entries:
        if frequency == 0:  # jieba would ban it in every tokenizer of the process.
            tokenizer.FREQ[word] = 0
        else:
            tokenizer.add_word(word, frequency, tag)
        frequencies.append(tokenizer.FREQ[word])
    return tokenizer, frequencies

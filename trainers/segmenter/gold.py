"""Whether a corpus holds gold words."""

import regex

from pipeline import Corpus, SettingError

_SPACED_HAN = regex.compile(r"\p{Han} \p{Han}")


def checked_gold(corpus: Corpus) -> Corpus:
    """A file of gold words that was built as plain text has lost them."""
    is_lost = "tokens" not in corpus.columns
    if not is_lost:
        sample = next(corpus.batches(["text", "tokens"]))[:200].to_pylist()
        spaced = [row for row in sample if _SPACED_HAN.search(row["text"])]
        is_recut = any(row["tokens"] != row["text"].split() for row in spaced)
        is_tagged = sum(row["tokens"].count("/") > 2 for row in sample) > len(sample) / 2
        is_lost = is_tagged or (is_recut and 2 * len(spaced) > len(sample))
        if "tags" in corpus.columns:  # Characters tagged for entities show no word's edges.
            rows = next(corpus.batches(["tokens", "tags"]))[:200].to_pylist()
            is_by_character = all(len(token) == 1 for row in rows for token in row["tokens"])
            is_lost |= is_by_character and any("O" in row["tags"] for row in rows)
    if is_lost:
        raise SettingError(
            f"The tokens of {corpus.path} are not gold words. "
            "Build it with --format words, or with --format tagged for word/tag."
        )
    return corpus

"""Whether a corpus's tags can be learnt."""

from collections.abc import Sequence

from pipeline import Corpus, InputError, SettingError, TagScheme
from trainers.tagger.tagset import TagSet

MAX_TAGS, MAX_TOKENS = 1000, 20_000


def checked_tags(corpus: Corpus, least: int = 2) -> TagSet:
    """Records from Python, and stages of a user's own, have met no reader's checks."""
    if not {"tokens", "tags"} <= set(corpus.columns):
        raise SettingError(
            f"{corpus.path} has no tags. Build it with --format conll, conllu, tagged or spans."
        )
    tags = corpus.vocabulary("tags")
    if not least <= len(tags) <= MAX_TAGS:
        raise SettingError(
            f"A tagger needs 2 to {MAX_TAGS:,} tags, and {corpus.path} has {len(tags):,}. "
            "When building it, choose their column with --label."
        )
    tagset = TagSet.of(tags)
    # Files in different schemes can make one corpus.
    schemes = [tagset.scheme, TagScheme("BIO"), TagScheme("BIOES")] if tagset.scheme else []
    for record in corpus:
        if problem := _problem(record["tokens"] or [], record["tags"] or [], schemes):
            place = f"line {record['line']}" if record["line"] else f"record {record['record']}"
            raise InputError(f"The sentence at {place} of {record['source']} {problem}.")
    return tagset


def _problem(tokens: list[str], tags: list[str], schemes: Sequence[TagScheme]) -> str | None:
    if len(tokens) != len(tags):
        return f"has {len(tokens)} tokens but {len(tags)} tags"
    if len(tokens) > MAX_TOKENS:
        return f"has over {MAX_TOKENS:,} tokens. Put a blank line after each sentence"
    if schemes and all(scheme.fault(tags) for scheme in schemes):
        return f"is tagged wrongly: {schemes[0].fault(tags)[1]}"  # type: ignore[index]
    return None

"""Scores translations with sacrebleu."""

from collections import defaultdict
from itertools import zip_longest
from typing import Any

from trainers.translator.spelling import convert

_TOKENIZERS = {"chinese": "zh", "japanese": "char", "spaced": "13a"}


def score(
    sources: list[str], translations: list[str], references: list[str], script: str
) -> dict[str, Any]:
    """`bleu` scores every pair against its own reference. `bleu_all_references` scores each
    distinct source once, against all the references that it has."""
    from sacrebleu import BLEU

    if script == "chinese":  # Traditional or simplified is no matter of translation.
        translations, references = convert(translations), convert(references)
    gathered: dict[tuple[str, str], list[str]] = defaultdict(list)
    for source, translation, reference in zip(sources, translations, references, strict=True):
        gathered[source, translation].append(reference)
    metric = BLEU(tokenize=_TOKENIZERS[script], force=True)
    single = metric.corpus_score(translations, [references])
    signature, several = str(metric.get_signature()), single
    if len(gathered) < len(sources):
        streams = list(zip_longest(*gathered.values()))
        several = metric.corpus_score([translation for _, translation in gathered], streams)
    return {
        "pairs": len(sources),
        "sentences": len(gathered),
        "bleu": min(single.score, 100.0),  # Rounding takes a perfect score past it.
        "bleu_all_references": min(several.score, 100.0),
        "length_ratio": single.ratio,
        "signature": signature,
    }

"""Which script a side is in, and one spelling for tokens that mean the same."""

from collections import Counter
from collections.abc import Sequence

import pyarrow as pa
import regex

from pipeline import ConvertChinese, Vocabulary

_HAN = regex.compile(r"\p{Han}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_LETTER = regex.compile(r"\p{L}")
# Of traditional characters. Each script has a few that pass for the other's: 乾 in simplified text,
# and more often 台 and 里 in traditional text.
_MIXED_SHARES = 0.01, 0.8


def script_of(characters: Vocabulary) -> str:
    """`chinese`, `japanese`, or `spaced` for any other."""
    han, kana, letters = (_count(characters, kind) for kind in (_HAN, _KANA, _LETTER))
    if han + kana <= 0.3 * letters:
        return "spaced"
    return "japanese" if kana > 0.2 * han else "chinese"


def is_mixed(characters: Vocabulary) -> bool:
    """Whether Chinese is partly in traditional characters, and partly in simplified ones."""
    traditional, simplified = (
        sum(
            count
            for word, other, count in zip(
                characters.words, convert(characters.words, way), characters.counts, strict=True
            )
            if word != other
        )
        for way in ("t2s", "s2t")
    )
    least, most = _MIXED_SHARES
    return bool(least < traditional / max(traditional + simplified, 1) <= most)


def convert(texts: Sequence[str], conversion: str = "t2s") -> list[str]:
    return ConvertChinese(conversion).rewrite(pa.array(texts, pa.string())).to_pylist()


def merged(words: Sequence[str], counts: Sequence[int], min_count: int, most: int) -> Vocabulary:
    """The vocabulary of words that may repeat."""
    totals: Counter[str] = Counter()
    for word, count in zip(words, counts, strict=True):
        totals[word] += int(count)
    kept = {word: count for word, count in totals.most_common(most) if count >= min_count}
    return Vocabulary(list(kept), list(kept.values()))


def _count(characters: Vocabulary, kind: regex.Pattern[str]) -> int:
    return int(characters.counts[[bool(kind.match(each)) for each in characters.words]].sum())

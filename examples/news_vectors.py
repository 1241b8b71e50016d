"""Word vectors from a news archive, in any encoding and with markup and reprints in it.

python examples/news_vectors.py samples/news_zh.txt build/news
"""

import sys
from pathlib import Path

import trainers
from pipeline import Dedupe, NearDedupe, Normalize, RemoveHtml, RemoveStopwords, Segment, read


def main(archive: str, out: Path) -> None:
    stream = read(archive) | RemoveHtml() | Normalize() | Dedupe() | NearDedupe()
    stream = stream | Segment() | RemoveStopwords()
    corpus = stream.write(out / "corpus", overwrite=True, progress=True)
    print(f"Kept {len(corpus):,} of {corpus.counts.read:,}; dropped {dict(corpus.counts.dropped)}.")

    vectors = trainers.train_word2vec(corpus, out / "vectors", progress=True)
    for word in vectors.common_words(3):
        print(word, "is near", *(near for near, _ in vectors.similar(word, top=5)))
    vectors.export(out / "vectors.txt")  # For gensim, or anything else that reads word2vec's text.


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))

"""A nightly job: add the day's reviews to an archive, and score those that are new.

corpusmill build samples/reviews_zh.csv --text review --label label --out build/labelled
corpusmill train classifier build/labelled --out build/classifier
python examples/nightly_reviews.py build/classifier samples/reviews_zh.csv build/archive

Give each day's file its own name. A night that failed can simply be run again.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import trainers
from pipeline import Dedupe, Mask, Normalize, read


def main(classifier: str, reviews: Path, out: Path) -> None:
    # Dedupe remembers all earlier nights, and what Mask hides is stored nowhere.
    stream = read(reviews, text="review") | Normalize() | Mask() | Dedupe()
    archive = stream.write(out / "corpus", append=True)
    new = [record for record in archive if Path(record["source"]).name == reviews.name]

    labels = trainers.load(classifier).predict([record["text"] for record in new])
    with (out / f"{reviews.stem}.jsonl").open("w", encoding="utf-8") as scores:
        for record, label in zip(new, labels, strict=True):
            print(json.dumps(record | {"label": label}, ensure_ascii=False), file=scores)
    print(f"{len(new):,} new reviews, {len(archive):,} in all: {dict(Counter(labels))}")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))

"""Each stage by itself, on one core."""

import random
import warnings
from pathlib import Path

import pyarrow as pa

import pipeline
from benchmarks.inputs import texts
from benchmarks.timing import print_table
from pipeline import Segment, Stage, from_records, score_segmenter

SIZE = 20_000_000


def run(data: Path, work: Path, full: bool) -> None:
    warnings.simplefilter("ignore", pipeline.CorpusWarning)
    chinese, english = (_rates(_records(data, language)) for language in ("Chinese", "English"))
    rows = [[name, f"{chinese[name]:,.1f}", f"{english[name]:,.1f}"] for name in chinese]
    print_table(["Stage", "Chinese, MB/s", "English, MB/s"], rows)
    rows = []
    for method in ("mixed", "jieba", "frequency", "forward", "backward", "bidirectional"):
        scores = score_segmenter(Segment(method), data / "segmentation/pku_test_gold.txt")
        rows.append([method, *(f"{100 * scores[k]:.1f}" for k in ("precision", "recall", "f1"))])
    print_table(["Segmenter on PKU", "Precision", "Recall", "F1"], rows)


def _records(data: Path, language: str) -> list[str]:
    """Records of five lines."""
    lines, records, size = texts(data, language), [], 0
    for start in range(0, len(lines), 5):
        records.append("\n".join(lines[start : start + 5]))
        if (size := size + len(records[-1].encode())) > SIZE:
            break
    return records


def _rates(records: list[str]) -> dict[str, float]:
    draw, test = random.Random(0), from_records(records[::50])
    marked = ["<p class='text'>" + text.replace("\n", "&nbsp;</p><p>") + "</p>" for text in records]
    personal = [f"{text} 138{draw.randrange(10**8):08} a@example.org" for text in records]
    plain = "Normalize Dedupe NearDedupe RemoveRepeated SplitSentences ConvertChinese Mask "
    plain += "FilterLength FilterScript FilterSymbols"
    rates = {name: _rate(records, getattr(pipeline, name)()) for name in plain.split()}
    rates["Mask, with matches in every record"] = _rate(personal, pipeline.Mask())
    rates["RemoveHtml, with tags on every line"] = _rate(marked, pipeline.RemoveHtml())
    rates["Decontaminate"] = _rate(records, pipeline.Decontaminate(test))
    rates["FilterRegex"] = _rate(records, pipeline.FilterRegex(r"点击查看|click here"))
    rates["Replace"] = _rate(records, pipeline.Replace(r"https?://\S+"))
    for name in ("RemoveStopwords", "FilterRepetition", "FilterWeb"):
        rates[name] = _rate(records, Segment(), getattr(pipeline, name)())
    for method in pipeline.SEGMENTERS:
        some = records[:100] if method == "posseg" else records
        rates[f'Segment("{method}")'] = _rate(some, Segment(method))
    return rates


def _rate(records: list[str], *stages: Stage) -> float:
    """MB/s of the last stage, by the engine's own clock: the better of two runs."""
    stream, seconds = from_records(column := pa.array(records)), []
    for stage in stages:
        stream |= stage
    for _ in range(2):
        sum(map(len, stream.batches(workers=1)))
        seconds.append(stream.counts.stages[-1].seconds)
    return column.buffers()[2].size / min(seconds) / 1e6

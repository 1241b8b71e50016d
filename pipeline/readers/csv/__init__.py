"""CSV and TSV."""

import codecs
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.kernels.spans import gather, make_spans
from pipeline.readers.csv.layout import Layout, recognise
from pipeline.readers.csv.rows import ESCAPED, UNCLOSED, Cells, cut_rows
from pipeline.readers.fields import Fields, assemble, choose_fields
from pipeline.readers.framing import LF, Frame, Text
from pipeline.readers.options import ReadOptions
from pipeline.readers.source import Piece, Problem, Report, make_batch


def read_csv(text: Text, options: ReadOptions, report: Report) -> Iterator[Piece]:
    if not (layout := recognise(text, options, "\t" if report["format"] == "tsv" else ",")):
        return
    fields = choose_fields(layout.samples, options, text.name)
    delimiter = layout.dialect.delimiter
    report |= {"delimiter": None if delimiter == LF else chr(delimiter)} | fields.report()
    report["header_line"] = layout.header and layout.header.line
    if layout.titles:
        report["title_lines"] = len(layout.titles)
    columns = {name: number for number, name in enumerate(layout.samples)}
    layout = layout._replace(samples={}, titles=[])
    for frame in text.frames(partial(cut_rows, layout.dialect)):
        yield Piece(partial(_parse, frame, layout, fields, columns), frame.used)


def _parse(frame: Frame, layout: Layout, fields: Fields, columns: dict[str, int]) -> pa.RecordBatch:
    skipped = int(np.searchsorted(frame.lines, layout.header.line, "right")) if layout.header else 0
    used = {name: columns[name] for name in (*fields.text, *fields.extra.values())}
    cells = frame.extra
    firsts, finals = cells.rows[skipped:-1], cells.rows[skipped + 1 :] - 1
    # A row that lacks the cell is a problem, so any cell can stand in.
    values = {name: _values(frame, np.minimum(firsts + n, finals)) for name, n in used.items()}
    problems = {row - skipped: p for row, p in _problems(frame, layout).items() if row >= skipped}
    return make_batch(frame.lines[skipped:], assemble(values, fields), problems)


def _values(frame: Frame, chosen: np.ndarray) -> pa.Array:
    cells = frame.extra
    values = gather(
        make_spans(frame.records.data, cells.starts[chosen], cells.ends[chosen]), pa.binary()
    )
    escaped = cells.kinds[chosen] == ESCAPED
    if not escaped.any():
        return values
    return pc.replace_with_mask(
        values, escaped, pc.replace_substring(values.filter(escaped), '""', '"')
    )


def _problems(frame: Frame, layout: Layout) -> dict[int, Problem]:
    cells: Cells = frame.extra
    width, header = layout.dialect.width, layout.header
    named = max(n for n, c in enumerate(["-", *header.cells]) if c.strip()) if header else width
    counts = np.diff(cells.rows)
    problems = {}
    for row in np.flatnonzero((counts < named) | (counts > width)).tolist():
        beyond = slice(cells.rows[row] + width, cells.rows[row + 1])
        if counts[row] < named or (cells.ends[beyond] > cells.starts[beyond]).any():
            detail = f"it has {counts[row]} cells, not {width}"
            problems[row] = Problem("wrong_cell_count", detail, frame.raw(row))
    for row in np.searchsorted(cells.rows, np.flatnonzero(cells.kinds == UNCLOSED), "right") - 1:
        problems[int(row)] = Problem("unclosed_quote", "a quote never closes", frame.raw(row))
    if header and width > 1:  # As where files were joined end to end.
        _, starts, ends = frame.records
        marked = codecs.BOM_UTF8 + header.raw
        alike = np.isin(ends - starts, [len(header.raw), len(marked)])
        alike &= frame.records.data[ends - 1] == header.raw[-1]
        for row in np.flatnonzero(alike).tolist():
            if frame.raw(row) in (header.raw, marked):
                problems[row] = Problem("repeated_header", None, header.raw)
    return problems

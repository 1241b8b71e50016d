"""A stream of bytes as blocks of UTF-8.

Bytes that the encoding does not allow stay invalid, so that the record around them can be logged.
"""

import codecs
import re
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from pipeline import limits
from pipeline.errors import InputError
from pipeline.readers.source import Report

_CANDIDATES = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5hkscs", "cp1252"),
)
_LEGACY = _CANDIDATES[-3:]
_UTF8_CHINESE = r"(?:[\xe4-\xe9][\x80-\xbf]{2}){6}"
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "ascii": "utf-8", "utf-8-sig": "utf-8"}
_SAMPLE_BYTES = 1 << 16
_FROM_NON_ASCII = re.compile(rb"[\x80-\xff][^\n]{0,4000}[\x80-\xff]{0,4000}[\0-\x7f]?")
_KEEP_INVALID = "corpusmill.keep_invalid"


def _escape(error: UnicodeError) -> tuple[str, int]:
    """As `surrogateescape`, which itself refuses the bytes below 128 that UTF-16 can break on."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_KEEP_INVALID, _escape)


def utf8_blocks(
    read: Callable[[int], bytes], name: str, encoding: str | None, report: Report
) -> Iterator[tuple[bytes, bool]]:
    """Each block, and whether it is the last. Blocks need not end at a character's edge."""
    decoder, guessed, first, last = None, encoding is None, True, False
    report["encoding"] = "utf-8"
    while not last:
        size = max(limits.CHUNK_BYTES, _SAMPLE_BYTES if encoding is None else 0)
        block = read(size)
        last = len(block) < size
        if encoding is None and not (block.isascii() and _is_utf8(block[:_SAMPLE_BYTES])):
            # ASCII tells nothing, so the first other byte decides, wherever it comes.
            if not last and block[:-_SAMPLE_BYTES].isascii():
                block += (more := read(size))
                last = len(more) < size
            encoding = detect_encoding(block, name)
        if guessed and encoding in _LEGACY and _holds_utf8(block):
            raise InputError(
                f"{name} is partly {encoding} and partly UTF-8, as if files were joined. Read them "
                "apart, or pass --encoding utf-8 to have the other lines logged."
            )
        if encoding and not decoder:
            report["encoding"] = encoding = _SUPERSETS.get(encoding, encoding)
            decoder = codecs.getincrementaldecoder(encoding)(_KEEP_INVALID)
        if decoder and encoding != "utf-8":
            try:
                block = decoder.decode(block, last).encode("utf-8", "surrogatepass")
            except UnicodeError as error:
                raise InputError(f"{name} is not {encoding}: {error}") from None
        yield block.removeprefix(codecs.BOM_UTF8) if first else block, last
        first = False


def detect_encoding(data: bytes, name: str) -> str:
    if b"\0" in data[:_SAMPLE_BYTES] or data.startswith((codecs.BOM_LE, codecs.BOM_BE)):
        lines = [data[:_SAMPLE_BYTES]]
    else:
        lines, size = [], 0
        for line in _FROM_NON_ASCII.finditer(data):
            lines.append(line[0])
            if (size := size + len(line[0])) > _SAMPLE_BYTES:
                break
    sample = b"".join(lines)
    if data.startswith(codecs.BOM_UTF8) or _is_utf8(sample):
        return "utf-8"  # What chardet would say, without the time that it takes to load.
    encoding, confidence = _guess(sample)
    if encoding is None:
        raise InputError(f"{name} is not text. If it is, name its encoding with --encoding.")
    if encoding != "cp1252":
        return encoding
    # One corrupt byte rules out every candidate but cp1252, which allows nearly anything. So the
    # undamaged lines get their say, and cp1252 must look like Latin text.
    step = -(-len(lines) // 64)
    votes = [_guess(b"".join(lines[i : i + step])) for i in range(0, len(lines), step)]
    best, best_confidence = max(votes, key=lambda vote: vote[1] * (vote[0] != "cp1252"))
    if best and best != "cp1252" and best_confidence >= 0.2:
        return best
    if re.search(rb"[\x80-\xff]{4}", sample):
        raise _ask(name, "is in an encoding that cannot be told")
    only_damage = not confidence or not re.search(rb"[\x80-\xfd]", sample)
    return "utf-8" if only_damage else encoding


def _guess(sample: bytes) -> tuple[str | None, float]:
    import chardet

    answer = chardet.detect(sample, include_encodings=_CANDIDATES, compat_names=False)
    return answer["encoding"], answer["confidence"]


def _is_utf8(sample: bytes) -> bool:
    """English in UTF-16 is valid UTF-8 too, but every other byte is zero."""
    try:
        codecs.utf_8_decode(sample, "strict", len(sample) < _SAMPLE_BYTES)
    except UnicodeDecodeError:
        return False
    return sample.count(0) * 4 <= len(sample)


def _holds_utf8(block: bytes) -> bool:
    is_all = len(block) > _SAMPLE_BYTES and not block.isascii() and _is_utf8(block)
    return is_all or pc.match_substring_regex(pa.array([block]), _UTF8_CHINESE)[0].as_py()


def _ask(name: str, why: str) -> InputError:
    return InputError(f"{name} {why}. Name the encoding, as in --encoding gb18030.")

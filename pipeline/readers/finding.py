"""From paths, folders and globs to the files that they name."""

import glob
import os
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from pipeline.errors import CorpusWarning, InputError, SettingError
from pipeline.readers import formats
from pipeline.readers.decoding import detect_encoding
from pipeline.readers.files import STANDARD_INPUT, File, Member
from pipeline.readers.options import ReadOptions
from pipeline.store.manifest import WORK

PathLike = str | os.PathLike[str]
_UTF8_NAMES = 0x800


def find_files(inputs: Iterable[PathLike], options: ReadOptions) -> list[File]:
    """In the order given; within a folder or a glob, by name. A file named twice is read once."""
    if options.format not in (None, *formats.FORMATS):
        raise SettingError(
            f"No format '{options.format}'. Choose from {', '.join(formats.FORMATS)}."
        )
    files: list[File] = []
    seen: set[Path] = set()
    skipped: list[str] = []
    for given in (os.fspath(item) for item in inputs):
        candidates = False
        for path in _expand(given):
            is_new = path.resolve() not in seen
            seen.add(path.resolve())
            for file in _files_in(path, options):
                suffix = formats.suffix_of(file.name)
                is_text = suffix not in formats.MEDIA and suffix not in formats.UNSUPPORTED
                if is_text or (options.format and path == Path(given) and type(file) is File):
                    candidates = True
                    files += [file] * is_new
                elif file.name == _name(Path(given)):
                    advice = formats.UNSUPPORTED.get(suffix, "If it is text, pass --format txt.")
                    raise InputError(f"{file.name} is in no format that corpusmill reads. {advice}")
                else:
                    skipped.append(file.name)
        if not candidates:
            raise InputError(f"{given} holds no file of text, or matches none.")
    if not files:
        raise InputError("No input was given.")
    if skipped:
        message = (
            f"Skipped {len(skipped):,} files that are not plain text: {', '.join(skipped[:5])}"
        )
        warnings.warn(message + ", ..." * (len(skipped) > 5), CorpusWarning, stacklevel=3)
    return files


def _expand(given: str) -> Iterator[Path]:
    if given == STANDARD_INPUT:
        yield Path(given)
        return
    matches = [Path(given).expanduser()]
    if not given or not matches[0].exists():
        if not re.search(r"[*?\[]", given):
            raise InputError(f"{given or repr(given)} does not exist.")
        matches = sorted(map(Path, glob.glob(str(matches[0]), recursive=True)))  # noqa: PTH207
        matches = [path for path in matches if not any(map(_is_corpus, path.parents))]
    elif _is_corpus(matches[0]):
        raise InputError(f"{given} is a corpus, not raw text. Export it, or open it with Corpus.")
    for path in matches:
        yield from _walk(path, frozenset())


def _walk(path: Path, above: frozenset[Path]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif not _is_corpus(path) and path.resolve() not in above:  # A link may lead back up.
        for child in sorted(path.iterdir()):
            if not _is_hidden(child.name):
                yield from _walk(child, above | {path.resolve()} if child.is_dir() else above)


def _is_corpus(folder: Path) -> bool:
    return (folder / WORK).is_dir()


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "_SUCCESS")


def _name(path: PurePath) -> str:
    return os.fsencode(path.as_posix()).decode("utf-8", "backslashreplace")


def _files_in(path: Path, options: ReadOptions) -> list[File]:
    try:
        if path.suffix.lower() != ".zip":
            return [File(path, _name(path), options)]
        archive = _open_archive(path)
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None
    return [
        Member(archive, info, f"{_name(path)}/{info.filename}", options)
        for info in sorted(archive.infolist(), key=lambda info: PurePath(info.filename))
        if not info.is_dir() and not any(map(_is_hidden, PurePath(info.filename).parts))
    ]


def _open_archive(path: Path) -> zipfile.ZipFile:
    """Windows writes names in its own code page, and names may be labels."""
    archive = zipfile.ZipFile(path)
    legacy = [info.filename for info in archive.infolist() if not info.flag_bits & _UTF8_NAMES]
    names = "\n".join(legacy).encode("cp437")
    if names.isascii():
        return archive
    try:
        return zipfile.ZipFile(path, metadata_encoding=detect_encoding(names, str(path)))
    except (InputError, UnicodeError):
        return archive

"""From paths, folders and globs to the files that they name."""

import glob
import os
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from pipeline.errors import CorpusWarning, InputError, SettingError
from pipeline.readers import formats
from pipeline.readers.decoding import detect_encoding
from pipeline.readers.files import STANDARD_INPUT, Archive, File, Member
from pipeline.readers.options import ReadOptions
from pipeline.store.files import is_ours
from pipeline.store.manifest import WORK
from pipeline.urls import Location, PathLike, Url, locate

_UTF8_NAMES = 0x800
_BESIDE_DATA = "__MACOSX _SUCCESS dataset_info.json dataset_dict.json".split()


def find_files(inputs: Iterable[PathLike], options: ReadOptions) -> list[File]:
    """In the order given; within a folder or a glob, by name. A file named twice is read once."""
    if options.format not in (None, *formats.FORMATS):
        raise SettingError(
            f"No format '{options.format}'. Choose from {', '.join(formats.FORMATS)}."
        )
    files: list[File] = []
    seen: set[Location] = set()
    skipped: list[str] = []
    for item in inputs:
        given, candidates = locate(item), False
        for path in _expand_url(given) if isinstance(given, Url) else _expand(str(item), given):
            place = Path(os.path.realpath(path)) if isinstance(path, Path) else path
            is_new = place not in seen
            seen.add(place)
            for file in _files_in(path, options):
                suffix = formats.suffix_of(file.name)
                is_text = suffix not in formats.MEDIA and suffix not in formats.UNSUPPORTED
                if is_text or (options.format and path == given and type(file) is File):
                    candidates = True
                    files += [file] * is_new
                elif file.name == _name(given):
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


def _expand(given: str, place: Path) -> Iterator[Path]:
    if given == STANDARD_INPUT:
        yield place
        return
    matches = [place]
    if not given or not matches[0].exists():
        if not re.search(r"[*?\[]", given):
            raise InputError(f"{given or repr(given)} does not exist.")
        matches = sorted(map(Path, glob.glob(str(matches[0]), recursive=True)))  # noqa: PTH207
        matches = [path for path in matches if not _is_bookkeeping(path)]
    elif _is_corpus(place) and not any(_walk(place, frozenset())):
        raise InputError(f"{given} is a corpus, not raw text. Export it, or open it with Corpus.")
    for path in matches:
        yield from _walk(path, frozenset())


def _expand_url(url: Url) -> list[Url]:
    if url.is_file():
        return [url]
    if url.is_web:
        raise InputError(f"{url} does not exist.")
    if re.search(r"[*?\[]", str(url)):
        return [match for match in url.glob() if not _is_hidden(match.name)]
    names = [name.split("/") for name in url.files()]
    corpora = [parts[: parts.index(WORK)] for parts in names if WORK in parts]
    return [
        url / "/".join(parts)
        for parts in sorted(names)
        if not any(map(_is_hidden, parts)) and not any(parts[: len(c)] == c for c in corpora)
    ]


def _walk(path: Path, above: frozenset[Path]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif path.resolve() not in above:  # A link may lead back up.
        for child in sorted(path.iterdir()):
            if not _is_hidden(child.name) and not _is_bookkeeping(child):
                yield from _walk(child, above | {path.resolve()} if child.is_dir() else above)


def _is_corpus(folder: Path) -> bool:
    return (folder / WORK).is_dir()


def _is_bookkeeping(path: Path) -> bool:
    """A corpus may lie among the inputs."""
    if path.match("manifest*.json"):
        return _is_corpus(path.parent)
    if path.name == "state.json":  # As `datasets` saves one.
        return path.with_name("dataset_info.json").exists()
    return is_ours(f"{path.parent.name}/{path.name}") or WORK in path.parts


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _BESIDE_DATA


def _name(path: Location) -> str:
    if isinstance(path, Url):
        return str(path)
    return os.fsencode(path.as_posix()).decode("utf-8", "backslashreplace")


def _files_in(path: Location, options: ReadOptions) -> list[File]:
    try:
        if not path.name.lower().endswith(".zip"):
            return [File(path, _name(path), options)]
        archive = _open_archive(path)
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None
    return [
        Member(archive, info, f"{_name(path)}/{info.filename}", options)
        for info in sorted(archive.opened.infolist(), key=lambda info: PurePath(info.filename))
        if not info.is_dir() and not any(map(_is_hidden, PurePath(info.filename).parts))
    ]


def _open_archive(path: Location) -> Archive:
    """Windows writes names in its own code page, and names may be labels."""
    archive = Archive(path.absolute() if isinstance(path, Path) else path)
    legacy = [i.filename for i in archive.opened.infolist() if not i.flag_bits & _UTF8_NAMES]
    if not (names := "\n".join(legacy).encode("cp437")).isascii():
        with suppress(InputError, UnicodeError):
            if (recoded := Archive(archive.path, detect_encoding(names, str(path)))).opened:
                return recoded
    return archive

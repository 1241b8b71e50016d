"""From paths, folders and globs to the files that they name."""

import glob
import os
import re
import stat
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import filterfalse, groupby
from operator import attrgetter
from pathlib import Path, PurePath
from typing import NamedTuple, Self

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


class _Entry(NamedTuple):
    path: str | Url
    #: The path with its links resolved.
    place: str | Url
    name: str

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(str(path.absolute()), os.path.realpath(path), _name(path))


def find_files(inputs: Iterable[PathLike], options: ReadOptions) -> list[File]:
    """In the order given; within a folder or a glob, by name. A file named twice is read once."""
    if options.format not in (None, *formats.FORMATS):
        raise SettingError(
            f"No format '{options.format}'. Choose from {', '.join(formats.FORMATS)}."
        )
    files: list[File] = []
    seen: set[str | Url] = set()
    skipped: list[str] = []
    for item in inputs:
        given, candidates = locate(item), False
        if isinstance(given, Url):
            entries: Iterable[_Entry] = (_Entry(url, url, str(url)) for url in _expand_url(given))
        else:
            entries = _expand(str(item), given)
        for entry in entries:
            is_new = entry.place not in seen
            seen.add(entry.place)
            for file in _files_in(entry, options):
                suffix = file.suffix
                is_text = suffix not in formats.MEDIA and suffix not in formats.UNSUPPORTED
                if is_text or (options.format and file.name == _name(given)):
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


def _expand(given: str, place: Path) -> Iterator[_Entry]:
    if given == STANDARD_INPUT:
        yield _Entry.at(place)
    elif not given or not place.exists():
        if not re.search(r"[*?\[]", given):
            raise InputError(f"{given or repr(given)} does not exist.")
        matches = sorted(map(Path, _matches(place.parts)))
        for folder, paths in groupby(matches, attrgetter("parent")):
            yield from _walk(folder, [path.name for path in paths])
    elif not place.is_dir():
        yield _Entry.at(place)
    elif _is_corpus(place) and not any(_walk(place)):
        raise InputError(f"{given} is a corpus, not raw text. Export it, or open it with Corpus.")
    else:
        yield from _walk(place)


def _matches(pattern: tuple[str, ...]) -> Iterator[str]:
    """As a recursive `glob`, which by itself would follow a loop of links without end."""
    if "**" not in pattern:
        yield from glob.glob(os.path.join(*pattern))
        return
    at = pattern.index("**")
    for top in glob.glob(os.path.join(*pattern[:at] or ["."], "")):
        for folder in _folders(top, set()):
            yield from _matches((glob.escape(folder), *pattern[at + 1 :]))


def _folders(folder: str, seen: set[str]) -> Iterator[str]:
    if (real := os.path.realpath(folder)) not in seen:
        seen.add(real)
        yield folder
        for inner in sorted(glob.glob(os.path.join(glob.escape(folder), "*", "")), key=PurePath):
            yield from _folders(inner, seen)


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


def _walk(
    folder: Path, only: list[str] | None = None, above: frozenset[str] = frozenset()
) -> Iterator[_Entry]:
    """The files under `folder`, or under the `only` names in it."""
    if (real := os.path.realpath(folder)) in above or WORK in folder.parts:  # A link may lead up.
        return
    path, place = os.path.join(folder.absolute(), ""), os.path.join(real, "")
    prefix = _name(folder / "_")[:-1]
    for name in only or sorted(filterfalse(_is_hidden, os.listdir(folder)), key=os.path.normcase):
        if name.endswith((".json", ".arrow")) and _is_bookkeeping(folder, name):
            continue
        if _is_plain_file(path + name):
            yield _Entry(path + name, place + name, _file_name(prefix + _readable(name)))
        elif (folder / name).is_dir():
            yield from _walk(folder / name, None, above if only else above | {real})
        else:
            yield _Entry.at(folder / name)


def _is_plain_file(path: str) -> bool:
    try:
        return stat.S_ISREG(os.lstat(path).st_mode)
    except OSError:
        return False


def _is_corpus(folder: Path) -> bool:
    return (folder / WORK).is_dir()


def _is_bookkeeping(folder: Path, name: str) -> bool:
    """A corpus may lie among the inputs."""
    if name.startswith("manifest") and name.endswith(".json"):
        return _is_corpus(folder)
    if name == "state.json":  # As `datasets` saves one.
        return (folder / "dataset_info.json").exists()
    return is_ours(f"{folder.name}/{name}")


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _BESIDE_DATA


def _name(path: Location) -> str:
    return str(path) if isinstance(path, Url) else _readable(path.as_posix())


def _file_name(name: str) -> str:
    return f"./{name}" if name == STANDARD_INPUT else name


def _readable(name: str) -> str:
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def _files_in(entry: _Entry, options: ReadOptions) -> list[File]:
    path, place, name = entry.path, str(entry.place), entry.name
    try:
        if not name.lower().endswith(".zip"):
            return [File(path, place, name, options)]
        archive = _open_archive(path, name)
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} cannot be read: {getattr(error, 'strerror', error)}.") from None
    return [
        Member(archive, info, place, name, options)
        for info in sorted(archive.opened.infolist(), key=lambda info: PurePath(info.filename))
        if not info.is_dir() and not any(map(_is_hidden, PurePath(info.filename).parts))
    ]


def _open_archive(path: str | Url, name: str) -> Archive:
    """Windows writes names in its own code page, and names may be labels."""
    archive = Archive(path)
    legacy = [i.filename for i in archive.opened.infolist() if not i.flag_bits & _UTF8_NAMES]
    if not (names := "\n".join(legacy).encode("cp437")).isascii():
        with suppress(InputError, UnicodeError):
            if (recoded := Archive(archive.path, detect_encoding(names, name))).opened:
                return recoded
    return archive

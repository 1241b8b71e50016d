import errno
import os
import threading
from itertools import count
from pathlib import Path

import pytest

from pipeline import (
    Corpus,
    CorpusError,
    Dedupe,
    Filter,
    InputError,
    Map,
    Normalize,
    Recipe,
    Segment,
    from_records,
    read,
)
from pipeline.store.files import StreamFile
from pipeline.store.parts import OpenPart


@pytest.fixture
def days(save, small_chunks, random_lines):
    """Two files that share some lines."""
    small_chunks(1000, 2500)
    lines = random_lines(300)
    return save("1.txt", "\n".join(lines[:200])), save("2.txt", "\n".join(lines[150:]))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "corpus"


def default(*paths):
    return Recipe().stream(*paths, encoding="utf-8")


def stamps(folder):
    paths = [folder / "manifest.json", *folder.glob("*/*.arrow")]
    return {path: path.stat().st_mtime_ns for path in paths}


def test_an_unchanged_build_does_nothing(days, out):
    default(*days).write(out)
    before = stamps(out)
    days[0].touch()
    for options in ({}, {"overwrite": True}, {"append": True}):
        stream = default(*days)
        stream.write(out, **options)
        assert (stream.counts.read, stamps(out)) == (0, before)


def test_a_change_that_keeps_size_and_time_is_noticed(save, out, column):
    path = save("a.txt", "old text")
    read(path).write(out)
    before = path.stat()
    path.write_text("new text")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(CorpusError, match=r"a\.txt has changed.*--overwrite"):
        read(path).write(out)
    assert column(read(path).write(out, overwrite=True)) == ["new text"]
    assert len(list((out / "shards").iterdir())) == 1


def test_a_changed_dictionary_or_setting_is_noticed(save, out):
    path, words = save("a.txt", "青禾小馆"), save("words.txt", "青禾小馆 900")
    (read(path) | Normalize() | Segment(user_dict=words)).write(out)
    for stream, message in [
        (read(path) | Normalize(True) | Segment(user_dict=words), "another lowercase"),
        (read(path) | Segment(user_dict=words), "its stages are"),
        (read(path, record="file") | Normalize() | Segment(user_dict=words), "another record"),
        (read(path) | Normalize() | Segment(user_dict=save("words.txt", "a 9")), "user_dict"),
    ]:
        for append in (False, True):
            with pytest.raises(CorpusError, match=message):
                stream.write(out, append=append)


def test_only_a_function_with_a_version_is_trusted(days, out, column):
    for suffix, version, expected in [
        ("a", None, "a"),
        ("b", None, "b"),
        ("c", 1, "c"),
        ("d", 1, "c"),
    ]:
        stream = read(days[0]) | Map(lambda r: r["text"] + suffix, version=version)  # noqa: B023
        assert {text[-1] for text in column(stream.write(out, overwrite=True))} == {expected}


def test_appending_equals_one_build_however_often_it_is_tried(contents, days, out, tmp_path):
    expected = contents(default(*days).write(tmp_path / "whole"))
    default(days[0]).write(out, append=True)
    for paths in (days[1:], days[1:], days):
        assert contents(default(*paths).write(out, append=True)) == expected


@pytest.mark.parametrize("make", [list, iter])
def test_records_from_python_are_appended_once(out, column, make):
    for texts in (["a", "b"], ["c"], ["c"], ["a", "b"], ["d"]):
        corpus = from_records(make(texts)).write(out, append=True)
    assert column(corpus) == ["a", "b", "c", "d"]
    assert column(corpus, "source") == ["records", "records", "records-2", "records-3"]


def test_an_append_may_bring_new_columns(save, out, column):
    default(save("a.txt", "plain text")).write(out)
    table = save("b.csv", "text,label\ngood food,pos\n")
    corpus = Recipe().stream(table, label="label").write(out, append=True)
    assert column(corpus, "label") == [None, "pos"]


def test_a_grown_file_cannot_be_appended(days, out):
    default(days[0]).write(out)
    days[0].write_bytes(days[0].read_bytes() + b"\nmore")
    with pytest.raises(CorpusError, match="has changed"):
        default(days[0]).write(out, append=True)


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_failed_run_leaves_the_corpus_whole(contents, days, out, save, mode):
    before = contents(default(days[0]).write(out))
    broken = save("3.jsonl", '{"text": "fine"}\n' + "{broken\n" * 50)
    with pytest.raises(InputError):
        default(days[1], broken).write(out, **{mode: True})
    assert contents(Corpus(out)) == before


@pytest.mark.parametrize(("content", "message"), [("", "no records"), ("\u200b", "1 empty")])
def test_nothing_left_is_no_corpus(save, out, content, message):
    with pytest.raises(InputError, match=message):
        default(save("a.txt", content)).write(out)
    with pytest.raises(CorpusError):
        Corpus(out)


def test_a_second_writer_is_refused(days, out):
    def intrude(record):
        with pytest.raises(CorpusError, match="Another build"):
            read(days[1]).write(out, overwrite=True)
        return True

    assert len((from_records(["one"]) | Filter(intrude)).write(out)) == 1


def test_a_file_that_changes_while_it_is_read(days, out):
    def scribble(record):
        return days[0].write_text("something else")

    with pytest.raises(InputError, match="changed while it was read"):
        (read(days[0]) | Filter(scribble)).write(out)


def test_other_peoples_files_are_never_deleted(days, out, save):
    theirs = [save(f"corpus/{name}", "mine") for name in ("notes.txt", "shards/mine.arrow")]
    with pytest.raises(CorpusError, match="holds other files"):
        default(days[0]).write(out)
    for day in days:
        default(day).write(out, overwrite=True)
    assert [path.read_text() for path in theirs] == ["mine", "mine"]
    manifest = save("site/manifest.json", '{"name": "app"}')
    with pytest.raises(CorpusError, match="something else's"):
        default(days[0]).write(manifest.parent, overwrite=True)


def test_a_damaged_corpus_is_built_again(contents, days, out):
    expected = contents(default(*days).write(out))
    shard = next((out / "shards").iterdir())
    shard.write_bytes(bytes(shard.stat().st_size))
    assert contents(default(*days).write(out)) == expected


def test_parts_that_are_written_at_once_keep_their_order(contents, days, tmp_path, monkeypatch):
    expected = default(*days).write(tmp_path / "one", workers=1)
    finish, overtaken, parts = OpenPart.finish, threading.Event(), count()

    def first_ends_last(part):
        if not (number := next(parts)):
            assert overtaken.wait(60)
        finished = finish(part)
        if number:
            overtaken.set()
        return finished

    monkeypatch.setattr(OpenPart, "finish", first_ends_last)
    corpus = default(*days).write(tmp_path / "many", workers=16)
    assert (contents(corpus), corpus.identity) == (contents(expected), expected.identity)


@pytest.mark.parametrize("appending", [False, True])
@pytest.mark.parametrize(("owner", "name"), [(Path, "replace"), (StreamFile, "_write")])
def test_a_full_disk_at_any_step_is_continued(
    contents, days, tmp_path, monkeypatch, appending, owner, name
):
    expected = contents(default(*days).write(tmp_path / "whole"))
    real = getattr(owner, name)
    for room in count(0, 2 if owner is Path else 11):
        out, calls = tmp_path / str(room), count()
        before = contents(default(days[0]).write(out)) if appending else None

        def failing(*arguments):
            if next(calls) >= room:  # noqa: B023
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        try:
            with monkeypatch.context() as patch:
                patch.setattr(owner, name, failing)
                default(*days).write(out, append=appending)
            break
        except OSError:
            if appending:
                assert contents(Corpus(out)) == before
            else:
                with pytest.raises(CorpusError, match="has not finished"):
                    Corpus(out)
        assert contents(default(*days).write(out, append=appending)) == expected
    assert room > 10


@pytest.mark.parametrize("changed", [False, True])
def test_finished_shards_are_not_made_again_unless_the_input_changed(
    days, out, column, watch, seen, changed
):
    def stream(stop_at):
        return read(days[0], encoding="utf-8") | watch(stop_at) | Dedupe()

    with pytest.raises(KeyboardInterrupt):
        stream(180).write(out, workers=1)
    if changed:
        days[0].write_bytes(b"new " + days[0].read_bytes())
    seen.clear()
    corpus = stream(None).write(out)
    assert min(seen) == 1 if changed else min(seen) > 50
    assert column(corpus) == column(stream(None))

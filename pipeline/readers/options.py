"""How an input is to be read."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from pipeline.columns import PLACE, TYPES
from pipeline.errors import SettingError

#: A name, a dotted JSON path, or a column number from 1.
FieldName = str | int
FieldNames = FieldName | Sequence[FieldName] | None

RECORD_UNITS = ("line", "paragraph", "file")
#: As `label`, it names the folder that a file is in.
FOLDER = "folder"


@dataclass
class ReadOptions:
    """None means: recognise it."""

    format: str | None = None
    encoding: str | None = None
    text: Any = ()
    label: FieldName | None = None
    target: FieldName | None = None
    keep: Any = ()
    header: bool | None = None
    delimiter: str | None = None
    record: str | None = None
    as_is: bool | None = None

    def __post_init__(self) -> None:
        self.text, self.keep = _names(self.text), _names(self.keep)
        self.label, self.target = (n if n is None else str(n) for n in (self.label, self.target))
        if self.record not in (None, *RECORD_UNITS):
            raise SettingError(f"record must be {', '.join(RECORD_UNITS)}; not '{self.record}'.")
        if self.delimiter in ("\\t", "tab"):
            self.delimiter = "\t"
        if self.delimiter is not None and (
            len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n'
        ):
            raise SettingError(f"A delimiter is one ASCII character, not {self.delimiter!r}.")
        if self.encoding is not None:
            try:
                b" ".decode(self.encoding, "ignore")
            except (LookupError, UnicodeError):
                raise SettingError(
                    f"No encoding is named '{self.encoding}'. Try utf-8, gb18030, big5 or cp1252."
                ) from None
            self.encoding = codecs.lookup(self.encoding).name

    @cached_property
    def without_label(self) -> "ReadOptions":
        return replace(self, label=None)

    @cached_property
    def extra_fields(self) -> dict[str, str]:
        """The field for each column beside the text."""
        wanted = {kept_column(name): name for name in self.keep}
        wanted |= {"label": str(self.label)} if self.label else {}
        return wanted | ({"target": str(self.target)} if self.target else {})

    @cached_property
    def given(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value not in (None, [])}


def kept_column(name: str) -> str:
    """A kept field cannot take the name of a column that corpusmill makes."""
    ours = name in PLACE or (name in TYPES and name not in ("label", "target"))
    return f"input_{name}" if ours else name


def _names(names: FieldNames) -> list[str]:
    return [str(name) for name in ([names] if isinstance(names, str | int) else names or ())]

"""Errors that a user can mend. The command line prints their message without a traceback."""

from importlib.util import find_spec


class CorpusmillError(Exception):
    """Says what happened and how to mend it."""


class InputError(CorpusmillError):
    """An input is missing, ambiguous, damaged or past a limit."""


class SettingError(CorpusmillError, ValueError):
    """An option, a recipe or an order of stages cannot work."""


class CorpusError(CorpusmillError):
    """A corpus folder is unfinished, damaged, in use or holds another build."""


class StorageError(CorpusmillError):
    """A URL cannot be reached, read or written."""


class ClusterError(CorpusmillError):
    """A Dask cluster cannot be reached, or has failed."""


class MissingExtraError(CorpusmillError, ImportError):
    """An optional part of corpusmill is not installed."""


class CorpusWarning(UserWarning):
    """A run left out more than its user may expect."""


def require_extra(extra: str, *modules: str) -> None:
    """Fail at once, with the install command, unless all of `modules` can be imported."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtraError(
                f"This needs {module}, from corpusmill's '{extra}' extra. "
                f'In a clone of corpusmill, run: pip install ".[{extra}]"'
            )

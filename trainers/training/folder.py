"""The model folder of a run that several ranks may share."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from trainers.saved import Arrays, ModelFolder, SavedModel, fingerprint
from trainers.training.learner import TrainingError
from trainers.training.ranks import Ranks, joined

log = logging.getLogger("trainers")


class RunFolder(ModelFolder):
    """Entering it joins the ranks. Only rank 0 reads, locks and writes the folder.

    `ranks` are those that train. With `alone` that is rank 0: on the others, `finished` waits for
    its model.
    """

    def __init__(self, path: str | Path | None, alone: bool = False) -> None:
        super().__init__(path)
        self._alone = alone

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._everyone = stack.enter_context(joined())
            self.ranks = Ranks() if self._alone else self._everyone
            if self._everyone.rank:
                super().__init__(None)
            super().__enter__()
            stack.callback(super().__exit__)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def finished(self, kind: str, identity: Any) -> SavedModel | None:
        if len(set(self.ranks.gather(fingerprint(identity)))) > 1:
            raise TrainingError(
                "The ranks differ in their corpus, settings or release. They train one model "
                "together, so give all of them the same."
            )
        everyone = self._everyone
        if saved := everyone.first(super().finished(kind, identity)):
            return saved
        if self._alone and everyone.rank:
            return everyone.first(None)
        if self._alone and everyone.size > 1:
            log.warning("This model trains in one process, so the other ranks wait for rank 0.")
        return None

    def save(
        self, kind: str, settings: Mapping[str, Any], arrays: Arrays, **documents: Any
    ) -> None:
        super().save(kind, settings, arrays, **documents)
        if self._alone:
            self._everyone.first(SavedModel(kind, dict(settings), arrays, documents))

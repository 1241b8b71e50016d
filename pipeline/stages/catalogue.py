"""The stages that a recipe file or a saved model can name."""

from dataclasses import fields
from typing import Any

from pipeline.errors import SettingError
from pipeline.stages.base import Stage, stage_name
from pipeline.stages.dedupe import Dedupe
from pipeline.stages.normalize import Normalize
from pipeline.stages.segment import Segment
from pipeline.stages.stopwords import RemoveStopwords

STAGES: dict[str, Any] = {
    stage_name(kind): kind for kind in (Normalize, Dedupe, Segment, RemoveStopwords)
}


def make_stage(description: dict[str, Any]) -> Stage:
    """The reverse of `Stage.description`."""
    settings = dict(description)
    name = settings.pop("name", None)
    if name not in STAGES:
        raise SettingError(f"No stage is named {name!r}. Choose from {', '.join(STAGES)}.")
    known = [field.name for field in fields(STAGES[name]) if field.init]
    for setting in settings.keys() - known:
        choices = f"Choose from {', '.join(known)}." if known else "It has none."
        raise SettingError(f"The stage {name} has no setting '{setting}'. {choices}")
    try:
        return STAGES[name](**settings)
    except TypeError as error:
        raise SettingError(f"The settings of the stage {name} do not fit: {error}") from None

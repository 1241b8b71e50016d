"""The stages that a recipe file or a saved model can name."""

from typing import Any

from pipeline.errors import SettingError
from pipeline.settings import call_with
from pipeline.stages.base import Stage, stage_name
from pipeline.stages.convert import ConvertChinese
from pipeline.stages.decontaminate import Decontaminate
from pipeline.stages.dedupe import Dedupe
from pipeline.stages.filters.characters import FilterScript, FilterSymbols
from pipeline.stages.filters.length import FilterLength
from pipeline.stages.filters.repetition import FilterRepetition
from pipeline.stages.filters.web import FilterWeb
from pipeline.stages.html import RemoveHtml
from pipeline.stages.mask import Mask
from pipeline.stages.near import NearDedupe
from pipeline.stages.normalize import Normalize
from pipeline.stages.patterns import FilterRegex, Replace
from pipeline.stages.repeated import RemoveRepeated
from pipeline.stages.segment import Segment
from pipeline.stages.sentences import SplitSentences
from pipeline.stages.stopwords import RemoveStopwords

STAGES: dict[str, Any] = {
    stage_name(kind): kind
    for kind in (
        *(RemoveHtml, Normalize, ConvertChinese, Replace, Mask, SplitSentences),
        *(Dedupe, NearDedupe, RemoveRepeated, Decontaminate, Segment, RemoveStopwords),
        *(FilterLength, FilterScript, FilterSymbols, FilterRegex, FilterRepetition, FilterWeb),
    )
}


def make_stage(description: dict[str, Any]) -> Stage:
    """The reverse of `Stage.description`."""
    settings = dict(description)
    name = settings.pop("name", None)
    if not isinstance(name, str) or name not in STAGES:
        raise SettingError(f"No stage is named {name!r}. Choose from {', '.join(STAGES)}.")
    return call_with(STAGES[name], settings, f"The stage {name}")

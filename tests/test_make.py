import shutil
import subprocess
from pathlib import Path

import pytest

MAKEFILE = Path(__file__).parent.parent / "Makefile"
OUT = ["--out", "build/corpus"]


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(
    ("variables", "arguments"),
    [
        ([], ["--recipe", "samples/recipe.toml", *OUT, "--overwrite"]),
        (["INPUT=my data/it's $x.csv"], ["my data/it's $x.csv", *OUT, "--overwrite"]),
        (["INPUT=my data/*.csv"], ["my data/*.csv", *OUT, "--overwrite"]),
        (["INPUT=a.txt raw/*"], ["a.txt", "raw/*", *OUT, "--overwrite"]),
        (["INPUT=a.csv", "OPTIONS=--append --text 2"], ["a.csv", *OUT, "--append", "--text", "2"]),
    ],
)
def test_make_corpus_hands_its_input_on(save, tmp_path, variables, arguments):
    save("my data/it's $x.csv", "")
    command = ["make", "-s", "-f", MAKEFILE, "-o", ".venv/with-base", "corpus", *variables]
    shown = subprocess.check_output(
        [*command, "CORPUSMILL=printf '%s\\n'"], cwd=tmp_path, text=True
    )
    assert shown.splitlines() == ["build", *arguments]

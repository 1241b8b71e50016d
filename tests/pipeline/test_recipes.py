import pytest

from pipeline import CorpusmillError, Recipe, preview


def test_sources_have_their_own_options_and_paths_start_at_the_recipe(save, column):
    save("job/a.csv", "title,body\nGood mill,It grinds fast\n")
    save("job/b.txt", "one\ntwo\n")
    save("job/stop.txt", "MILL")
    recipe = """
        [[source]]
        path = "a.csv"
        text = "title"
        [[source]]
        path = "*b.txt"
        record = "file"
        [[stage]]
        name = "segment"
        [[stage]]
        name = "remove_stopwords"
        words = "stop.txt"
    """
    stream = Recipe.load(save("job/recipe.toml", recipe, "utf-8-sig")).stream()
    assert column(stream, "terms") == [["Good"], ["one", "two"]]


def test_the_name_of_the_recipes_folder_is_no_pattern(save, column):
    save("job[12]/a.txt", "ours")
    save("job[12]/b[1].txt", "ours too")
    save("job1/a.txt", "another job's")
    recipe = save("job[12]/recipe.toml", '[[source]]\npath = ["a*.txt", "b[1].txt"]')
    assert column(Recipe.load(recipe).stream()) == ["ours", "ours too"]


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("[[stage]\n", "not TOML"),
        ("[[stages]]\n", "only .* not 'stages'"),
        ('[[stage]]\nname = "dedup"', "No stage is named 'dedup'"),
        ('[[stage]]\nname = "normalize"\nlower = true', "no setting 'lower'.*lowercase"),
        ('[[stage]]\nname = "normalize"\nlowercase = "no"', "lowercase"),
        ('[[stage]]\nname = "segment"\nuser_dict = 5', "user_dict"),
        ('[[stage]]\nname = "segment"\nuser_dict = ["missing.txt", 5]', "user_dict"),
        ('[[source]]\nfile = "a.txt"', "takes a 'path'"),
        ('[[source]]\npath = "a.txt"', "does not exist"),
        ('[[source]]\npath = "recipe.toml"\nheader = "no"', "header"),
        ("", "Nothing to read"),
    ],
)
def test_mistakes_are_named(save, recipe, message):
    with pytest.raises(CorpusmillError, match=message):
        Recipe.load(save("recipe.toml", recipe)).stream()


def test_preview_shows_each_stage(save):
    (look,) = preview(Recipe().stream(save("a.csv", "Text;id\nthe ＧＤＰ;1\nthe GDP;2\n")))
    assert (look["format"], look["delimiter"], look["fields"]) == ("csv", ";", {"text": ["Text"]})
    first, second = (record["steps"] for record in look["records"])
    assert first == [
        {"stage": "read", "text": "the ＧＤＰ"},
        {"stage": "normalize", "text": "the GDP"},
        {"stage": "dedupe"},
        {"stage": "segment", "tokens": ["the", "GDP"]},
        {"stage": "remove_stopwords", "terms": ["GDP"]},
    ]
    assert second[-1]["dropped"] == "duplicate"

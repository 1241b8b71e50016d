from pipeline import locate


def test_a_file_url_is_the_path_that_it_was_made_from(tmp_path):
    path = tmp_path / "语料 100%.txt"
    assert locate(path.as_uri()) == locate(str(path)) == path

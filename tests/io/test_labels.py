from tftm.data.spelling import merge_spellings


def test_case_and_spacing_merge_to_the_commonest_with_a_notice(caplog):
    merged = merge_spellings([[" Sport"], ["sport"], ["sport", "sport"], ["ｓｐｏｒｔ."]])
    assert merged == [["sport"]] * 4
    assert "' Sport' as 'sport'" in caplog.text


def test_known_spellings_win_and_stay_apart():
    assert merge_spellings([["sport"], ["us", "US"]], known=["Sport", "US", "us"]) == [
        ["Sport"],
        ["us", "US"],
    ]


def test_composed_and_decomposed_are_one_label():
    assert merge_spellings([["cafe\u0301"], ["café"]]) == [["café"], ["café"]]


def test_uris_keep_their_case(caplog):
    uris = [["http://example.org/A"], ["http://example.org/a"]]
    assert merge_spellings(uris) == uris
    assert not caplog.text


def test_blanks_and_other_types():
    assert merge_spellings([None, [], [" "], (2, 1, 2)]) == [None, [], None, [2, 1]]

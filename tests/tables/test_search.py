from collections import Counter

from bench.search.scoring import RIGHT, WRONG, answers


def test_the_tuning_queries_find_their_rows_and_no_wrong_one():
    found = list(answers("tuning"))
    assert [each.query for each in found if each.verdict == WRONG] == []
    right = Counter(each.kind for each in found if each.verdict == RIGHT)
    assert right >= Counter(plain=37, misspelt=30, heard=12)

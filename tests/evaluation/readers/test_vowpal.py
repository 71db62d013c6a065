import pytest

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.reading import read_log

BLOCK = "shared |u tom\n|a x\n7:-1.5:0.25 |a y:2\n|a z\n\n"


def test_single_lines_give_their_labels_and_features(write, rows):
    log = read_log(write("2:1:0.5 'tag|s:2 a b:3 |t :4\n\n| a\n1:9 3:-2:0.25 | a\n1:0:1 |\n"))
    assert rows(log) == [(2, 0.5, 1), (3, 0.25, -2), (1, 1, 0)]
    assert (log.left_out, log.feature_names) == ({"unlabelled": 1}, ("s.a", "s.b", "t.0", "a"))
    assert next(log.batches()).features.dense(4).tolist() == [[2, 6, 4, 0], [0, 0, 0, 1], [0] * 4]


def test_in_a_block_the_chosen_action_is_the_line_with_the_label(write, rows):
    log = read_log(write(BLOCK + "0:1:0.5 |a x\n|a y\n\n|a x\n|a y"))
    (batch,) = log.batches()
    assert (rows(log), log.left_out) == ([(2, 0.25, -1.5), (1, 0.5, 1)], {"unlabelled": 1})
    assert batch.eligible_mask(3).tolist() == [[True, True, True], [True, True, False]]
    assert (log.feature_names, log.action_feature_names) == (("u.tom",), ("a.x", "a.y", "a.z"))
    assert batch.action_features.action.tolist() == [0, 1, 2, 0, 1]
    assert batch.action_features.value.tolist() == [1, 2, 1, 1, 1]


def test_no_block_is_cut_in_two(write, rows, small_pieces):
    assert rows(read_log(write(BLOCK * 7))) == [(2, 0.25, -1.5)] * 7


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1:0:0.5 | a\n1:0:0 | a\n", "line 2: the probability is 0"),
        ("1:0:0.5 | a\n1:0 | a\n", "line 2: it needs exactly one label"),
        ("1:0:0.5 | a\n1:x:0.5 | a\n", "line 2: it needs exactly one label"),
        ("1:0:0.5 | a\n1:0:0.5 2:0:0.5 | a\n", "line 2: it needs exactly one label"),
        ("1:0:0.5 | a\n1:0:0.", "line 2: it needs exactly one label"),
        ("1:0:0.5 | a\n1:0:0.5 | a:b\n", "line 2: the feature 'a' is not a plain, finite number"),
        (BLOCK + "0:1:0.5 | x\n0:1:0.5 | y\n", "line 7: it needs exactly one label"),
        (BLOCK + "|a unlabelled\n" + BLOCK, "line 9: 'shared' must be the first line"),
        ("ccb shared | a\nccb action | b\n", "conditional contextual bandit"),
        ("ca 1.5:0:0.1 | a\n", "continuous-action"),
    ],
)
def test_a_bad_line_or_a_related_format_is_named(content, cause, write):
    with pytest.raises(InvalidInput, match=cause):
        read_log(write(content))

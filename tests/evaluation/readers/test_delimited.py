import gzip
import re

import pytest

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.reading import read_log

CLEAN = "action,probability,loss\n007,0.5,1234.5\n7,0.25,-2\ncafé,0.125,0\n"
ROWS = [("007", 0.5, 1234.5), ("7", 0.25, -2), ("café", 0.125, 0)]
SAVED = {
    "clean": CLEAN,
    "gzipped": gzip.compress(CLEAN.encode()),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows lines": CLEAN.replace("\n", "\r\n"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "spaces": CLEAN.replace(",", " , "),
    "other headers": CLEAN.replace("action,probability,loss", "Arm,Propensity Score, COST"),
    "title": "Action log, March\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "dates": "when,action,probability,loss\n1/2/24,007,.5,1234.5\n2 Feb,7,.25,-2\n,café,.125,0",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(form, write, rows):
    assert rows(read_log(write(SAVED[form]))) == ROWS


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,0,1", "the probability is 0.0"),
        ("a,1.2,1", "the probability is 1.2"),
        ("a,,1", "the probability is empty"),
        ("a,50%,1", "the probability cell is '50%'"),
        ("a,0.5,nan", "the loss is NaN"),
        ("a,0.5", "the loss is empty"),
        ('a,0.5,"1,234"', "the loss cell is '1,234'"),
        (",0.5,1", "the action is empty"),
        ("a,0.5,1,5", "it has more cells"),
    ],
)
def test_a_bad_row_is_named_by_its_line_or_skipped_and_counted(row, cause, write):
    path = write(f'Title\naction,probability,loss\n"two\nlines",0.5,1\n\nb,0.5,0\n{row}\nb,0.5,0\n')
    with pytest.raises(InvalidInput, match=re.escape(f"line 7: {cause}")):
        read_log(path)
    log = read_log(path, skip_bad_rows=True)
    assert (log.rows, log.left_out) == (3, {"bad": 1})


def test_rows_and_line_numbers_hold_across_pieces(write, rows, small_pieces):
    body = "".join(f'{9 - row % 10},0.5,{row},"a\n""b""\nc"\n' for row in range(30))
    reports = []
    log = read_log(write("action,probability,loss,note\n" + body), progress=reports.append)
    assert rows(log) == rows(log) == [(str(9 - row % 10), 0.5, row) for row in range(30)]
    assert len(reports) > 5
    assert reports[-1] == 30
    with pytest.raises(InvalidInput, match="line 92: the probability"):
        read_log(write("action,probability,loss,note\n" + body + "a,2,0,\n"))


def test_a_log_outlives_its_file(write, rows):
    path = write(CLEAN)
    log = read_log(path)
    path.unlink()
    assert rows(log) == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("action,probability,value\na,1,1", "loss= if lower is better"),
        ("action,probability,cost,click\na,1,1,1", "no single column is clearly the outcome"),
        ("action,loss\na,1", "uniform=True"),
        ("arm,variant,probability,loss\na,b,1,1", "any of ['arm', 'variant'] could be the action"),
        ("action,probability,loss,loss\na,1,1,2", "any of ['loss', 'loss']"),
        ("action;probability;loss\na;0,5;1.234\nb;0,5;2", "line 2: the loss cell is '1.234'"),
        ('action,probability,loss\na,1,1\n"b,1,1\nc,1,1\n', "not closed, at line 3"),
        ("action,probability,loss\n", "no rows"),
        ("\n", "it is empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-12], "ended before"),
        (b"PK\x03\x04", "Excel workbook"),
        (b"PAR1 and no more", "PAR1"),
    ],
)
def test_a_file_that_is_unclear_or_broken_is_refused_with_its_cause(content, cause, write):
    with pytest.raises(InvalidInput, match=f"log.txt: .*{re.escape(cause)}"):
        read_log(write(content))


def test_a_missing_file_is_an_error_of_ours(tmp_path):
    with pytest.raises(InvalidInput, match="No such file"):
        read_log(tmp_path / "absent.csv")


def test_columns_can_be_named(write, rows):
    path = write("Ad,P,Cost,Earned,n\nx,0.5,9,2,3\ny,0.5,9,TRUE,1\n")
    log = read_log(path, action="ad", probability="P", reward="earned", weight="n")
    assert (rows(log), log.sense) == ([("x", 0.5, -2), ("y", 0.5, -1)], "reward")
    assert (next(log.batches()).weight.tolist(), log.largest_weight) == ([3, 1], 3)
    with pytest.raises(InvalidInput, match="no column 'advert'"):
        read_log(path, action="advert")


def test_a_uniform_log_shares_probability_among_the_eligible_actions(write, rows):
    path = write('action,loss,eligible\na,1,\nb,0,"[""a"", ""b""]"\nc,1,\n')
    assert [row[1] for row in rows(read_log(path, uniform=True))] == [1 / 3, 1 / 2, 1 / 3]
    stated = read_log(path, uniform=True, actions=["d", "c", "b", "a"])
    assert rows(stated) == [("a", 1 / 4, 1), ("b", 1 / 2, 0), ("c", 1 / 4, 1)]


def test_named_features_may_be_numbers_or_categories(write):
    path = write("action,probability,loss,age,city\na,1,0,30,Oslo\na,1,0,,Rome\n")
    log = read_log(path, features=["age", "city"])
    assert log.feature_names == ("age", "city=Oslo", "city=Rome")
    assert next(log.batches()).features.dense(3).tolist() == [[30, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("chance", "age"),
    [("0.5", "1,200"), ("0.5", "1 200.5"), ("0,5", "1.200"), ("0,5", "1.200,5"), ("0,5", "3.5")],
)
def test_a_feature_with_separators_is_not_taken_for_a_category(write, chance, age):
    path = write(f"action;probability;loss;age\na;{chance};0;7\na;{chance};0;{age}\n")
    with pytest.raises(InvalidInput, match=f"line 3: the feature 'age={age}' is not a plain"):
        read_log(path, features=["age"])


def test_an_address_or_a_version_is_a_category(write):
    path = write("action,probability,loss,from\na,1,0,192.168.100.200\na,1,0,1.2.3\n")
    assert read_log(path, features=["from"]).feature_names == ("from=192.168.100.200", "from=1.2.3")


def test_eligible_names_are_trimmed_as_actions_are(write):
    path = write('action;probability;loss;eligible\n a ;0.5;0;"["" a "", ""b ""]"\n')
    assert read_log(path).actions == ("a", "b")

import re
import sqlite3
from contextlib import closing

import pytest

from gramdec.bundled import find_bundled
from tests.benchmarks.languages import QUERIES
from tests.lark.helpers import (
    assert_language,
    assert_masks_equal_checks,
    bundled,
    completions,
    vocabulary_from,
)

QUERY = """\
select t.*, case when a<=-1.5 then 'it''s' end "é" -- note
from (select count(*) n from u) t left join v on x not in (1, ?)/**/order by 1 desc limit 2;"""


@pytest.fixture
def syntax_error():
    def ask(query):
        try:
            database.execute(f"EXPLAIN {query}")
        except sqlite3.Error as error:
            return bool(re.search("syntax error|unrecognized token|incomplete input", str(error)))
        return False

    with closing(sqlite3.connect(":memory:")) as database:
        yield ask


def test_samples_have_no_syntax_error_in_sqlite(syntax_error):
    samples = [bundled("sql").sample(seed) for seed in range(500)]
    assert [query for query in samples if syntax_error(query)] == []
    for word in ("join", "group", "order", "limit", "case", "union", "where"):
        assert any(word in query.lower() for query in samples), word


def test_a_keyword_passes_for_a_name_only_where_sqlite_agrees(syntax_error):
    words = set(re.findall(r'"(\w+)"i', find_bundled("sql").read_text()))
    frames = ["SELECT {}", "SELECT a {}", "SELECT {}(a)", "SELECT a.{} FROM b", "SELECT * FROM {}"]
    frames += ["SELECT * FROM a {}", "WITH {} AS (SELECT 1) SELECT 1", "SELECT CAST(1 AS {})"]
    frames += ["SELECT f() OVER {}", "SELECT 1 COLLATE {}", "SELECT f() {}", "SELECT 1 LIMIT {}"]
    frames += ["SELECT 1 WINDOW {} AS ()", "SELECT CASE {} WHEN 1 THEN 1 END"]
    queries = [frame.format(word) for word in words for frame in frames]
    assert [q for q in queries if bundled("sql").accepts(q) and syntax_error(q)] == []


def test_queries(syntax_error):
    accept = [QUERY, *QUERIES.values(), "SELECT selection, key, date FROM orders"]
    reject = ["SELECT", "SELECTa", "SELECT 1a", "SELECT a FROM", "SELECT a, FROM b", "ſelect 1"]
    reject += ["SELECT a FROM table", "SELECT 1 LIMIT 1 ORDER BY 1", "SELECT 1--2\n+"]
    assert_language(bundled("sql"), accept, [*reject, "DROP TABLE a", "SELECT 1; SELECT 2"])
    assert [syntax_error(q) for q in accept + reject] == [False] * 4 + [True] * len(reject)


def test_masks_equal_checks():
    assert_masks_equal_checks(bundled("sql"), QUERY, vocabulary_from([QUERY]), every=3)


def test_every_prefix_has_a_completion(syntax_error):
    data = QUERY.encode()
    for prefix, rest in completions(bundled("sql"), (data[:n] for n in range(len(data)))):
        assert rest is not None and not syntax_error((prefix + rest).decode()), prefix

import re
import sqlite3
from contextlib import closing

import pytest

from gramdec import Grammar
from gramdec.bundled import find_bundled
from tests.benchmarks.languages import QUERIES
from tests.lark.helpers import (
    assert_language,
    assert_masks_equal_checks,
    bundled,
    completions,
    vocabulary_from,
)
from tests.support.tokens import legal_tokens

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


def test_only_the_end_may_follow_the_semicolon():
    vocabulary = vocabulary_from(["SELECT 1; -- a\n/* b */;\n"], [b"1;", b"SELECT "])
    token_of = {vocabulary[token]: token for token in range(len(vocabulary))}
    matcher = bundled("sql").matcher(vocabulary)
    assert matcher.advance(token_of[b"SELECT "])
    assert {
        vocabulary[t].partition(b";")[2] for t in legal_tokens(matcher) if vocabulary[t][:1] == b"1"
    } == {b""}
    assert matcher.advance(token_of[b"1;"])
    assert legal_tokens(matcher) == {token_of[b""]}


def test_names_can_be_replaced_without_losing_aliases():
    names = {"table_name": ["users", "pets"], "column_name": ["id", "name"], "parameter": [":id"]}
    grammar = Grammar.load("sql", rules={k: Grammar.from_choices(v) for k, v in names.items()})
    accept = [
        "SELECT u.name AS who, p.* FROM users u JOIN pets AS p USING (id) WHERE u.id=:id;",
        "SELECT users.name, count(*) n FROM main.users GROUP BY name HAVING n > 1 ORDER BY n DESC",
        "WITH a AS (SELECT id FROM pets), b AS (SELECT id FROM a) SELECT b.id FROM b, users",
        "SELECT(name)FROM/**/users WHERE id IN (SELECT id FROM pets)",
    ]
    reject = ["SELECT age FROM users", "SELECT u.age FROM users u", "SELECT id FROM cats"]
    reject += ["SELECT id FROM users WHERE id = ?", "SELECT id FROM users WHERE age > 1"]
    reject += ["SELECTid", "SELECT id FROMusers u", "SELECT id FROM usersu", "SELECT names"]
    assert_language(grammar, accept, reject)
    assert_masks_equal_checks(grammar, accept[0], vocabulary_from(accept), every=5)

"""What to ask when the user gives no prompt."""

from pathlib import PurePath

_CAT = 'Write a JSON object with the keys "name" and "age" for a cat.'
_FOR_BUNDLED = {
    "json": _CAT,
    "json-object": _CAT,
    "json-array": "Give three fruits as a JSON array of strings.",
    "arithmetic": "Write two plus three times four as an arithmetic expression.",
    "csv": "Write a CSV table of two cats with the columns name,age.",
    "list": "List three fruits.",
    "yes-no": "Is the sky blue? Answer yes or no.",
    "date": "On what date did people first land on the Moon? Answer as YYYY-MM-DD.",
    "python": "Write a Python function that adds two numbers. Give only the code.",
    "sql": "Write an SQL query for the names of all users older than 30. Give only the query.",
    "nishi": "Complete this function so that it doubles a: func double(a: i64) -> i64 { }",
}


def built_in_prompt(grammar: str | None) -> str:
    return _FOR_BUNDLED.get(PurePath(grammar or "").stem, "Give one short example.")

"""`Quote`, the type that asks for a quote. Pydantic finds its hooks, so it needs no import."""

from typing import TYPE_CHECKING, Any

__all__ = ["Quote"]

if TYPE_CHECKING:
    Quote = str  # The values are plain strings.
else:

    class Quote(str):
        """A stretch of the source, word for word, that neither begins nor ends inside a word."""

        @classmethod
        def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
            return handler(str)

        @classmethod
        def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
            return handler(schema) | {"x-quote": True}

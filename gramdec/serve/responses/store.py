"""The latest responses, in memory, for `previous_response_id`."""

import json
import threading
from collections import OrderedDict

from pydantic import TypeAdapter

from gramdec import limits
from gramdec.serve.errors import ApiError
from gramdec.serve.query import Json
from gramdec.serve.responses.items import FullItem

_ITEM: TypeAdapter[FullItem] = TypeAdapter(FullItem)


def item_id(prefix: str, response_id: str, index: int) -> str:
    """It holds its response's id, so that the store needs no index of items."""
    return f"{prefix}_{response_id.removeprefix('resp_')}_{index}"


class ResponseStore:
    """Each entry holds its whole conversation, so dropping one never breaks another."""

    def __init__(self) -> None:
        self._entries: OrderedDict[str, str] = OrderedDict()  # As JSON, whose size is plain.
        self._bytes = 0
        self._lock = threading.Lock()

    def add(self, response: Json, history: list[Json]) -> None:
        """`history` is the chat messages that the response answers."""
        entry = json.dumps({"response": response, "history": history})
        with self._lock:
            self._entries[response["id"]] = entry
            self._bytes += len(entry)
            while self._bytes > limits.STORED_RESPONSE_BYTES:
                self._bytes -= len(self._entries.popitem(last=False)[1])

    def remove(self, response_id: str) -> None:
        with self._lock:
            if response_id not in self._entries:
                raise _gone(response_id, None)
            self._bytes -= len(self._entries.pop(response_id))

    def response(self, response_id: str) -> Json:
        if not (entry := self._find(response_id)):
            raise _gone(response_id, None)
        return dict(entry["response"])

    def conversation(self, response_id: str) -> list[Json]:
        """The chat messages up to the end of this response, without its instructions."""
        if not (entry := self._find(response_id)):
            raise _gone(response_id, "previous_response_id", "previous_response_not_found")
        return [*entry["history"], *map(_lowered, entry["response"]["output"])]

    def message(self, wanted: str, param: str) -> Json:
        """The output item with this id, as a chat message."""
        if entry := self._find("resp_" + wanted.partition("_")[2].partition("_")[0]):
            for item in entry["response"]["output"]:
                if item["id"] == wanted:
                    return _lowered(item)
        raise _gone(wanted, param)

    def _find(self, response_id: str) -> Json | None:
        with self._lock:
            if (entry := self._entries.get(response_id)) is None:
                return None
            self._entries.move_to_end(response_id)
        return dict(json.loads(entry))


def _lowered(item: Json) -> Json:
    return _ITEM.validate_python(item).lowered()


def _gone(name: str, param: str | None, code: str | None = None) -> ApiError:
    message = (
        f"{name!r:.80} is not stored: the server keeps only its latest responses, in memory"
        " (limit STORED_RESPONSE_BYTES); send the whole conversation as input"
    )
    return ApiError(message, param, status=404, code=code)

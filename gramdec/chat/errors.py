"""The error of a conversation or a list of tools."""

from gramdec.errors import GramdecError


class ChatError(GramdecError):
    """`param` is the option at fault, such as `tools[2]`, `tool_choice` or `messages[0]`."""

    def __init__(self, message: str, param: str = "messages") -> None:
        super().__init__(message)
        self.param = param

"""`gramdec tui`."""


def tui() -> None:
    """Watch, step and steer a constrained decode."""
    raise NotImplementedError

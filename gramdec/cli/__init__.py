"""The `gramdec` command. Commands import MLX only when they need it."""

from gramdec.cli.app import main

__all__ = ["main"]

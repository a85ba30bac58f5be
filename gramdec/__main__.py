"""`python -m gramdec`."""

from gramdec.cli import main

main()

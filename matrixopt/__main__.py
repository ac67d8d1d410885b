"""`python -m matrixopt` is the command."""

from matrixopt.cli import main

main()

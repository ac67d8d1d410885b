"""The one exception that reaches users."""


class MatrixOptError(Exception):
    """The input or an option is wrong. The message names the cause and, where known, the place."""

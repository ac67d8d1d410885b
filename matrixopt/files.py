"""A command's input and output. A failed write leaves the old file as it was."""

import errno
import os
import stat
import tempfile
from contextlib import suppress

from matrixopt.errors import MatrixOptError

STANDARD_STREAM = "-"


def read_input(path: str) -> bytes:
    try:
        with open(0 if path == STANDARD_STREAM else path, "rb", closefd=path != STANDARD_STREAM) as file:
            return file.read()
    except OSError as error:
        raise MatrixOptError(f"cannot read '{path}': {error.strerror}") from None


def is_terminal(path: str) -> bool:
    if path == STANDARD_STREAM:
        return os.isatty(1)
    with suppress(OSError):
        if stat.S_ISCHR(os.stat(path).st_mode):
            with open(os.open(path, os.O_WRONLY | os.O_NOCTTY), "wb") as device:
                return device.isatty()
    return False


def write_output(path: str, data: bytes) -> None:
    """A reader that has gone away has all that it wanted, so a closed pipe is no error."""
    is_standard = path in (STANDARD_STREAM, "/dev/stdout")
    try:
        if is_standard or (os.path.exists(path) and not os.path.isfile(path)):
            with open(1 if is_standard else path, "wb", closefd=not is_standard) as stream:
                stream.write(data)
        else:
            _replace(os.path.realpath(path), data)
    except BrokenPipeError:
        pass
    except OSError as error:
        name = "standard output" if is_standard else f"'{path}'"
        raise MatrixOptError(f"cannot write {name}: {error.strerror}") from None


def _replace(path: str, data: bytes) -> None:
    mode = _mode_for(path)
    descriptor, temporary = tempfile.mkstemp(prefix=".matrixopt-", dir=os.path.dirname(path))
    try:
        with open(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            file.write(data)
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise


def _mode_for(path: str) -> int:
    """The permissions that writing in place would have left, or met."""
    if not os.path.exists(path):
        mask = os.umask(0)
        os.umask(mask)
        return 0o666 & ~mask
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    return stat.S_IMODE(os.stat(path).st_mode)

"""Runs jobs in another process, because LLVM answers some bad input by ending the one that it is in.

A worker reads jobs from one pipe and answers each with events on another. Its standard error, where LLVM
warns and says its last words, is a file that the parent reads. A command forks one worker, which costs
next to nothing. A library may not fork a host with threads, so the Python call starts fresh interpreters
and keeps them for later calls.
"""

import atexit
import fcntl
import gc
import os
import pickle
import re
import signal
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import BinaryIO, NoReturn

from matrixopt.errors import MatrixOptError
from matrixopt.garbage import collect_seldom
from matrixopt.job import Job, Result

_BOOTSTRAP = "import sys; sys.path[:] = sys.argv[1:]; from matrixopt.worker import serve; serve()"
_LONGEST_REASON = 20  # lines
_JOBS_PER_WORKER = 1000  # llvmlite loses a kilobyte or two on each run of LLVM's passes

# Starts a process whose descriptors 0, 1 and 2 are the given ones, and returns its ID.
_Starter = Callable[[tuple[int, int, int]], int]


@contextmanager
def fork_early() -> Iterator[None]:
    """Start the worker for the next `run_forked` now. If that fails, `run_forked` will say why."""
    with suppress(MatrixOptError):
        _early_workers.append(_Worker(_fork))
    try:
        yield
    finally:
        while _early_workers:
            _early_workers.pop().stop()


def run_forked(job: Job) -> Result:
    """For commands, which have one thread and end soon after."""
    worker = _early_workers.pop() if _early_workers else _Worker(_fork)
    try:
        return worker.run(job)
    finally:
        worker.stop()


def run_pooled(job: Job) -> Result:
    """For any host. Each concurrent call has a worker to itself."""
    idle = _idle_workers[os.getpid()]
    worker = _take_live_worker(idle) or _Worker(_spawn)
    try:
        return worker.run(job)
    finally:
        if worker.is_ready and worker.jobs_run < _JOBS_PER_WORKER:
            idle.append(worker)
        else:
            worker.stop()


class _Worker:
    """The parent's side."""

    def __init__(self, start: _Starter) -> None:
        try:
            with tempfile.TemporaryFile("a+b") as file:
                ends = [os.dup(file.fileno()), *os.pipe(), *os.pipe()]
                log, their_input, jobs, events, their_output = _above_standard_streams(ends)
            self._pid = start((their_input, their_output, log))
        except OSError as error:
            raise MatrixOptError(f"cannot start a process to run LLVM in: {error}") from None
        os.close(their_input)
        os.close(their_output)
        self._jobs, self._events = os.fdopen(jobs, "wb"), os.fdopen(events, "rb")
        self._log = os.fdopen(log, "a+b", buffering=0)
        self._status: int | None = None
        self.is_ready = True
        self.jobs_run = 0

    def run(self, job: Job) -> Result:
        self.is_ready, activity = False, "starting"
        self.jobs_run += 1
        with suppress(BrokenPipeError):  # reading will tell why
            _send(self._jobs, (_working_directory(), job))
        while True:
            try:
                kind, value = pickle.load(self._events)
            except (EOFError, pickle.UnpicklingError):
                raise MatrixOptError(f"LLVM gave up while {activity}: {self._last_words()}") from None
            if kind == "begin":
                activity = value
            elif kind == "show":
                _show(value)
            else:
                self.is_ready = True
                _show(self._take_log().replace("<string>", job.name))
                if isinstance(value, Result):
                    return value
                raise value

    def has_ended(self, wait: bool = False) -> bool:
        if self._status is None:
            try:
                pid, status = os.waitpid(self._pid, 0 if wait else os.WNOHANG)
                self._status = os.waitstatus_to_exitcode(status) if pid else None
            except ChildProcessError:  # the host reaps its children itself
                self._status = 0
        return self._status is not None

    def stop(self) -> None:
        if not self.has_ended():
            os.kill(self._pid, signal.SIGKILL)
            self.has_ended(wait=True)
        for file in self._jobs, self._events, self._log:
            with suppress(BrokenPipeError):
                file.close()

    def _take_log(self) -> str:
        self._log.seek(0)
        text = self._log.read().decode(errors="replace")
        self._log.truncate(0)
        return text

    def _last_words(self) -> str:
        self.has_ended(wait=True)
        log = re.sub(r"^.*: (Assertion .*)|^(?:LLVM ERROR|error): ", r"\1", self._take_log(), flags=re.M)
        if lines := list(dict.fromkeys(log.strip().splitlines())):
            return "\n".join(lines[-_LONGEST_REASON:])
        status = self._status or 0
        return f"{signal.strsignal(-status)}" if status < 0 else f"exit status {status}"


_early_workers: list[_Worker] = []
# By process, since a host that forks must not share its parent's workers.
_idle_workers: defaultdict[int, list[_Worker]] = defaultdict(list)


def _take_live_worker(idle: list[_Worker]) -> _Worker | None:
    with suppress(IndexError):
        while (worker := idle.pop()).has_ended():
            worker.stop()
        return worker
    return None


@atexit.register
def _stop_idle_workers() -> None:
    for worker in _idle_workers.pop(os.getpid(), []):
        worker.stop()


def _above_standard_streams(descriptors: list[int]) -> list[int]:
    """Move them, in rising order. If a standard stream is closed, a new file takes its number."""
    moved = [fcntl.fcntl(each, fcntl.F_DUPFD_CLOEXEC, 3) for each in descriptors]
    for each in descriptors:
        os.close(each)
    return moved


def _show(text: str) -> None:
    """A missing, closed or full standard error loses the text, and does not fail the job."""
    if sys.stderr is not None:
        with suppress(OSError, ValueError):
            sys.stderr.write(text)


def _working_directory() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return os.curdir


def _fork(descriptors: tuple[int, int, int]) -> int:
    gc.freeze()  # a collection would copy every page that the fork shares
    if pid := os.fork():
        return pid
    try:
        for number, descriptor in enumerate(descriptors):
            os.dup2(descriptor, number)
        os.closerange(len(descriptors), max(descriptors) + 2)  # or our own copy would keep a pipe open
        serve()
    finally:
        os._exit(1)


def _spawn(descriptors: tuple[int, int, int]) -> int:
    return os.posix_spawn(
        sys.executable,
        [sys.executable, "-P", "-c", _BOOTSTRAP, *map(os.path.abspath, sys.path)],
        os.environ,
        file_actions=[(os.POSIX_SPAWN_DUP2, each, number) for number, each in enumerate(descriptors)],
    )


def _send(pipe: BinaryIO, message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


class _Reporter:
    """The worker's side."""

    def __init__(self, events: BinaryIO) -> None:
        self._events = events

    def show(self, text: str) -> None:
        _send(self._events, ("show", text))

    def begin(self, activity: str) -> None:
        _send(self._events, ("begin", activity))

    def end(self, outcome: Result | MatrixOptError) -> None:
        _send(self._events, ("end", outcome))


def serve() -> NoReturn:
    """Answer jobs until the parent goes away."""
    collect_seldom()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # an interrupted parent stops us itself
    jobs, reporter = os.fdopen(0, "rb"), _Reporter(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # what LLVM prints must not get among the events
    with suppress(Exception):  # the first job reports a broken installation
        import_module("matrixopt.pipeline")
    gc.freeze()  # so that a collection after each job has only the job's objects to visit
    with suppress(EOFError, BrokenPipeError):
        while True:
            directory, job = pickle.load(jobs)
            reporter.end(_outcome(directory, job, reporter))
            gc.collect()  # our IR is full of cycles
    os._exit(0)


def _outcome(directory: str, job: Job, reporter: _Reporter) -> Result | MatrixOptError:
    try:
        from matrixopt import pipeline  # here, so that the parent need not load LLVM

        with suppress(OSError):  # only pictures are written there, and they report their own failure
            os.chdir(directory)
        return pipeline.run(job, reporter)
    except MatrixOptError as error:
        return error
    except MemoryError:
        return MatrixOptError("out of memory")
    except Exception as error:
        return _internal_error(error)


def _internal_error(error: Exception) -> MatrixOptError:
    """The stack goes in a note, which Python shows to a programmer and the command leaves out."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{os.path.basename(frame.filename)}, line {frame.lineno}"
    reported = MatrixOptError(f"internal error, please report it with the input: {error!r} ({place})")
    reported.add_note("".join(traceback.format_exception(error)))
    return reported

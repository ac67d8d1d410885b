"""Lowering, code generation and the JIT, in worker processes whose crash or hang is only a failure."""

import contextlib
import ctypes
import ctypes.util
import faulthandler
import functools
import io
import mmap
import multiprocessing
import re
import resource
import signal
import traceback

import llvmlite.binding as llvm

import matrixopt

from .memory import PAGE

SECONDS_ALLOWED = 120
DEFAULT_STACK = 8 << 20
JOBS_PER_WORKER = 1500  # LLVM keeps some memory from each


class StageError(Exception):
    """One of the functions below raised, crashed or hung."""


def lower(ir, settings):
    with contextlib.redirect_stderr(io.StringIO()):
        lowered = matrixopt.optimize(ir, **settings.keywords())
    if left := re.search(r"(call|invoke) .*@llvm\.matrix\..*", lowered):
        raise StageError(f"an intrinsic is left: {left[0][:200]}")
    return lowered


def compile_object(lowered, settings):
    cpu, features = settings.cpu or "", settings.features
    if cpu == "native":
        cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    machine = _target_machine(settings.triple, cpu, features)
    with llvm.create_context() as context, llvm.parse_assembly(lowered, context) as module:
        module.verify()
        module.triple, module.data_layout = settings.triple, str(machine.target_data)
        if settings.then_o2:
            builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
            builder.getModulePassManager().run(module, builder)
            module.verify()
        return machine.emit_object(module)


def execute(code, image):
    """Call the object's `kernel`, and return the image's contents afterwards."""
    library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process().export_symbol("kernel")
    linked = library.link(llvm.create_lljit_compiler(), "program")
    return _call(linked["kernel"], image)


def execute_library(path, name, image):
    """Call a function of a shared library, and return the image's contents and errno afterwards."""
    address = ctypes.cast(ctypes.CDLL(path)[name], ctypes.c_void_p).value
    ctypes.set_errno(0)
    return _call(address, image), ctypes.get_errno()


def _call(address, image):
    pages = mmap.mmap(-1, len(image.contents))
    pages.write(image.contents)
    base = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    for page, protection in enumerate(image.protections):
        _protect(base + page * PAGE, PAGE, protection)
    arguments = [ctypes.c_uint64(number + base * is_offset) for is_offset, number in image.arguments]
    ctypes.CFUNCTYPE(None, *map(type, arguments), use_errno=True)(address)(*arguments)
    _protect(base, len(pages), mmap.PROT_READ)
    return pages[:]


_mprotect = ctypes.CDLL(None, use_errno=True).mprotect


def _protect(address, size, protection):
    if _mprotect(ctypes.c_void_p(address), ctypes.c_size_t(size), protection):
        raise OSError(ctypes.get_errno(), "mprotect failed")


@functools.cache
def _target_machine(triple, cpu, features):
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(cpu, features, opt=2, reloc="pic", codemodel="default")


def _prepare_llvm():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    # LLVM 22.1.0 miscompiles a shuffle of two products that share a factor, as in A·A, in this pass.
    llvm.set_option("", "-disable-vector-combine")
    # Without F16C, x86 converts `half` by calling into this library.
    if runtime := ctypes.util.find_library("gcc_s"):
        llvm.load_library_permanently(runtime)


def _serve(connection, parents_end, prepare):
    parents_end.close()
    faulthandler.disable()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    hard_limit = resource.getrlimit(resource.RLIMIT_STACK)[1]
    if hard_limit == resource.RLIM_INFINITY or hard_limit > DEFAULT_STACK:
        resource.setrlimit(resource.RLIMIT_STACK, (DEFAULT_STACK, hard_limit))
    prepare()
    with contextlib.suppress(EOFError):
        while job := connection.recv():
            function, arguments = job
            signal.alarm(SECONDS_ALLOWED)
            try:
                reply = True, function(*arguments)
            except Exception as error:  # noqa: BLE001 - the parent raises it
                reply = False, f"{type(error).__name__}: {error}\n{traceback.format_exc(limit=-6)}"
            signal.alarm(0)
            connection.send(reply)


class Worker:
    def __init__(self, prepare=lambda: None):
        self.prepare = prepare
        self.process = None

    def __call__(self, function, *arguments):
        if self.process is None:
            self._start()
        self.connection.send((function, arguments))
        try:
            succeeded, result = self.connection.recv()
        except EOFError:
            code = self._stop()
            cause = f"exit status {code}" if code >= 0 else signal.Signals(-code).name
            raise StageError(f"{function.__name__} ended with {cause}") from None
        self.jobs += 1
        if self.jobs == JOBS_PER_WORKER:
            self.connection.send(None)
            self._stop()
        if not succeeded:
            raise StageError(f"{function.__name__} raised {result}")
        return result

    def _start(self):
        context = multiprocessing.get_context("fork")
        self.connection, remote = context.Pipe()
        arguments = remote, self.connection, self.prepare
        self.process = context.Process(target=_serve, args=arguments, daemon=True)
        self.process.start()
        remote.close()
        self.jobs = 0

    def _stop(self):
        process, self.process = self.process, None
        self.connection.close()
        process.join()
        return process.exitcode


# Apart, so that the product sees none of the LLVM state that the harness sets up.
in_lowerer = Worker()
in_runner = Worker(_prepare_llvm)

"""A module in LLVM's hands: printing it, running LLVM's passes on it and generating code from it."""

import re
import weakref
from contextlib import suppress

import llvmlite.binding as llvm
from llvmlite.binding.newpassmanagers import NewPassManager

from matrixopt.errors import MatrixOptError
from matrixopt.llvm.constructors import use_init_arrays
from matrixopt.llvm.excerpt import Excerpt
from matrixopt.llvm.machine import Cpu, host_triple, target_machine

VERSION = ".".join(map(str, llvm.llvm_version_info))
DEFAULT_PIPELINES = {f"default<O{level}>": level for level in range(4)}

# opt's name for each pass that llvmlite offers, and what follows `add_` in llvmlite's.
_METHODS = {
    "aa-eval": "aa_eval_pass",
    "adce": "aggressive_dce_pass",
    "aggressive-instcombine": "aggressive_instcombine_pass",
    "always-inline": "always_inliner_pass",
    "argpromotion": "argument_promotion_pass",
    "break-crit-edges": "break_critical_edges_pass",
    "constmerge": "constant_merge_pass",
    "dce": "dead_code_elimination_pass",
    "deadargelim": "dead_arg_elimination_pass",
    "dot-callgraph": "dot_call_graph_printer_pass",
    "dot-cfg": "cfg_printer_pass",
    "dot-cfg-only": "cfg_only_printer_pass",
    "dot-dom": "dom_printer_pass",
    "dot-dom-only": "dom_only_printer_pass",
    "dot-post-dom": "post_dom_printer_pass",
    "dot-post-dom-only": "post_dom_only_printer_pass",
    "dse": "dead_store_elimination_pass",
    "function-attrs": "post_order_function_attributes_pass",
    "globaldce": "global_dead_code_eliminate_pass",
    "globalopt": "global_opt_pass",
    "instcombine": "instruction_combine_pass",
    "instcombine<no-verify-fixpoint>": "instruction_combine_pass",
    "instnamer": "instruction_namer_pass",
    "internalize": "internalize_pass",
    "ipsccp": "ipsccp_pass",
    "jump-threading": "jump_threading_pass",
    "lcssa": "lcssa_pass",
    "loop-deletion": "loop_deletion_pass",
    "loop-extract": "loop_extract_pass",
    "loop-reduce": "loop_strength_reduce_pass",
    "loop-rotate": "loop_rotate_pass",
    "loop-simplify": "loop_simplify_pass",
    "loop-unroll": "loop_unroll_pass",
    "loop-unroll-and-jam": "loop_unroll_and_jam_pass",
    "lower-atomic": "lower_atomic_pass",
    "lower-invoke": "lower_invoke_pass",
    "lower-switch": "lower_switch_pass",
    "memcpyopt": "mem_copy_opt_pass",
    "mergefunc": "merge_functions_pass",
    "mergereturn": "unify_function_exit_nodes_pass",
    "newgvn": "new_gvn_pass",
    "partial-inliner": "partial_inliner_pass",
    "reassociate": "reassociate_pass",
    "reg2mem": "register_to_memory_pass",
    "rpo-function-attrs": "rpo_function_attrs_pass",
    "sccp": "sccp_pass",
    "simplifycfg": "simplify_cfg_pass",
    "sink": "sinking_pass",
    "sroa": "sroa_pass",
    "strip": "strip_symbols_pass",
    "strip-dead-debug-info": "strip_dead_debug_info_pass",
    "strip-dead-prototypes": "strip_dead_prototype_pass",
    "strip-debug-declare": "strip_debug_declare_pass",
    "strip-nondebug": "strip_non_debug_symbols_pass",
    "tailcallelim": "tail_call_elimination_pass",
    # We keep no analysis from one pass to the next, so only the module is left to verify.
    **dict.fromkeys(("verify", "verify<domtree>", "verify<loops>", "verify<memoryssa>"), "verifier"),
}
LLVM_PASSES = (*_METHODS, *DEFAULT_PIPELINES)


def parse(source: str | bytes, upgrades_debug_info: bool = False) -> llvm.ModuleRef:
    """Text or bitcode, unverified. Upgrading drops bad debug info, but aborts if anything else is bad."""
    llvm.set_option("", f"-disable-auto-upgrade-debug-info={int(not upgrades_debug_info)}")
    read = llvm.parse_assembly if isinstance(source, str) else llvm.parse_bitcode
    context = llvm.create_context()  # in a shared one, named types would be renamed
    handle = read(source, context)
    # The collector frees garbage in any order, and a module that outlives its context is freed twice.
    # Held from outside, the context is no part of that garbage, and goes when the module lets go of it.
    weakref.finalize(handle, lambda _: None, context)
    return handle


def _verified(text: str) -> llvm.ModuleRef:
    try:
        handle = parse(text)
        handle.verify()
    except RuntimeError as error:
        raise MatrixOptError(
            f"internal error, please report it with the input: we made invalid IR\n{error}"
        ) from None
    return handle


def _print_by_excerpt(edited: str, printed: str) -> str | None:
    """`None` if the whole must be read: a function may need another's body, as `llvm.localrecover` does."""
    excerpt = Excerpt(edited, printed)
    if excerpt.left_out:
        with suppress(MatrixOptError):
            return excerpt.complete(str(_verified(excerpt.text)))
    return None


class Module:
    """Always valid. `text` is LLVM's canonical print of it."""

    def __init__(self, handle: llvm.ModuleRef, name: str, text: str | None = None) -> None:
        self.triple = str(handle.triple)
        self._parsed: llvm.ModuleRef | None = handle
        self._name, self._text = name, text

    @property
    def _handle(self) -> llvm.ModuleRef:
        if self._parsed is None:
            self._parsed = _verified(self.text)
        return self._parsed

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = str(self._handle)
        return self._text

    def replace(self, text: str) -> None:
        """Take what one of our passes made of `text`."""
        if text is not self.text:
            self._parsed = None
            self._text = _print_by_excerpt(text, self.text)
            if self._text is None:
                self._parsed = _verified(text)

    def run(self, name: str, cpu: Cpu) -> None:
        """One of `LLVM_PASSES`. llvmlite needs a target even if the module has none."""
        llvm.set_option("", "-disable-vector-combine")  # in llvmlite's LLVM 22.1.0 it miscompiles A·A
        level = DEFAULT_PIPELINES.get(name, 2)
        tuning = llvm.create_pipeline_tuning_options(level)
        tuning.loop_vectorization = tuning.slp_vectorization = level > 1  # as clang sets them
        tuning.loop_unrolling = tuning.loop_interleaving = level > 1
        machine = target_machine(self.triple or host_triple(), cpu, opt=level, abiname=self._abi())
        builder = llvm.create_pass_builder(machine, tuning)
        if name in DEFAULT_PIPELINES:
            manager = builder.getModulePassManager()
        else:
            manager = llvm.create_new_module_pass_manager()
            getattr(manager, f"add_{_METHODS[name]}")()
        manager.run(self._handle, builder)
        NewPassManager._dispose(manager)  # llvmlite's own `close` finds another base's `_dispose`, and leaks
        manager.detach()
        self._text = None

    def as_text(self) -> bytes:
        rest = self.text[self.text.index("\n") :]
        return f"; ModuleID = '{self._name}'{rest}".encode()

    def as_bitcode(self) -> bytes:
        return bytes(self._handle.as_bitcode())

    def as_machine_code(self, is_object: bool, cpu: Cpu, **settings: object) -> bytes:
        """`settings` are llvmlite's for a target machine."""
        if left := re.search(r"^  [^\"\n]*(@llvm\.matrix\.[\w.]+)\(", self.text, re.MULTILINE):
            raise MatrixOptError(f"cannot generate code for {left[1]}: add a pass that lowers it")
        machine = target_machine(self.triple, cpu, abiname=self._abi(), **settings)
        if llvm.get_object_format(self.triple) == "ELF":
            self.replace(use_init_arrays(self.text))
        try:
            if is_object:
                return bytes(machine.emit_object(self._handle))
            return str(machine.emit_assembly(self._handle)).encode()
        except RuntimeError as error:
            raise MatrixOptError(f"cannot generate code for '{self.triple}': {error}") from None

    def _abi(self) -> str:
        """RISC-V, for one, passes floats as the module's flag says only if the machine is told so too."""
        flag = re.search(r'!"target-abi", !"(\w+)"', self.text)
        return flag[1] if flag else ""

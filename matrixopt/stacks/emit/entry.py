"""A kernel's entry: a Python built-in that reads the array objects itself, so that a call costs little.

It takes the inputs, and then for each result an array to write it to, or `None`. It gives a tuple of the
results, in new arrays where those offered would not do. Or it gives an integer: the kernel's, if a check
failed, or 0 if the inputs have other types or shapes than the kernel's.
"""

import sys

from matrixopt.stacks.emit.code import Code, Value, index, listed
from matrixopt.stacks.emit.kernel import Kernel, Layout, LoopAxis

_ELEMENTS_UNDER_THE_GIL = 2000  # for fewer, handing it over can take longer than the work

# From NumPy's ndarraytypes.h.
_C_CONTIGUOUS, _ALIGNED, _WRITEABLE = 0x1, 0x100, 0x400
_DENSE = _C_CONTIGUOUS | _ALIGNED
_DATA_FIELD, _DIMENSIONS_FIELD = 1, 3  # of `%array`
_SWAPPED = ord(">" if sys.byteorder == "little" else "<")

SUPPORT = f"""
%object = type {{ [{object.__basicsize__ - 8} x i8], ptr }}
; The head, data, nd, dimensions, strides, base, descr and flags.
%array = type {{ %object, ptr, i32, ptr, ptr, ptr, ptr, i32 }}
; The head, typeobj, kind, type, byteorder, flags and type_num.
%dtype = type {{ %object, ptr, i8, i8, i8, i8, i32 }}

@PyArray_Type = external global i8
declare ptr @PyArray_New(ptr, i32, ptr, i32, ptr, ptr, i32, i32, ptr)
declare ptr @PyArray_NewCopy(ptr, i32)
declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare ptr @PyLong_FromSsize_t(i64)
declare ptr @PyTuple_Pack(i64, ...)
declare void @Py_IncRef(ptr)
declare void @Py_DecRef(ptr)

define internal i1 @is_array(ptr %object, i32 %type_num, i32 %nd) noinline {{
  %type.at = getelementptr %object, ptr %object, i32 0, i32 1
  %type = load ptr, ptr %type.at
  %is_ndarray = icmp eq ptr %type, @PyArray_Type
  br i1 %is_ndarray, label %ndarray, label %other
ndarray:
  %nd.at = getelementptr %array, ptr %object, i32 0, i32 2
  %its_nd = load i32, ptr %nd.at
  %dtype.at = getelementptr %array, ptr %object, i32 0, i32 6
  %dtype = load ptr, ptr %dtype.at
  %order.at = getelementptr %dtype, ptr %dtype, i32 0, i32 4
  %order = load i8, ptr %order.at
  %type_num.at = getelementptr %dtype, ptr %dtype, i32 0, i32 6
  %its_type_num = load i32, ptr %type_num.at
  %has_nd = icmp eq i32 %its_nd, %nd
  %has_type_num = icmp eq i32 %its_type_num, %type_num
  %is_native = icmp ne i8 %order, {_SWAPPED}
  %has_dtype = and i1 %has_type_num, %is_native
  %matches = and i1 %has_nd, %has_dtype
  ret i1 %matches
other:
  ret i1 false
}}

define internal i1 @has_flags(ptr %array, i32 %wanted) {{
  %flags.at = getelementptr %array, ptr %array, i32 0, i32 7
  %flags = load i32, ptr %flags.at
  %present = and i32 %flags, %wanted
  %has_all = icmp eq i32 %present, %wanted
  ret i1 %has_all
}}

; A new reference to the array, or to a dense copy of it.
define internal ptr @dense(ptr %array) noinline {{
  %is_dense = call i1 @has_flags(ptr %array, i32 {_DENSE})
  br i1 %is_dense, label %keep, label %copy
keep:
  call void @Py_IncRef(ptr %array)
  ret ptr %array
copy:
  %copied = call ptr @PyArray_NewCopy(ptr %array, i32 0)
  ret ptr %copied
}}
"""


def define_entry(kernel: Kernel, definitions: dict[str, str]) -> str:
    """Gives its name."""
    name = f"{kernel.name}.entry"
    definitions[name] = _Writer(kernel, Code(definitions)).function(name)
    return name


class _Writer:
    def __init__(self, kernel: Kernel, code: Code) -> None:
        self.kernel, self.code = kernel, code
        self.lengths: dict[LoopAxis, Value] = {}
        self.owned = [code.local("ptr", 1) for _ in kernel.layouts]  # a reference to each array, or null
        self.extents: list[tuple[Value, Value]] = []  # the start and end of each array's data

    def function(self, name: str) -> str:
        code, layouts, inputs = self.code, self.kernel.layouts, len(self.kernel.inputs)
        arguments = [
            code.load(code.address(Value("%arguments", "ptr"), "ptr", index(n)), "ptr")
            for n in range(len(layouts))
        ]
        for argument, layout in zip(arguments[:inputs], layouts, strict=False):
            self._require_layout(argument, layout, otherwise="mismatch")
        count = index(1)
        for length in self.lengths.values():
            count = code.binary("mul", count, length)
        for slot in self.owned:
            code.store(Value("null", "ptr"), slot)
        arrays = []
        for n, (argument, layout) in enumerate(zip(arguments, layouts, strict=True)):
            if n < inputs:
                array = code.call("ptr", 0, "dense", argument)
            else:
                array = self._result(argument, layout, count)
            code.store(array, self.owned[n])
            self._require(code.compare("ne", array, Value("null", "ptr")), otherwise="no_memory")
            self.extents.append(self._extent(array, layout, count))
            arrays.append(array)
        self._finish(self._run(count), arrays[inputs:])
        return code.function(f"ptr @{name}(ptr %self, ptr %arguments, i64 %given) nounwind")

    def _require(self, condition: Value, otherwise: str) -> None:
        following = self.code.name("checked")
        self.code.do(f"br {condition}, label %{following}, label %{otherwise}")
        self.code.start(following)

    def _field(self, array: Value, number: int) -> Value:
        return self.code.load(
            self.code.add("ptr", 0, f"getelementptr %array, {array}, i32 0, i32 {number}"), "ptr"
        )

    def _length(self, length: int | LoopAxis) -> Value:
        return self.lengths[length] if isinstance(length, LoopAxis) else index(length)

    def _require_layout(self, array: Value, layout: Layout, otherwise: str) -> None:
        """The first array that has one of the stack's axes gives its length."""
        code = self.code
        kind = f"i32 {layout.dtype.num}, i32 {len(layout.shape)}"
        self._require(code.call("i1", 0, "is_array", array, kind), otherwise)
        dimensions, matches = self._field(array, _DIMENSIONS_FIELD), Value("true", "i1")
        for axis, expected in enumerate(layout.shape):
            length = code.load(code.address(dimensions, "i64", index(axis)), "i64")
            if isinstance(expected, LoopAxis):
                self.lengths.setdefault(expected, length)
            matches = code.binary("and", matches, code.compare("eq", length, self._length(expected)))
        self._require(matches, otherwise)

    def _extent(self, array: Value, layout: Layout, count: Value) -> tuple[Value, Value]:
        items = count if layout.is_stacked else index(1)
        size = self.code.binary("mul", items, layout.item_size * layout.dtype.itemsize)
        start = self._field(array, _DATA_FIELD)
        return start, self.code.address(start, "i8", size)

    def _result(self, offered: Value, layout: Layout, count: Value) -> Value:
        """A new reference to the offered array if the kernel can write to it, or else a new array."""
        code, allocate, done = self.code, self.code.name("allocate"), self.code.name("chosen")
        self._require_layout(offered, layout, allocate)
        is_usable = code.call("i1", 0, "has_flags", offered, f"i32 {_DENSE | _WRITEABLE}")
        start, end = self._extent(offered, layout, count)
        for other_start, other_end in self.extents:
            is_apart = code.binary(
                "or", code.compare("ule", end, other_start), code.compare("ule", other_end, start)
            )
            is_usable = code.binary("and", is_usable, is_apart)
        self._require(is_usable, allocate)
        code.do(f"call void @Py_IncRef({offered})")
        accepted = code.block
        code.do(f"br label %{done}")

        code.start(allocate)
        shape = code.local("i64", len(layout.shape))
        for axis, length in enumerate(layout.shape):
            code.store(self._length(length), code.address(shape, "i64", index(axis)))
        described = f"ptr @PyArray_Type, i32 {len(layout.shape)}, {shape}, i32 {layout.dtype.num}"
        new = code.call("ptr", 0, "PyArray_New", described, "ptr null, ptr null, i32 0, i32 0, ptr null")
        code.do(f"br label %{done}")
        code.start(done)
        return code.add("ptr", 0, f"phi ptr [ {offered.text}, %{accepted} ], [ {new.text}, %{allocate} ]")

    def _run(self, count: Value) -> Value:
        code = self.code
        arguments = [*(start for start, _ in self.extents), count]
        elements = code.binary("mul", count, sum(each.item_size for each in self.kernel.layouts))
        code.do(f"br {code.compare('ugt', elements, _ELEMENTS_UNDER_THE_GIL)}, label %long, label %short")
        code.start("long")
        thread = code.call("ptr", 0, "PyEval_SaveThread")
        after_long = code.call("i64", 0, self.kernel.name, *arguments)
        code.do(f"call void @PyEval_RestoreThread({thread})")
        code.do("br label %ran")
        code.start("short")
        after_short = code.call("i64", 0, self.kernel.name, *arguments)
        code.do("br label %ran")
        code.start("ran")
        return code.add("i64", 0, f"phi i64 [ {after_long.text}, %long ], [ {after_short.text}, %short ]")

    def _finish(self, status: Value, results: list[Value]) -> None:
        code = self.code
        code.do(f"br {code.compare('eq', status, 0)}, label %passed, label %failed")
        code.start("passed")
        packed = code.add(
            "ptr", 0, f"call ptr (i64, ...) @PyTuple_Pack({listed([index(len(results)), *results])})"
        )
        code.do("br label %release")
        code.start("failed")
        number = code.call("ptr", 0, "PyLong_FromSsize_t", status)
        code.do("br label %release")
        code.start("no_memory")
        code.do("br label %release")
        code.start("release")
        answers = f"[ {packed.text}, %passed ], [ {number.text}, %failed ], [ null, %no_memory ]"
        answer = code.add("ptr", 0, f"phi ptr {answers}")
        for slot in self.owned:
            code.do(f"call void @Py_DecRef({code.load(slot, 'ptr')})")
        code.do(f"ret {answer}")
        code.start("mismatch")
        code.do(f"ret {code.call('ptr', 0, 'PyLong_FromSsize_t', index(0))}")

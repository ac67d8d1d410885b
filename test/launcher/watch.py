"""For gdb: step through each `watch_` function, and write what its matrices show at each line."""

import json
from pathlib import Path

import gdb

SMALLEST_MATRIX_BYTES = 64


def matrices(frame):
    """Those that have a value, and are past the line that initialises them."""
    block = frame.block()
    while not block.is_static:
        for symbol in block:
            if symbol.type.sizeof >= SMALLEST_MATRIX_BYTES and symbol.line < frame.find_sal().line:
                text = symbol.value(frame).format_string(max_elements=0, repeat_threshold=0)
                if "optimized out" not in text:
                    yield symbol.name, text
        block = block.superblock


seen = []
gdb.execute("rbreak ^watch_")
gdb.execute("run")
while gdb.selected_inferior().pid:
    frame = gdb.selected_frame()
    is_watched = frame.name().startswith("watch_")
    if is_watched:
        seen += matrices(frame)
    gdb.execute("next" if is_watched or frame.type() == gdb.INLINE_FRAME else "continue")
Path("seen.json").write_text(json.dumps(seen))

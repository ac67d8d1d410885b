"""Whether a command's sources mention a matrix type, found without starting clang.

Starting clang takes as long as compiling a small file, so this follows `#include` by itself. It ignores
conditions and search order, and so reads more than clang would. An `<angled>` header that is in none of
the folders is the toolchain's own, such as `<vector>`.
"""

import os
import re

MENTION = re.compile(rb"matrix_type(?:__)?[\s\\]*\(")

_INCLUDE = re.compile(rb'#[ \t]*(?:include(?:_next)?|import)\b[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>|[\w\\/])')
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".i", ".ii", ".m", ".mm")
_LINKER_SUFFIXES = (".o", ".a", ".so")
_FOLDER_OPTIONS = ("-I", "-isystem", "-iquote", "-idirafter")
_OUTPUT_OPTIONS = ("-o", "-MF", "-MT", "-MQ", "-MJ")
# The starts of other options that bring in text or change where headers are found.
_UNFOLLOWED = (
    "@",
    "-i",
    "--i",
    "-X",
    "-Wp,",
    "-F",
    "--sysroot",
    "--config",
    "-fmodule",
    "-fprebuilt",
    "-working-directory",
)
_PATH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
_MOST_LOOKUPS = 3000  # past this, clang's preprocessor is quicker


def mentions_matrices(command: list[str]) -> bool | None:
    """None if only the preprocessor can tell."""
    if (inputs := _inputs(command)) is None:
        return None
    pending, folders = inputs
    seen: set[str] = set()
    lookups, is_sure = 0, True
    while pending and lookups < _MOST_LOOKUPS:
        path = pending.pop()
        if path in seen:
            continue
        if not os.path.isfile(path) or not os.access(path, os.R_OK):
            return None
        seen.add(path)
        with open(path, "rb") as file:
            text = file.read()
        if MENTION.search(text):
            return True
        is_sure &= b"matrix_type" not in text  # it may be a macro's argument
        for quoted, angled in _INCLUDE.findall(text):
            searched = [os.path.dirname(path) or ".", *folders] if quoted else folders
            paths = (os.path.join(folder, os.fsdecode(quoted or angled)) for folder in searched)
            found = [each for each in paths if each in seen or os.path.isfile(each)]
            is_sure &= bool(found or angled)
            lookups += len(searched)
            pending += map(_without_detours, found)
    return False if is_sure and not pending else None


def _without_detours(path: str) -> str:
    """Or headers that include each other through `..` would have ever longer names."""
    return os.path.realpath(path) if ".." in path else path


def _inputs(command: list[str]) -> tuple[list[str], list[str]] | None:
    """The sources and the folders of headers, unless the command may have others."""
    sources: list[str] = []
    folders = _default_folders(command[0])
    words = iter(command[1:])
    for word in words:
        if word in _OUTPUT_OPTIONS:
            next(words, "")
        elif word == "-include":
            sources.append(next(words, ""))
        elif word.startswith(_FOLDER_OPTIONS):
            option = next(each for each in _FOLDER_OPTIONS if word.startswith(each))
            folders.append(word.removeprefix(option) or next(words, ""))
        elif word.startswith(_UNFOLLOWED) or word == "-" or "matrix_type" in word:
            return None
        elif word.endswith(_SOURCE_SUFFIXES) and not word.startswith("-"):
            sources.append(word)
        elif not word.endswith(_LINKER_SUFFIXES) and os.path.exists(word):
            return None
    return sources, [each for each in dict.fromkeys(folders) if os.path.isdir(each)]


def _default_folders(compiler: str) -> list[str]:
    """The environment's, the system's, and that of the prefix where the compiler is installed."""
    values = (os.environ[name] for name in _PATH_VARIABLES if name in os.environ)
    folders = [folder or "." for value in values for folder in value.split(os.pathsep)]
    places = (os.path.join(folder, compiler) for folder in ([""] if "/" in compiler else os.get_exec_path()))
    program = os.path.realpath(next(filter(os.path.isfile, places), compiler))
    return [*folders, "/usr/local/include", "/usr/include", os.path.normpath(f"{program}/../../include")]

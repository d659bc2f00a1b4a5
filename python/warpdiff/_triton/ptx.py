"""Turns the PTX that Triton has compiled into the PTX that warpdiff checks. The cubin stays as it is."""

import ast
import functools
import linecache
import os
import re
from typing import Any

from warpdiff import _engine

Position = tuple[str, int, int]  # a file, a line and a column

FILE = re.compile(r'^\s*\.file\s+(\d+)\s+"(.*)"', re.MULTILINE)
LOC = re.compile(r"^\s*\.loc\s+(\d+) (\d+) (\d+)(.*)$", re.MULTILINE)
MASKED_LOAD = re.compile(r"^\s*@(%p\d+) ld(?:\.[\w:]+)*\.global[\w.:]*\.(b\d+) \{([^}]*)\}")

NAME_LABEL = "$L__warpdiff_kernel_name"
MASKED_ADDRESS = "%warpdiff_masked"


def unescaped(path: str) -> str:
    """LLVM writes a byte outside ASCII as three octal digits in PTX, and as two hexadecimal ones in Triton's IR."""
    return os.fsdecode(path.encode().decode("unicode_escape").encode("latin-1"))


def with_callers(ptx: str, kernel: str) -> str:
    """Triton 3.6 names the lines that a function was inlined at only in comments, which this turns into directives:

        .loc 2 191 40    // standard.py:191:40 @[ softmax.py:11:19 ]
    """
    if "inlined_at" in ptx or "@[" not in ptx:
        return ptx
    files = sorted(FILE.findall(ptx), key=lambda file: "/triton/language/" not in file[1])
    numbers = {os.path.basename(unescaped(path)): number for number, path in files}

    def expand(loc: re.Match[str]) -> str:
        callers = re.findall(r"@\[ (.+?):(\d+)(?::(\d+))? ", loc[4])
        chain = [f"{numbers[file]} {line} {column or 0}" for file, line, column in reversed(callers) if file in numbers]
        chain.append(f"{loc[1]} {loc[2]} {loc[3]}")
        inlined = [f"{inner}, function_name {NAME_LABEL}, inlined_at {outer}" for outer, inner in zip(chain, chain[1:])]
        return "\n".join(f"\t.loc\t{text}" for text in [chain[0], *inlined])

    letters = ", ".join(str(byte) for byte in kernel.encode() + b"\0")
    return f"{LOC.sub(expand, ptx)}\n.section .debug_str\n{{\n{NAME_LABEL}:\n.b8 {letters}\n}}\n"


def without_lines_in_inline_asm(ptx: str) -> str:
    """Later versions count each line of such a block as a further line of the source. The line before it is right."""
    block = re.compile(r"// begin inline asm\n.*?// end inline asm", re.DOTALL)
    return block.sub(lambda found: LOC.sub("", found[0]), ptx)


def moved_files(ptx: str, kernel_file: str) -> dict[str, str]:
    """Triton's cache knows a kernel by its text, so the PTX may name the files of another copy of the user's code."""
    files = {number: unescaped(path) for number, path in FILE.findall(ptx)}
    first = LOC.search(ptx, max(ptx.find(".entry"), 0))
    if first is None or not os.path.isfile(kernel_file) or files[first[1]] == kernel_file:
        return {}
    moves = {files[first[1]]: kernel_file}
    for path in files.values():
        relative = os.path.relpath(path, os.path.dirname(files[first[1]]))
        beside = os.path.normpath(os.path.join(os.path.dirname(kernel_file), relative))
        if "/triton/language/" not in path and os.path.isfile(beside):
            moves.setdefault(path, beside)
    return moves


def with_files_moved(ptx: str, moves: dict[str, str]) -> str:
    def move(file: re.Match[str]) -> str:
        path = os.fsencode(moves.get(unescaped(file[2]), unescaped(file[2])))
        escaped = "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in path)
        return f'\t.file\t{file[1]} "{escaped}"'

    return FILE.sub(move, ptx) if moves else ptx


@functools.cache
def lines_of_loads_with_mask(file: str) -> frozenset[int]:
    """A load through a block pointer gets its mask from the compiler, and libraries count on its zeros."""
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:
        return frozenset()
    lines: set[int] = set()
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and getattr(call.func, "attr", getattr(call.func, "id", "")) == "load":
            if len(call.args) > 1 or any(keyword.arg == "mask" for keyword in call.keywords):
                lines.update(range(call.lineno, (call.end_lineno or call.lineno) + 1))
    return frozenset(lines)


def loads_without_other(ir: str, moves: dict[str, str]) -> set[Position]:
    """PTX does not tell these from loads whose `other` is zero, so they are found in Triton's IR."""
    definitions = dict(re.findall(r"^(#loc\d*) = loc\((.*)\)$", ir, re.MULTILINE))

    def position_of(text: str) -> Position | None:
        found = re.search(r'"([^"]*)":(\d+):(\d+)|#loc\d*', text)  # a callee comes before its caller
        if found is None or found[1] is None:
            return position_of(definitions[found[0]]) if found else None
        file = os.fsdecode(re.sub(rb"\\([0-9A-F]{2})", lambda byte: bytes([int(byte[1], 16)]), found[1].encode()))
        return moves.get(file, file), int(found[2]), int(found[3])

    by_operands: dict[int, set[Position]] = {2: set(), 3: set()}
    for operands, location in re.findall(r"= tt\.load ((?:%[\w#.$-]+(?:, )?)+).* loc\((.*)\)$", ir, re.MULTILINE):
        if (position := position_of(location)) and operands.count("%") in by_operands:
            by_operands[operands.count("%")].add(position)
    return {
        (file, line, column)
        for file, line, column in by_operands[2] - by_operands[3]
        if "/triton/language/" not in file and line in lines_of_loads_with_mask(file)
    }


def with_masked_lanes_unwritten(ptx: str, kernel: str, loads: set[Position]) -> str:
    """Makes each lane that one of these loads leaves out read the memory that the kernel's last parameter points to.

    Triton leaves the value undefined, and today happens to give zero.
    """
    entry = re.search(rf"\.entry {re.escape(kernel)}\([^)]*?(\w+)\s*\)[^{{]*\{{", ptx)
    if entry is None or not loads:
        return ptx
    end = ptx.find("// -- End function", entry.end())
    files = {number: unescaped(path) for number, path in FILE.findall(ptx)}
    lines = []
    is_wanted = has_changed = False
    for line in ptx[entry.end():end].split("\n"):
        lines.append(line)
        if loc := LOC.match(line):
            is_wanted = (files[loc[1]], int(loc[2]), int(loc[3])) in loads
        elif is_wanted and (load := MASKED_LOAD.match(line)):
            has_changed = True
            lines += [f"\t@!{load[1]} ld.global.{load[2]} {one}, [{MASKED_ADDRESS}];" for one in load[3].split(",")]
    start = f"\n\t.reg .b64 {MASKED_ADDRESS};\n\tld.param.b64 {MASKED_ADDRESS}, [{entry[1]}];"
    return ptx[:entry.end()] + start + "\n".join(lines) + ptx[end:] if has_changed else ptx


def with_version_of_toolkit(ptx: str) -> str:
    """Triton writes the version of its own ptxas, which a driver may refuse although it has every instruction."""
    major, minor = divmod(_engine.CUDA_VERSION // 10, 100)
    newest = (major - 4, minor if major > 12 else minor - 1)

    def lowered(version: re.Match[str]) -> str:
        return ".version {}.{}".format(*min((int(version[1]), int(version[2])), newest))

    return re.sub(r"\.version (\d+)\.(\d+)", lowered, ptx, count=1)


def adapted_ptx(compiled: Any) -> tuple[str, bool]:
    """Also returns whether the kernel's last parameter must point to the value of masked lanes."""
    ptx = without_lines_in_inline_asm(with_version_of_toolkit(compiled.asm["ptx"]))
    ptx = with_callers(ptx, compiled.name)
    function = getattr(getattr(compiled.src, "fn", None), "fn", None)
    moves = moved_files(ptx, os.path.abspath(function.__code__.co_filename)) if function else {}
    ptx = with_files_moved(ptx, moves)
    ir = compiled.asm.get("ttir") or compiled.asm.get("ttgir", "")
    masked = with_masked_lanes_unwritten(ptx, compiled.name, loads_without_other(ir, moves))
    return _engine.without_redundant_loads(masked), masked != ptx

"""Joins a folder's sources into one, so that clang-tidy reads the headers that they share once."""

from collections import defaultdict
from pathlib import Path

from tidy_headers import Unit, is_embedded

# The sources are copied and not included, since some checks skip included files. An #undef between them makes
# readability-duplicate-include forget the earlier includes.
SEPARATOR = "#undef NEXT_SOURCE\n"


def join_by_folder(units: list[Unit], out: Path) -> list[tuple[Unit, list[Unit]]]:
    """Each unit to check, with the units that it joins, if any. Those that join the most come first."""
    groups: dict[object, list[Unit]] = defaultdict(list)
    for unit in units:
        may_be_joined = unit.source.suffix == ".cpp" and not is_embedded(unit.source)
        folder = unit.source.parent if may_be_joined else unit.source
        groups[folder, unit.language, tuple(unit.preprocessor)].append(unit)
    joined: list[tuple[Unit, list[Unit]]] = []
    for index, parts in enumerate(sorted(groups.values(), key=len, reverse=True)):
        first = parts[0]
        if len(parts) == 1:
            joined.append((first, []))
            continue
        source = out / f"joined{index}.cpp"
        source.write_text(SEPARATOR.join(part.source.read_text() for part in parts))
        joined.append((Unit(source, first.language, [f"-I{first.source.parent}", *first.preprocessor]), parts))
    return joined

"""usage: tidy.py CLANG_TIDY BUILD_FOLDER SCRATCH_FOLDER JOBS SOURCE...

Runs clang-tidy over the sources, and fails on any warning.
"""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tidy_database import units_of
from tidy_folders import join_by_folder
from tidy_headers import Unit, share_headers


def main(clang_tidy: str, build: Path, scratch: Path, jobs: int, sources: list[str]) -> int:
    matching_clang = str(Path(shutil.which(clang_tidy) or clang_tidy).resolve().with_name("clang++"))

    def check(unit: Unit) -> subprocess.CompletedProcess[str]:
        # Without carets, Clang does not print how many warnings it hid in system headers.
        flags = [*unit.language, *unit.preprocessor, "-fno-caret-diagnostics"]
        command = [clang_tidy, "--quiet", "--config-file=.clang-tidy", str(unit.source), "--", *flags]
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def check_all(units: list[Unit], folder: Path) -> list[subprocess.CompletedProcess[str]]:
        folder.mkdir()
        share_headers(matching_clang, units, folder, jobs)
        with ThreadPoolExecutor(jobs) as pool:
            return list(pool.map(check, units))

    joined = join_by_folder(units_of(sources, build, scratch), scratch)
    results = check_all([unit for unit, _ in joined], scratch / "first")
    failed = [(parts, result) for (_, parts), result in zip(joined, results) if result.returncode != 0]
    # Check the sources of a failed unit one by one. That gives the right file and line, and they pass if the only
    # problem was that their private names clashed.
    again = check_all([part for parts, _ in failed for part in parts], scratch / "again")
    failures = [result for parts, result in failed if not parts] + [one for one in again if one.returncode != 0]
    for failure in failures:
        print(failure.stdout, end="")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]), sys.argv[5:]))

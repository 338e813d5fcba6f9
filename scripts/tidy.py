"""Runs clang-tidy on a build's sources, or on those named, skipping any that passed before with the same inputs."""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parents[1]
CACHE = Path.home() / ".cache" / "mayfly" / "clang-tidy"


@functools.cache
def direct_includes(file: Path) -> list[Path]:
    return [ROOT / name for name in re.findall(r'^\s*#include "(.+)"', file.read_text(), re.MULTILINE)]


def with_project_headers(source: Path) -> list[Path]:
    files = [source]
    for file in files:
        files += [header for header in direct_includes(file) if header not in files and header.exists()]
    return files


def fingerprint(source: Path, command: str, tool_version: str) -> str:
    """Leaves out where the checkout is, so that a fresh clone finds the results."""
    contents = [file.read_text() for file in [ROOT / ".clang-tidy", *with_project_headers(source)]]
    return hashlib.sha256(json.dumps([tool_version, command.replace(str(ROOT), ""), contents]).encode()).hexdigest()


def check(build: Path, source: Path, passed_marker: Path) -> bool:
    result = subprocess.run([CLANG_TIDY, "--quiet", "-p", build, source], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    passed_marker.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds compile_commands.json")
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT], help="sources or folders")
    options = parser.parse_args()

    CACHE.mkdir(parents=True, exist_ok=True)
    tool_version = subprocess.check_output([CLANG_TIDY, "--version"], text=True).splitlines()[0]
    markers = {
        source: CACHE / fingerprint(source, entry["command"], tool_version)
        for entry in json.loads((options.build / "compile_commands.json").read_text())
        if any((source := Path(entry["file"]).resolve()).is_relative_to(path.resolve()) for path in options.paths)
    }
    stale = [source for source, marker in markers.items() if not marker.exists()]
    print(f"clang-tidy: checking {len(stale)} of {len(markers)} files; the others passed before", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: check(options.build, source, markers[source]), stale))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Runs clang-tidy on a build's sources, or on those named, skipping any that passed before with the same inputs.

Nine tenths of its time would go on the same headers again and again, so sources are checked in batches, each one
translation unit. A batch that does not compile as one is split, down to single sources.
"""

import argparse
import functools
import hashlib
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CLANG_TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parents[1]
CACHE = Path.home() / ".cache" / "mayfly" / "clang-tidy"
SOURCES_PER_BATCH = 16
ANONYMOUS_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
# The name in a declaration that starts in the first column.
DECLARED_NAME = re.compile(
    r"^(?:(?:struct|class|enum class|using) |(?![/#}\s]|using)[^(={;\n]*?)(\w+)(?= ?[(={\[;]| : | final)", re.MULTILINE
)


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    passed_marker: Path

    @functools.cached_property
    def text(self) -> str:
        return self.path.read_text()

    @functools.cached_property
    def private_names(self) -> set[str]:
        """Those that a macro can rename, because nothing else in the source is reached by the same word."""
        names = {name for body in ANONYMOUS_NAMESPACE.findall(self.text) for name in DECLARED_NAME.findall(body)}
        return {name for name in names if not re.search(rf"(\.|->|::){name}\b", self.text)} - {"operator"}


@functools.cache
def direct_includes(file: Path) -> list[Path]:
    return [ROOT / name for name in re.findall(r'^\s*#include "(.+)"', file.read_text(), re.MULTILINE)]


def with_project_headers(source: Path) -> list[Path]:
    files = [source]
    for file in files:
        files += [header for header in direct_includes(file) if header not in files and header.exists()]
    return files


def meaningful_flags(command: str) -> tuple[str, ...]:
    """Those that change what the code means. GCC's precompiled headers are of no use to clang."""
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    return tuple(word for word in words if word.startswith(("-D", "-I", "-isystem", "-std")) and word != "-DNDEBUG")


def fingerprint(source: Path, flags: tuple[str, ...], tool_version: str) -> str:
    """Leaves out where the checkout is, so that a fresh clone finds the results."""
    contents = [file.read_text() for file in [ROOT / ".clang-tidy", *with_project_headers(source)]]
    return hashlib.sha256(
        json.dumps([tool_version, " ".join(flags).replace(str(ROOT), ""), contents]).encode()
    ).hexdigest()


def joined(batch: list[Source]) -> str:
    uses = Counter(name for source in batch for name in set(re.findall(r"\w+", source.text)))
    # Headers come first, out of reach of the renaming.
    lines = [line for source in batch for line in re.findall(r"^#include .*", source.text, re.MULTILINE)]
    for number, source in enumerate(batch):
        shared = sorted(name for name in source.private_names if uses[name] > 1)
        lines += [f"#define {name} {name}_{number}" for name in shared]
        lines += [f'#include "{source.path}"  // NOLINT(bugprone-suspicious-include)']
        lines += [f"#undef {name}" for name in shared]
    return "\n".join(
        dict.fromkeys(line if line.startswith("#include") else f"{line} // {n}" for n, line in enumerate(lines))
    )


def check(batch: list[Source]) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        print(joined(batch), file=unit, flush=True)
        main_file = batch[0].path if len(batch) == 1 else unit.name
        command = [CLANG_TIDY, "--quiet", f"--config-file={ROOT}/.clang-tidy", str(main_file), "--", *batch[0].flags]
        result = subprocess.run(command, capture_output=True, text=True)
    if len(batch) > 1 and "[clang-diagnostic-error]" in result.stdout:
        clashing = [
            source
            for source in batch
            if re.search(rf"^{source.path}:\S+ error: .*diagnostic-error", result.stdout, re.MULTILINE)
        ]
        if not 0 < len(clashing) < len(batch):
            clashing = batch[: len(batch) // 2]
        print(f"clang-tidy: checking apart: {' '.join(source.path.name for source in clashing)}", flush=True)
        return check(clashing) & check([source for source in batch if source not in clashing])
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    for source in batch:
        source.passed_marker.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds compile_commands.json")
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT], help="sources or folders")
    options = parser.parse_args()

    CACHE.mkdir(parents=True, exist_ok=True)
    tool_version = subprocess.check_output([CLANG_TIDY, "--version"], text=True).splitlines()[0]
    sources = {}
    for entry in json.loads((options.build / "compile_commands.json").read_text()):
        path, flags = Path(entry["file"]).resolve(), meaningful_flags(entry["command"])
        if path.suffix == ".cpp" and any(path.is_relative_to(wanted.resolve()) for wanted in options.paths):
            sources[path] = Source(path, flags, CACHE / fingerprint(path, flags, tool_version))
    stale = sorted(
        (each for each in sources.values() if not each.passed_marker.exists()), key=lambda s: (s.flags, s.path)
    )
    print(f"clang-tidy: checking {len(stale)} of {len(sources)} files; the others passed before", flush=True)
    groups = [list(group) for _, group in itertools.groupby(stale, key=lambda source: source.flags)]
    batches = [group[at : at + SOURCES_PER_BATCH] for group in groups for at in range(0, len(group), SOURCES_PER_BATCH)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, batches))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

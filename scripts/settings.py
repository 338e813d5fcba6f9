"""Writes the reference in docs/settings.md from the table of settings in a built server: `settings.py build/mayfly`."""

import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "settings.md"
START = "<!-- scripts/settings.py writes from here. -->\n\n"
END = "\n<!-- scripts/settings.py writes up to here. -->\n"


def main(binary: str) -> None:
    reference = subprocess.run([binary, "--print-reference"], check=True, capture_output=True, text=True).stdout
    page = PAGE.read_text()
    PAGE.write_text(page[: page.index(START)] + START + reference + page[page.index(END) :])


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "build/mayfly")

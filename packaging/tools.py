"""Running the programs that do the work."""

import shlex
import subprocess
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent


class PackagingError(Exception):
    """A package cannot be made whole."""


def run(*command: str | Path, folder: Path | None = None) -> str:
    """Returns what the command prints."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    except FileNotFoundError:
        raise PackagingError(f"{words[0]} is not installed") from None
    if done.returncode != 0:
        raise PackagingError(f"{shlex.join(words)} failed:\n{done.stderr or done.stdout}")
    return done.stdout


def write(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)

import re
import subprocess
from pathlib import Path

from rig.installs import INTEROP, REPO
from rig.trial import Trial

SHEBANG = re.compile(rb"#!.*\b(python3|bash|sh)\b")
LANGUAGES = {".py": "python3", ".sh": "sh", ".md": "markdown"}


def run(trial: Trial) -> None:
    """ruff, mypy, shellcheck, cfn-lint and a check of links, over the whole repository."""
    tools = trial.python("lint")
    python = _files_in("python3")
    trial.check("ruff-check", [tools / "ruff", "check", "--no-cache", *python])
    trial.check("ruff-format", [tools / "ruff", "format", "--no-cache", "--diff", *python])

    typed = [file for file in python if not file.is_relative_to(INTEROP / "python")]
    mypy = [str(tools / "mypy"), "--strict", f"--cache-dir={trial.folder / 'mypy'}"]
    trial.check("mypy", [*mypy, "--scripts-are-modules", *typed])

    trial.check("shellcheck", [tools / "shellcheck", *_files_in("bash", "sh")])
    examples = sorted(REPO.glob("examples/*/template.yaml"))
    trial.check("cfn-lint", [tools / "cfn-lint", "template.yaml", *examples])
    trial.check("links", [tools / "python", INTEROP / "rig/links.py", *_files_in("markdown")])


def _files_in(*languages: str) -> list[Path]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=REPO, text=True).split("\0")
    files = (REPO / name for name in names)
    return [file for file in files if file.is_file() and _language(file) in languages]


def _language(file: Path) -> str | None:
    if file.suffix:
        return LANGUAGES.get(file.suffix)
    shebang = SHEBANG.match(file.read_bytes())
    return shebang[1].decode() if shebang else None

"""Install tftm in a virtual environment, and run the demo or the tests there.

Usage: run.py demo, or run.py test [pytest's arguments]. The variable VENV names another folder
than .venv. Any Python 3 can start this file, which then looks for the one that tftm needs.
"""

import hashlib
import os
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERSION = (ROOT / ".python-version").read_text().strip()
VENV = ROOT / os.environ.get("VENV", ".venv")
VENV_PYTHON = str(VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
WITHOUT_TENSORFLOW = {("Darwin", "x86_64"): "Intel Macs", ("Windows", "ARM64"): "Windows on Arm"}
DEMO_TEXTS = [
    "We waited five hours and nobody told us why.",
    "The nurses were lovely, but the toilets were filthy and the meals came cold.",
]


def has_right_version(*python: str) -> bool:
    ask = [*python, "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]
    try:
        return subprocess.run(ask, capture_output=True, text=True).stdout.strip() == VERSION
    except OSError:
        return False


def create_environment() -> None:
    lacking = WITHOUT_TENSORFLOW.get((platform.system(), platform.machine()))
    if lacking:
        sys.exit(f"tftm needs TensorFlow, which has no build for {lacking}.")
    for python in [sys.executable], [f"python{VERSION}"], ["py", f"-{VERSION}"]:
        if has_right_version(*python):
            subprocess.run([*python, "-m", "venv", str(VENV)], check=True)
            return
    sys.exit(
        f"tftm needs Python {VERSION}, the newest that TensorFlow runs on: install it from "
        f"https://www.python.org/downloads/ or with `uv python install {VERSION}`, and try again."
    )


def install(extras: str) -> None:
    if not os.path.exists(VENV_PYTHON):
        create_environment()
    if not has_right_version(VENV_PYTHON):
        sys.exit(f"{VENV} was not made with Python {VERSION}: delete that folder, and try again.")
    # The stamp spares pip's slow check until a list of dependencies changes, or the clone moves.
    lists = [
        (ROOT / name).read_bytes() for name in ("setup.py", "requirements.txt", "constraints.txt")
    ]
    wanted = hashlib.sha256(b"".join([*lists, bytes(ROOT)])).hexdigest()
    stamp = VENV / f"installed{extras}"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing into {VENV}; TensorFlow makes this slow, once.", file=sys.stderr)
        options = ["--quiet", "--disable-pip-version-check", "--constraint=constraints.txt"]
        run("pip", "install", *options, "--editable", f".{extras}")
        stamp.write_text(wanted)


def run(module: str, *arguments: str) -> None:
    subprocess.run([VENV_PYTHON, "-m", module, *arguments], cwd=ROOT, check=True)


def main(job: str = "", *arguments: str) -> None:
    if job == "demo":
        install("")
        run("tftm", "train", "sample", "sample.tftm")
        run("tftm", "predict", "sample.tftm", "--explain", *(f"--text={t}" for t in DEMO_TEXTS))
    elif job == "test":
        install("[dev]")
        run("pytest", "--numprocesses=2", "--dist=loadfile", *arguments)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)

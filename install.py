"""Install minbert into .venv beside this file, on any system. It needs only Python 3.11 or newer."""

import argparse
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROGRAMS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
TORCH = "2.13.0"  # by its exact version, or pip takes a later one than minbert is tested with


def run(*words: object, check: bool = True) -> bool:
    return subprocess.run([PYTHON, "-m", *map(str, words)], cwd=ROOT, check=check).returncode == 0


def pip_install(*words: object) -> None:
    run("pip", "install", "--constraint", Path("requirements", "pins.txt"), *words)


def has_pip() -> bool:
    try:
        return (
            subprocess.run([PYTHON, "-m", "pip", "--version"], capture_output=True, check=False).returncode
            == 0
        )
    except OSError:
        return False


def make_environment() -> None:
    """Also mends one that a stopped or failed install left without pip. Its packages stay."""
    if has_pip():
        return
    for program in PROGRAMS.glob("python*"):
        if not program.exists():  # a link to a Python that is gone, which venv would not replace
            program.unlink()
    try:
        venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    except subprocess.CalledProcessError:
        sys.exit("This Python cannot install pip. On Debian and Ubuntu, install python3-venv and try again.")
    if not has_pip():
        sys.exit(f"The pip in {ROOT / '.venv'} is damaged. Delete that folder and try again.")


def pip_would_bring_needless_cuda() -> bool:
    """On Linux the usual torch is the CUDA build, which is gigabytes. Elsewhere it is for the CPU."""
    if sys.platform != "linux" or shutil.which("nvidia-smi"):
        return False
    asked = [PYTHON, "-m", "pip", "index", "versions", "torch"]
    return f"{TORCH}+cpu" not in subprocess.run(asked, capture_output=True, text=True, check=False).stdout


def install_torch() -> None:
    if pip_would_bring_needless_cuda():
        print("There is no NVIDIA GPU, so torch's smaller CPU build is taken.", flush=True)
        pip_install("uv")  # it knows where PyTorch keeps that build
        if run(
            "uv", "pip", "install", "--python", PYTHON, "--torch-backend=cpu", f"torch=={TORCH}", check=False
        ):
            return
        print("That build cannot be reached. The usual one works as well, and takes several GB.", flush=True)
    pip_install(f"torch=={TORCH}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--extras", default="", help="with commas between, such as export,serve")
    choice.add_argument("--without-torch", action="store_true", help="only what runs and serves an export")
    options = parser.parse_args()
    if sys.version_info < (3, 11):  # noqa: UP036 (this file is run by whatever Python a user has)
        sys.exit("minbert needs Python 3.11 or newer.")
    make_environment()
    try:
        if options.without_torch:
            pip_install("--requirement", Path("requirements", "serve.txt"))
            pip_install("--no-deps", "--editable", ".")
        else:
            install_torch()
            pip_install("--editable", f".[{options.extras}]" if options.extras else ".")
    except subprocess.CalledProcessError:
        sys.exit("The install failed. pip's message above says why.")
    command = "serve EXPORT" if options.without_torch else "demo"
    print(f"Next: {PROGRAMS.relative_to(ROOT) / 'minbert'} {command}")


if __name__ == "__main__":
    main()

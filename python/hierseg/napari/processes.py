"""Long work, in a process of its own.

PyTorch's optimisers load Triton, whose copy of LLVM crashes a process that draws with Mesa's.
`multiprocessing` would run the user's script again, which seldom has a guard against that.
"""

import pickle
import subprocess
import sys
from typing import Any

import hierseg


def run(module: str, *arguments: str, given: bytes = b"") -> str:
    """Run a module, and return what it prints."""
    command = [sys.executable, "-P", "-X", "utf8", "-m", module, *arguments]
    outcome = subprocess.run(command, input=given, capture_output=True)
    if outcome.returncode:
        lines = outcome.stderr.decode(errors="replace").splitlines()
        raise ValueError(lines[-1] if lines else f"{module} was stopped")
    return outcome.stdout.decode(errors="replace").strip()


def train_apart(path: str, arguments: dict[str, Any]) -> str:
    """Save the model that `hierseg.train` makes of some arguments, and return its scores."""
    return run(__name__, path, given=pickle.dumps(arguments))


if __name__ == "__main__":
    try:
        hierseg.train(**pickle.load(sys.stdin.buffer), report=print).save(sys.argv[1])
    except (ValueError, TypeError, OSError, ModuleNotFoundError) as error:
        sys.exit(" ".join(str(error).split()))

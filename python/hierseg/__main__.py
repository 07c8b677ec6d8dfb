"""``python -m hierseg``."""

from hierseg.cli import main

if __name__ == "__main__":
    main(prog_name="hierseg")

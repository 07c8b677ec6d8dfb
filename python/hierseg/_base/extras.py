"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Make a failed import inside the block name the extra that provides it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error.name} is missing: install hierseg with its '{extra}' extra "
            f'(pip install ".[{extra}]" in a clone)',
            name=error.name,
        ) from error

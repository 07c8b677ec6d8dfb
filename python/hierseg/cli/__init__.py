"""The ``hierseg`` program. Each public module here defines one subcommand, as ``command``."""

import gc
import importlib
import pkgutil
import sys
from typing import Any

import click


class _Commands(click.Group):
    """Imports only the subcommand that is called, and reports its failure in one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = (module.name for module in pkgutil.iter_modules(__path__))
        return sorted(name.replace("_", "-") for name in modules if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        is_cold = "numpy" not in sys.modules
        module = importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}")
        if is_cold:  # these modules stay, and searching them for garbage slows a short run
            gc.freeze()
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ValueError, TypeError, OSError, ModuleNotFoundError) as error:
            raise click.ClickException(" ".join(str(error).split())) from error


@click.group(cls=_Commands)
@click.version_option(package_name="hierseg")
def main() -> None:
    """Turn images into hierarchies of regions."""

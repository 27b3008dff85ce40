"""Where the `strategy` command is."""

from pathlib import Path


def installed_command() -> Path | None:
    """The command that was installed with this very package; one on PATH may be another version."""
    site = Path(__file__).parent.parent
    # PREFIX/lib/pythonX.Y/site-packages, or else the folder of `pip install --target`.
    prefix = site.parent.parent.parent if site.name.endswith("-packages") else site
    command = prefix / "bin" / "strategy"
    return command if command.is_file() else None

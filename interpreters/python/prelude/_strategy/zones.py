"""Gives `zoneinfo` the time zones in the archive."""

import io
import zoneinfo
from zoneinfo import _common

import _archive

_FOLDER = "zones/"


def _open_zone(key: str) -> io.BytesIO:
    if _FOLDER + key not in _archive.index:
        raise zoneinfo.ZoneInfoNotFoundError(f"No time zone found with key {key}")
    return io.BytesIO(_archive.read(_FOLDER + key))


def _available_timezones() -> set[str]:
    return {name.removeprefix(_FOLDER) for name in _archive.index if name.startswith(_FOLDER)}


def install() -> None:
    _common.load_tzdata = _open_zone  # type: ignore[assignment]
    zoneinfo.available_timezones = _available_timezones

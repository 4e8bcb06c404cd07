"""Dates, in the user's own time zone."""

from datetime import datetime, timedelta


def due_by(days: int) -> str:
    """The date so many days from now."""
    return (datetime.now().astimezone().date() + timedelta(days=days)).isoformat()


def today() -> str:
    return due_by(0)

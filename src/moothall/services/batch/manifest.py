"""Records which batch wrote an output file, and the file's checksum. It holds digests only, in the data directory."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from moothall.core.chain import digest
from moothall.intake.files import reading
from moothall.services import home


@dataclass(frozen=True)
class Manifest:
    flags_digest: str
    input_path_digest: str
    input_checksum: str | None
    # Before and after the last write, since the process can be killed between updating this and writing the row.
    output_checksums: tuple[str, ...] = ()


def get_manifest_path(output_path: Path) -> Path:
    return home.data_folder() / "batches" / f"{digest(str(output_path.parent.resolve() / output_path.name))[:32]}.json"


def read_manifest(output_path: Path) -> Manifest | None:
    try:
        return TypeAdapter(Manifest).validate_json(get_manifest_path(output_path).read_bytes())
    except OSError, ValidationError:
        return None


def compute_checksum(path: Path) -> str | None:
    """None if the file is missing or empty."""
    with reading(path):
        if not (path.exists() and path.stat().st_size):
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

"""The model file: an archive with a format number. Reading its summary needs no TensorFlow."""

from typing import Any

from tftm.archive import DamagedArchive, read_archive, write_archive
from tftm.errors import UserError
from tftm.files import PathLike

FORMAT = 1


def write_model(path: PathLike, summary: dict[str, Any], state: dict[str, Any]) -> None:
    parts = {"tftm": {"format": FORMAT}, "summary": summary, "state": state}
    write_archive(path, parts, compress=True)


def read_model(path: PathLike, *parts: str) -> list[dict[str, Any]]:
    """Some of a model file's parts: "summary", "state" or both."""
    try:
        [header] = read_archive(path, ["tftm"])
        version = header.get("format") if isinstance(header, dict) else None
        if not isinstance(version, int):
            raise DamagedArchive("no format number")
        if version > FORMAT:
            raise UserError(
                f"{path} is in model format {version}, newer than {FORMAT}; upgrade tftm"
            )
        return read_archive(path, parts)
    except DamagedArchive as error:
        raise UserError(f"{path} is damaged or is not a tftm model file") from error
    except OSError as error:
        raise UserError(f"cannot read the model {path}: {error.strerror}") from error

"""Arrays and a JSON header in one .npz file. Nothing is pickled, so opening one runs no code."""

import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy

from rl_envs.files.atomic import FileName, replacing

MAX_BYTES = 2**33
HEADER = "header.json"
# zipfile raises RuntimeError for a member that looks encrypted, and OSError for one before the file's start.
DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, LookupError, OSError, RuntimeError, TokenError, ValueError


def write(
    path: FileName, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Save to exactly `path`. `kind` says what the file holds, and `version` in which layout."""
    text = json.dumps({"kind": kind, "version": version, "header": dict(header)})
    _check_size(path, len(text) + sum(np.asarray(array).nbytes + 4096 for array in arrays.values()))
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), text)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(array), allow_pickle=False)


def read(path: FileName, kind: str, version: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and arrays of a file of this `kind`, saved in this `version` or an older one."""
    with Path(path).expanduser().open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            if (names := archive.namelist()) and all(name.endswith(".npy") for name in names):
                listing = ", ".join(name.removesuffix(".npy") for name in names[:10])
                raise PlainArrays(f"{path} holds plain arrays ({listing}), not a saved {kind}")
            found = json.loads(archive.read(HEADER))
            wanted = found["kind"] == kind and found["version"] <= version
            members = [member for member in archive.infolist() if wanted and member.filename != HEADER]
            arrays = {member.filename.removesuffix(".npy"): _array(archive, member) for member in members}
            header = dict(found["header"])
        except (PlainArrays, TooLarge):
            raise
        except (*DAMAGE, SyntaxError, TypeError) as error:
            raise ValueError(f"{path} is damaged, or is not a saved {kind}: {error}") from None
    if found["kind"] != kind:
        raise ValueError(f"{path} holds a saved {found['kind']}, not a saved {kind}")
    if not wanted:
        raise ValueError(
            f"{path} is in format {found['version']}, newer than the {version} that this release reads: "
            "upgrade watermelon-rl"
        )
    return header, arrays


class PlainArrays(ValueError):
    """The file is from `numpy.savez`."""


class TooLarge(ValueError):
    pass


def _check_size(path: FileName, size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(f"{path} takes {size / 2**30:,.1f} GiB, past the limit of {MAX_BYTES >> 30} GiB")


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    # NumPy allocates whatever an array's own header claims, so hold that against the member's size first.
    with archive.open(member) as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        claimed, held = math.prod(shape) * dtype.itemsize, member.file_size - file.tell()
        if claimed != held:
            raise ValueError(f"{member.filename} claims {claimed:,} bytes but holds {held:,}")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)

"""Downloads of the public data sets that the recipes train on.

Addresses are pinned to a commit, and checksums are git blob ids, so `git hash-object FILE` checks a
file by hand. A download takes its final name only once its checksum is right.
"""

import errno
import hashlib
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

from minbert.errors import MinbertError, quoted
from minbert.runtime import atomic
from minbert.runtime.cache import cache_folder

Progress = Callable[[str, int, int | None], None]  # file name, bytes so far, total if the server gives it

TIMEOUT_SECONDS = 30.0  # of silence, not for the whole file
CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class RemoteFile:
    name: str  # in the cache, and on a mirror
    url: str
    checksum: str


@dataclass(frozen=True)
class Dataset:
    credit: str
    terms: str
    files: tuple[RemoteFile, ...]


_COURSE = (
    "https://raw.githubusercontent.com/gpoesia/minbert-default-final-project/"
    "7ac8260577fc12a86c7aaf38918056c30054ef39/data"
)
_COURSE_CHECKSUMS = {
    "ids-sst-train.csv": "9cb7333cb1dae49c2bd2a4b56a24882a6e8704b5",
    "ids-sst-dev.csv": "3171aa629a340809d2db4a50df8f6e5ec9420ab0",
    "ids-sst-test-student.csv": "bbd2313758825f86e24416d6aad64cd93370cf7a",
    "quora-train.csv": "a3b5546f6a0e65b60a328a5d294d1038f5bed1da",
    "quora-dev.csv": "de7cfa32428fd470b93f778fccc45a619e01336f",
    "quora-test-student.csv": "f257ef00558555afb50819578a58205732b16354",
    "sts-train.csv": "12b17760e7795fee35aeeabc290d5651de02622a",
    "sts-dev.csv": "9392860e584717976b8d817cc40c9e6ceeec27e0",
    "sts-test-student.csv": "25f0cf8fafdd1f82b9e2bb460c708af34341ce60",
    "ids-cfimdb-train.csv": "cd57bcbd2f7214ea6dd1783d3e885d324b1f478d",
    "ids-cfimdb-dev.csv": "8a0f5dcf3d40189b96c801a12cd79bf8003e61de",
    "ids-cfimdb-test-student.csv": "1e789c709b3ca0511f027a309b6d8bd21cde41b2",
}
_SEMEVAL = (
    "https://raw.githubusercontent.com/brmson/dataset-sts/"
    "e1d3375f5b3bc24f21aa4e46f96eb379e9fc1081/data/sts/semeval-sts"
)

DATASETS: dict[str, Dataset] = {
    "cs224n": Dataset(
        credit=(
            "SST: Socher et al. 2013. Quora: Iyer, Dandekar and Csernai 2017. "
            "STS: Agirre et al. 2012-16, Cer et al. 2017. Splits and CFIMDB: Stanford CS224N."
        ),
        terms="The Quora pairs are for non-commercial use. Each source keeps its own terms and credit.",
        files=tuple(
            RemoteFile(name, f"{_COURSE}/{name}", checksum) for name, checksum in _COURSE_CHECKSUMS.items()
        ),
    ),
    "semeval": Dataset(
        credit="SemEval STS: Agirre et al. 2015, 2016. Collected in brmson/dataset-sts.",
        terms="Released for the SemEval shared tasks. Check the organisers' terms for any use but research.",
        # From the years' folders: the copies in all/ are symbolic links, which download as a path.
        files=(
            RemoteFile(
                "2015.images.test.tsv",
                f"{_SEMEVAL}/2015/images.test.tsv",
                "a9ac096ea43dd15161d54e103d0f0b1437b34714",
            ),
            RemoteFile(
                "2016.headlines.test.tsv",
                f"{_SEMEVAL}/2016/headlines.test.tsv",
                "9cb0b9f411dec356896601e1e0bc57dc9b6ecf2e",
            ),
        ),
    ),
}


def blob_id(path: Path) -> str:
    """What `git hash-object` prints for the file."""
    header = b"blob %d\0" % path.stat().st_size
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(header, usedforsecurity=False)).hexdigest()


def fetch(name: str, *, mirror: str | None = None, progress: Progress | None = None) -> Path:
    """Download the files of a data set that are missing or wrong, and return its folder.

    `mirror` is the address of a folder that holds the files under their names in the cache.
    """
    if name not in DATASETS:
        raise MinbertError(f'There is no data set "{name}". Choose one of {quoted(DATASETS)}.')
    if mirror is not None and not mirror.lower().startswith(("http://", "https://")):
        raise MinbertError(f'The mirror "{mirror}" is not a web address. Start it with http:// or https://.')
    folder = cache_folder() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file in DATASETS[name].files:
            target = folder / file.name
            if target.is_file() and blob_id(target) == file.checksum:
                continue
            target.unlink(missing_ok=True)  # so that a failed download leaves no wrong file to train on
            url = file.url if mirror is None else f"{mirror.rstrip('/')}/{file.name}"
            _download(url, target, file.checksum, progress)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise MinbertError(
                f"The disk that holds {folder} is full. "
                "Free some space, or set MINBERT_CACHE to a folder on another disk."
            ) from error
        raise MinbertError(
            f"Cannot use {error.filename or folder}: {error.strerror or error}. "
            "Set MINBERT_CACHE to a folder that you can write to."
        ) from error
    return folder


def _download(url: str, target: Path, checksum: str, progress: Progress | None) -> None:
    with atomic.drafting(target) as draft:
        with draft.open("wb") as out, closing(_chunks(url)) as chunks:
            for chunk, total in chunks:
                out.write(chunk)
                if progress:
                    progress(target.name, out.tell(), total)
        if (found := blob_id(draft)) != checksum:
            raise MinbertError(
                f"{url} sent the wrong content: its checksum is {found}, not {checksum}. "
                "Try again, or use a mirror that has the original file."
            )


def _chunks(url: str) -> Generator[tuple[bytes, int | None], None, None]:
    """The body in pieces, each with the total size. Apart from writing, as disks raise OSError too."""
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            total = response.length
            while chunk := response.read(CHUNK_BYTES):
                yield chunk, total
            if response.length:  # bytes still owed: a sized read takes an early close for the end
                raise IncompleteRead(b"", response.length)
    except HTTPError as error:
        error.close()
        passing = error.code == 429 or error.code >= 500
        fix = "Try again later, or use" if passing else "Check the address, or use"
        raise MinbertError(
            f"{url} answered HTTP {error.code} ({error.reason}). {fix} a mirror that has the file."
        ) from error
    except IncompleteRead as error:
        raise MinbertError(
            f"The download of {url} was cut short. Try again: finished files are kept."
        ) from error
    except (OSError, HTTPException, ValueError) as error:  # ValueError: a malformed address
        reason = error.reason if isinstance(error, URLError) else error
        raise MinbertError(
            f"Cannot download {url}: {reason}. Check the address and your connection, or use a mirror."
        ) from error

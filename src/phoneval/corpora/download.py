"""Downloading and unpacking so that nothing broken passes as complete."""

import gzip
import http.client
import shutil
import sys
import tarfile
import urllib.error
import urllib.request
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

from phoneval.errors import NotReadyError, PhonevalError, require, some
from phoneval.progress import progress

_MEGABYTE = 1 << 20
_TIMEOUT_SECONDS = 60
_RESUME = "Run the same command again to resume."


def download(url: str, path: Path) -> None:
    """Add to `path` whatever it lacks, or start again if the server sends no ranges."""
    have = path.stat().st_size if path.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    try:
        with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as reply:
            resumed = reply.status == HTTPStatus.PARTIAL_CONTENT
            with path.open("ab" if resumed else "wb") as file, _megabytes(reply.length) as advance:
                while block := reply.read(_MEGABYTE):
                    file.write(block)
                    advance(1)
            if reply.length:
                raise PhonevalError(f"{url} broke off {reply.length:,} bytes early. {_RESUME}")
    except urllib.error.HTTPError as error:
        if not (have and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE):
            raise PhonevalError(f"cannot download {url}: {error}") from None
    except (OSError, http.client.HTTPException) as error:
        raise PhonevalError(f"cannot download {url}: {error}. {_RESUME}") from None


@contextmanager
def _megabytes(size: int | None) -> Iterator[Callable[[int], None]]:
    if size is not None:
        with progress("Downloading, in MB", -(-size // _MEGABYTE)) as advance:
            yield advance
        return
    done = 0

    def count(more: int) -> None:
        nonlocal done
        done += more
        if done % 50 == 0:
            print(f"Downloading: {done:,} MB so far", file=sys.stderr, flush=True)

    yield count


def unpack(archive: Path, folder: Path) -> str | None:
    """Write the plain files below a .tar.gz's top folder, and return its git commit, if any."""
    try:
        with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            for member in tar:
                below_top = member.name.partition("/")[2]
                # Links are never made, so none can lead a later file outside.
                if below_top and member.isfile() and (content := tar.extractfile(member)):
                    target = _inside(folder, below_top)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with target.open("wb") as file:
                        shutil.copyfileobj(content, file)
            while stream.read(_MEGABYTE):
                pass  # gzip checks its checksum only at the very end.
            return tar.pax_headers.get("comment")
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise PhonevalError(
            f"the download is damaged ({error}). Run the same command to start it again."
        ) from None


def _inside(folder: Path, name: str) -> Path:
    path = (folder / name).resolve()
    if folder.resolve() not in path.parents:
        raise PhonevalError(f"the download is refused: {name!r} would lie outside its folder")
    return path


def download_from_hub(repository: str, staging: Path) -> tuple[Path, str]:
    """Get a data set's current revision, and return its folder and that revision."""
    require("data", "Fetching from the Hugging Face Hub", "huggingface_hub", "pyarrow")
    from huggingface_hub import HfApi

    api = HfApi()
    with _hub_errors(repository):
        revision = str(api.dataset_info(repository, timeout=_TIMEOUT_SECONDS).sha)
        # A folder for each revision, so that a resumed download never mixes two.
        folder = _inside(staging, revision)
        api.snapshot_download(repository, repo_type="dataset", revision=revision, local_dir=folder)
        checked = api.verify_repo_checksums(
            repository, repo_type="dataset", revision=revision, local_dir=folder
        )
    if damaged := [*(each["path"] for each in checked.mismatches), *checked.missing_paths]:
        for name in damaged:
            _inside(folder, name).unlink(missing_ok=True)
        raise PhonevalError(f"{some(damaged)} arrived damaged. {_RESUME}")
    return folder, revision


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    from huggingface_hub.errors import RepositoryNotFoundError

    try:
        yield
    except RepositoryNotFoundError:
        raise NotReadyError(
            f"the data set {repository} is gated, private or gone. Accept its terms on its "
            "Hugging Face page, and set HF_TOKEN to your access token."
        ) from None
    except Exception as error:  # The HTTP client, and so its errors, differ between versions.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise PhonevalError(f"cannot download {repository}: {reason}. {_RESUME}") from None

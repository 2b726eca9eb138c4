"""Downloads from the Hugging Face Hub, with its failures put in plain words."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging import WARNING
from pathlib import Path

from huggingface_hub import (
    constants,
    errors,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    logging,
    try_to_load_from_cache,
)

from minbert.errors import MinbertError
from minbert.runtime.console import say
from minbert.text.published import OPTION_FILES, VOCABULARIES


def fetch_description(name: str, revision: str | None) -> Path:
    """The folder with an encoder's config.json and vocabulary. Its name is the commit."""
    with _explained(name):
        folder = _fetch(name, "config.json", revision).parent
    if any(all((folder / file).is_file() for file in files) for files in VOCABULARIES):
        return folder
    # The vocabulary comes last, so that having it means having the options too: without them a cased
    # encoder would silently get lowercased text.
    fetch_options(name, folder)
    if not any(all(fetch_optional(name, file, folder) for file in files) for files in VOCABULARIES):
        raise MinbertError(f"{name} has no tokenizer on the Hub. Choose another encoder.")
    return folder


def fetch_options(name: str, folder: Path) -> None:
    """The files beside a vocabulary that change its tokens."""
    for file in OPTION_FILES:
        fetch_optional(name, file, folder)


def fetch_optional(name: str, file: str, folder: Path) -> Path | None:
    """A file that the encoder may lack. `folder` is from `fetch_description`. The Hub is asked once."""
    # The library's own note that a file is absent. It leaves none when the answer comes from a mirror.
    absent = folder.parent.with_name(".no_exist") / folder.name / file
    if (folder / file).is_file():
        return folder / file
    if absent.is_file():
        return None
    with _explained(name):
        try:
            return _fetch(name, file, folder.name)
        except errors.HfHubHTTPError as error:
            if not _is_absent(error) or isinstance(error, errors.RepositoryNotFoundError):
                raise
    with suppress(OSError):  # a cache may be read-only
        absent.parent.mkdir(parents=True, exist_ok=True)
        absent.touch()
    return None


def _fetch(name: str, file: str, revision: str | None) -> Path:
    # The cache is asked first: it spares an offline user the wait, and a rerun a changed encoder.
    cached = try_to_load_from_cache(name, file, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    if file == "config.json" and not constants.HF_HUB_OFFLINE:
        say(f"Downloading {name}.")
    _ask_once(name, file, revision)
    if file.endswith((".safetensors", ".bin")):
        say(f"Downloading {file} of {name}.")
    return Path(hf_hub_download(name, file, revision=revision))


def _ask_once(name: str, file: str, revision: str | None) -> None:
    """Where there is no network, the library would go on trying for 25 seconds."""
    try:
        get_hf_file_metadata(hf_hub_url(name, file, revision=revision))
    except errors.HfHubHTTPError as error:
        if error.response.status_code in (401, 403, 404):  # a Hub that is only busy gets the retries
            raise


def _is_absent(error: BaseException) -> bool:
    return isinstance(error, errors.HfHubHTTPError) and error.response.status_code == 404


@contextmanager
def _explained(name: str) -> Iterator[None]:
    verbosity = logging.get_verbosity()
    if verbosity == WARNING:  # the default, at which each retry prints two lines
        logging.set_verbosity_error()
    try:
        with warnings.catch_warnings():  # Windows allows few users links, and the copies serve as well
            warnings.filterwarnings("ignore", message=".*cache-system uses symlinks")
            yield
    except Exception as error:  # the HTTP client's own errors pass through the library
        raise MinbertError(_in_plain_words(name, error)) from error
    finally:
        logging.set_verbosity(verbosity)


def _in_plain_words(name: str, error: Exception) -> str:
    if isinstance(error, errors.GatedRepoError):
        return (
            f'The encoder "{name}" is gated. Accept its terms on its page of the Hugging Face Hub, and then '
            "log in with: hf auth login"
        )
    unknown = errors.HFValidationError | errors.RepositoryNotFoundError | errors.RevisionNotFoundError
    if isinstance(error, unknown) or _is_absent(error):
        return (
            f'The encoder "{name}" is neither a folder nor a model that the Hub lets you read. Check the '
            'spelling and revision; a Hub name looks like "google-bert/bert-base-uncased". For a private '
            "model, log in with: hf auth login"
        )
    cause = "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else type(error).__name__
    if isinstance(error, errors.HfHubHTTPError):
        cause = f"it answered with status {error.response.status_code}"
    return (
        f'Could not download the encoder "{name}" from the Hugging Face Hub ({cause}). '
        "Check the name and the network, or set encoder to a folder that holds it."
    )

"""Downloads from the Hugging Face Hub, with its failures put in plain words."""

from collections.abc import Iterator
from contextlib import contextmanager
from logging import WARNING
from pathlib import Path

from huggingface_hub import constants, errors, hf_hub_download, logging, try_to_load_from_cache

from minbert.errors import MinbertError
from minbert.runtime.console import say
from minbert.spec.stored import WEIGHTS_FILE


def fetch_description(name: str, revision: str | None) -> Path:
    """The folder with an encoder's config.json and tokenizer. Its name is the commit."""
    with _explained(name):
        folder = _fetch(name, "config.json", revision).parent
        if (folder / "tokenizer.json").is_file() or (folder / "vocab.txt").is_file():
            return folder
        if _fetch_if_there(name, "tokenizer.json", folder.name):
            return folder
        # Older encoders have only a vocabulary. It comes last, so that having it means having the options
        # too: without them a cased encoder would silently get lowercased text.
        _fetch_if_there(name, "tokenizer_config.json", folder.name)
        _fetch(name, "vocab.txt", folder.name)
        return folder


def fetch_weights(name: str, revision: str | None) -> Path:
    with _explained(name):
        return _fetch(name, WEIGHTS_FILE, revision)


def fetch_optional(name: str, file: str, folder: Path) -> Path | None:
    """A file that the encoder may lack. `folder` is from `fetch_description`. The Hub is asked once."""
    # The library's own note that a file is absent. It leaves none when the answer comes from a mirror.
    absent = folder.parent.with_name(".no_exist") / folder.name / file
    if absent.is_file():
        return None
    with _explained(name):
        if _fetch_if_there(name, file, folder.name):
            return folder / file
        absent.parent.mkdir(parents=True, exist_ok=True)
        absent.touch()
        return None


def _fetch(name: str, file: str, revision: str | None) -> Path:
    # The cache is asked first: it spares an offline user the retries, and a rerun a changed encoder.
    cached = try_to_load_from_cache(name, file, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    if (
        file in ("config.json", WEIGHTS_FILE) and not constants.HF_HUB_OFFLINE
    ):  # retries can take half a minute
        say(f"Downloading {file} of {name}.")
    return Path(hf_hub_download(name, file, revision=revision))


def _fetch_if_there(name: str, file: str, revision: str) -> bool:
    try:
        _fetch(name, file, revision)
    except errors.EntryNotFoundError as error:
        if not _is_absent(error):
            raise
        return False
    return True


def _is_absent(error: BaseException) -> bool:
    """Whether the server said so. The library reports a mirror's plain 404 as it does a lost connection."""
    answers = [e.response for e in (error, error.__cause__) if isinstance(e, errors.HfHubHTTPError)]
    return any(answer.status_code == 404 for answer in answers)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    verbosity = logging.get_verbosity()
    if verbosity == WARNING:  # the default, at which each retry prints two lines
        logging.set_verbosity_error()
    try:
        yield
    except (errors.HFValidationError, errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise MinbertError(
            f'The encoder "{name}" is neither a folder nor a model that the Hub lets you read. Check the '
            'spelling and revision; a Hub name looks like "google-bert/bert-base-uncased".'
        ) from error
    except Exception as error:  # the HTTP client's own errors pass through the library
        if _is_absent(error):
            raise MinbertError(
                f'The Hub has no "{name}" with the files that minbert needs: config.json, a tokenizer and '
                f"{WEIGHTS_FILE} (pickled weights are not read). Check the name, or choose another encoder."
            ) from error
        raise MinbertError(
            f'Could not download the encoder "{name}" from the Hugging Face Hub ({type(error).__name__}). '
            "Check the name and the network, or set encoder to a folder that holds it."
        ) from error
    finally:
        logging.set_verbosity(verbosity)

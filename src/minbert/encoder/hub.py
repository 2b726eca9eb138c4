"""Downloads from the Hugging Face Hub, with its failures put in plain words."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

from minbert.errors import MinbertError
from minbert.inference.spec import WEIGHTS_FILE


def fetch_description(name: str, revision: str | None) -> Path:
    """The folder with an encoder's config.json and tokenizer. Its name is the commit."""
    with _explained(name):
        folder = _fetch(name, "config.json", revision).parent
        # Older encoders have only a vocabulary. Offline, a file that was never there looks unreachable.
        with suppress(errors.EntryNotFoundError):
            _fetch(name, "tokenizer.json", folder.name)
            return folder
        _fetch(name, "vocab.txt", folder.name)
        with suppress(errors.EntryNotFoundError):
            _fetch(name, "tokenizer_config.json", folder.name)
        return folder


def fetch_weights(name: str, revision: str | None) -> Path:
    with _explained(name):
        return _fetch(name, WEIGHTS_FILE, revision)


def _fetch(name: str, file: str, revision: str | None) -> Path:
    # The cache is asked first: it spares an offline user the retries, and a rerun a changed encoder.
    cached = try_to_load_from_cache(name, file, revision=revision)
    return Path(cached if isinstance(cached, str) else hf_hub_download(name, file, revision=revision))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (errors.HFValidationError, errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise MinbertError(
            f'The encoder "{name}" is neither a folder nor a model that the Hub lets you read. Check the '
            'spelling and revision; a Hub name looks like "google-bert/bert-base-uncased".'
        ) from error
    except errors.RemoteEntryNotFoundError as error:
        raise MinbertError(
            f'"{name}" lacks a file that minbert needs: config.json, a tokenizer, or {WEIGHTS_FILE} '
            "(pickled weights are not read). Choose another encoder."
        ) from error
    except Exception as error:  # the HTTP client's own errors pass through the library
        raise MinbertError(
            f'Could not download the encoder "{name}" from the Hugging Face Hub ({type(error).__name__}). '
            "Check the name and the network, or set encoder to a folder that holds it."
        ) from error

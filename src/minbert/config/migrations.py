"""A stored config or checkpoint repeats its run under every later release.

A new key whose default changes what a run learns gets a new version here, with what earlier runs did.
"""

from typing import Any

from minbert.errors import MinbertError

VERSION_KEY, CONFIG_VERSION = "format_version", 3
# The [train] keys that each version added, with the values that do as the version before did.
_ADDED: dict[int, dict[str, Any]] = {
    2: {"tune": "encoder", "split": "position", "folds": 1, "keep": "best"},
    3: {"near_copies": False, "strip": [], "long_texts": "cut", "continue_trial": False},
}
# Versions 1 and 2 do not state themselves. Training wrote every one of these keys, which a person does not.
_ALWAYS_STORED = {"only", "pass_tokens", "betas", "eps", "keep_leaks", "tensorboard", "stages", "weighting"}


def implied_by(version: int) -> dict[str, Any]:
    """The [train] keys that a run of this version did not have."""
    return {key: value for added, keys in _ADDED.items() if added > version for key, value in keys.items()}


def migrated(tree: dict[str, Any]) -> dict[str, Any]:
    """A config in today's terms. One that a person wrote is left as it is."""
    train, rest = tree.get("train"), {key: value for key, value in tree.items() if key != VERSION_KEY}
    is_stored = isinstance(train, dict) and train.keys() >= _ALWAYS_STORED
    version = tree.get(VERSION_KEY, (2 if "tune" in tree["train"] else 1) if is_stored else CONFIG_VERSION)
    if version not in range(1, CONFIG_VERSION + 1):
        raise MinbertError(
            f"This config has {VERSION_KEY} = {version}, and this minbert reads up to {CONFIG_VERSION}. "
            "Upgrade minbert."
        )
    return rest | {"train": implied_by(version) | train} if isinstance(train, dict) else rest

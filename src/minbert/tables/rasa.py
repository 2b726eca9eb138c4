"""Rasa's training data: YAML with a list of examples for each intent."""

import re
from collections.abc import Iterator
from typing import Any

from minbert.errors import MinbertError
from minbert.tables import limits
from minbert.tables.records import keyed_table
from minbert.tables.table import Table
from minbert.tables.text import TextFile

_NLU = re.compile(r"^nlu:[ \t]*(#.*)?$", re.MULTILINE)
_ENTITY = re.compile(r"\[([^\[\]]*)\](\([^()]*\)|\{[^{}]*\}|\[\{[^\[\]]*\}\])")
_START_CHARACTERS = 4096


def read_rasa(file: TextFile) -> Table | None:
    """None for a file that is not YAML. The columns are `text` and `intent`."""
    if not _NLU.search(file.start(_START_CHARACTERS)):
        if file.path.suffix.lower() in (".yml", ".yaml"):
            raise MinbertError(
                f"{file.name} is YAML, of which only Rasa's nlu is read. Save it as CSV or JSON."
            )
        return None
    import yaml

    size = file.path.stat().st_size
    limits.check_size(file.name, size, limits.YAML_BYTES, "a YAML document", "Save it as CSV.")
    try:
        # Nodes know their lines, and no objects are built from them.
        document = yaml.compose(file.whole(), yaml.SafeLoader)
        records = list(_examples(dict(_fields(document))["nlu"]))
    except (yaml.YAMLError, RecursionError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise MinbertError(f"{file.name} is not YAML as Rasa writes it: {error}") from None
    return keyed_table(file.name, "line", lambda: records)


def _fields(mapping: Any) -> Iterator[tuple[str, Any]]:
    return ((key.value, value) for key, value in mapping.value)


def _examples(blocks: Any) -> Iterator[tuple[int, dict[str, str]]]:
    """Synonyms, patterns and lookup tables are passed over. So is what an alias repeats."""
    by_intent = (
        fields for block in dict.fromkeys(blocks.value) if "intent" in (fields := dict(_fields(block)))
    )
    for examples, intent in {fields["examples"]: fields["intent"].value for fields in by_intent}.items():
        if isinstance(examples.value, str):
            lines = enumerate(map(str.strip, examples.value.split("\n")), examples.start_mark.line + 2)
            texts = [(line, text[1:]) for line, text in lines if text.startswith("-")]
        else:
            nodes = (
                item if isinstance(item.value, str) else dict(_fields(item))["text"]
                for item in examples.value
            )
            texts = [(node.start_mark.line + 1, node.value) for node in dict.fromkeys(nodes)]
        for line, text in texts:
            yield line, {"text": _ENTITY.sub(r"\1", text).strip(), "intent": intent.strip()}

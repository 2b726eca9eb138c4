"""Sets of labels as Python, NumPy and PyTorch print them."""

import re

_QUOTED = r"""(?:'[^']*'|"[^"]*")"""
_SCALAR = re.compile(rf"np\.\w+\(({_QUOTED}|[\d.]+)\)|np\.(True|False)_", re.IGNORECASE)
_COLLECTION = re.compile(
    r"(?:array|tensor)\(\[(.*)\](?:,\s+dtype=.*)?\)"
    rf"|\(({_QUOTED},(?: {_QUOTED},?)*)\)|\{{({_QUOTED}(?:, {_QUOTED})*)\}}|set\(\)|\(\)",
    re.DOTALL | re.IGNORECASE,
)


def as_a_list(text: str) -> str:
    """An array, a tuple or a set, written as a plain list. Any other text comes back as it is."""
    if not text.endswith(("]", ")", "}")):
        return text
    text = _SCALAR.sub(lambda found: found[1] or found[2], text)
    found = _COLLECTION.fullmatch(text)
    return f"[{''.join(found.groups(''))}]" if found else text

"""Where release 1.0.0 kept these, for programs that import them from here."""

from minbert.spec.model import EXPORT_VERSION, FORMAT_VERSION, ModelSpec

__all__ = ["EXPORT_VERSION", "FORMAT_VERSION", "ModelSpec"]

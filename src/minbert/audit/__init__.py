"""What is worth knowing about a run's data before it trains. These modules find things and print nothing."""

from minbert.audit.finding import Finding
from minbert.audit.overview import Audit, audit

__all__ = ["Audit", "Finding", "audit"]

"""What is worth knowing about a run's data before it trains. These modules find things and print nothing."""

from minbert.workflows.audit.finding import Finding
from minbert.workflows.audit.overview import Audit, audit

__all__ = ["Audit", "Finding", "audit"]

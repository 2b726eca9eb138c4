"""`minbert init`: look at labelled tables and write a first config for them. docs/init.md has the rules."""

from minbert.workflows.init.proposal import Proposal
from minbert.workflows.init.run import init

__all__ = ["Proposal", "init"]

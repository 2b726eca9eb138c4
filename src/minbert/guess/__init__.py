"""`minbert init`: look at labelled tables and propose a first config for them. docs/init.md has the rules."""

from minbert.guess.proposal import Proposal
from minbert.guess.run import init

__all__ = ["Proposal", "init"]

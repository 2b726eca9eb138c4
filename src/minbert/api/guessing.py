"""`init`, whose work is all in `minbert.guess`."""

from minbert import guess
from minbert.api.arguments import checks_arguments

init = checks_arguments(guess.init)

import sys

from serigraph.cli import run

sys.exit(run())

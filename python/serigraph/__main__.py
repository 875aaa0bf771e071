import sys

from serigraph.cli import main

sys.exit(main())

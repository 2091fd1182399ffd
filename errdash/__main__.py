import sys

from errdash.cli import main

sys.exit(main())

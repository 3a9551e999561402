"""The Action's steps, by name. Only `plan` runs before Decisis is installed, so each is imported when it is wanted."""

import sys
from importlib import import_module

sys.exit(import_module(sys.argv[1]).main())

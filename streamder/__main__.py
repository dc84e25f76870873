import sys

from streamder.cli import main

sys.exit(main())

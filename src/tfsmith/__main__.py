import sys

from tfsmith.cli import main

sys.exit(main())

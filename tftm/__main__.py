import sys

from tftm.cli.main import main

sys.exit(main())

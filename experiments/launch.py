"""`python -m experiments.launch ARGS` is `islands run ARGS`."""

import sys

from experiments.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])

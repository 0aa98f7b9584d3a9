#!/bin/sh
# Installs tftm with its test tools and runs the tests. Arguments go to pytest.
set -e
EXTRAS="[dev]"
. "$(dirname "$0")/environment.sh"
python -m pytest --numprocesses=2 --dist=loadfile "$@"

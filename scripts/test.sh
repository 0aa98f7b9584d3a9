#!/bin/sh
# Installs tftm with its test tools and runs the tests. Arguments go to pytest.
exec "${PYTHON:-python3}" "$(dirname "$0")/run.py" test "$@"

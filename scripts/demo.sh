#!/bin/sh
# Installs tftm, trains on the bundled sample and suggests labels for two new comments.
exec "${PYTHON:-python3}" "$(dirname "$0")/run.py" demo

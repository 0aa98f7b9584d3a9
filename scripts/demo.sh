#!/bin/sh
# Installs tftm, trains on the bundled sample and suggests labels for two new comments.
set -e
. "$(dirname "$0")/environment.sh"
tftm train sample sample.tftm
tftm predict sample.tftm --explain \
    --text="We waited five hours and nobody told us why." \
    --text="The nurses were lovely, but the toilets were filthy and the meals came cold."

# Sourced by the other scripts: makes a virtual environment, installs tftm in it and activates it.
# VENV names its folder, PYTHON the interpreter (3.11 or later), and EXTRAS any of setup.py's extras.
cd "$(dirname "$0")/.."
VENV=${VENV:-.venv}
[ -x "$VENV/bin/python" ] || "${PYTHON:-python3}" -m venv "$VENV"
. "$VENV/bin/activate"
wanted="$(cat setup.py requirements.txt | cksum) $PWD"
if [ "$(cat "$VENV/installed${EXTRAS:-}" 2>/dev/null)" != "$wanted" ]; then
    echo "Installing into $VENV; TensorFlow makes this take a few minutes, once." >&2
    python -m pip install --quiet --disable-pip-version-check --editable ".${EXTRAS:-}"
    echo "$wanted" > "$VENV/installed${EXTRAS:-}"
fi

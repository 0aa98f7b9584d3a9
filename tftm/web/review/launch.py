"""Opening the page in the user's browser."""

import html
import os
import sys
import threading
import webbrowser
from pathlib import Path


def has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    return sys.platform in ("darwin", "win32") or bool(
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    )


def open_in_browser(address: str, private_folder: Path) -> None:
    """By way of a file, as other users can read a browser's command line."""
    page = private_folder / "review.html"
    page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">', "utf-8")
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()

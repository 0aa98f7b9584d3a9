"""Opening the page in the user's browser."""

import html
import os
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    return sys.platform in ("darwin", "win32") or bool(
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    )


@contextmanager
def open_in_browser(address: str) -> Iterator[None]:
    """Open the address by way of a private file, which is removed when the block ends.

    The address holds the secret token, and other users can read a browser's command line.
    """
    # Ubuntu's snap browsers can read neither the temporary folder nor hidden ones in the home.
    in_home = sys.platform == "linux" and os.access(Path.home(), os.W_OK)
    with TemporaryDirectory(prefix="tftm-review-", dir=Path.home() if in_home else None) as folder:
        page = Path(folder, "review.html")
        redirect = f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">'
        page.write_text(redirect, "utf-8")
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield

"""A real server on loopback, in a thread of the test's process."""

import queue
import threading
from contextlib import contextmanager

from tftm.web.hosting import Server, reserve


@contextmanager
def running(app, **options):
    """Gives the server's address."""
    announced = queue.Queue()
    with reserve("127.0.0.1", 0) as listener:
        server = Server(app, listener, announced.put, **options)
        thread = threading.Thread(target=server.run_until_stopped)
        thread.start()
        try:
            yield announced.get(timeout=60)
        finally:
            server.should_exit = True
            thread.join()

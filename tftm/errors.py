"""What tftm tells its users: notices, and the one exception for mistakes that they can mend."""

import logging

logger = logging.getLogger("tftm")


class UserError(ValueError):
    """Bad input, settings or files. The message is one line and names the cause."""

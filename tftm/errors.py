"""The one exception type for mistakes that a user can put right."""


class UserError(ValueError):
    """Bad input, settings or files. The message is one line and names the cause."""

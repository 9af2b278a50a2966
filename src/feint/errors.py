"""The one exception that users are meant to catch."""


class FeintError(ValueError):
    """Bad input. The message names the file or option, the place and the cause."""

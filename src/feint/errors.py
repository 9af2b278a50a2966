"""The one exception that users are meant to catch."""


class FeintError(ValueError):
    """Bad input. The message names the file or option, the place and the cause."""


class ModelUnavailable(FeintError):
    """The model can take no more queries. Unlike a failure on one text, this ends the run."""

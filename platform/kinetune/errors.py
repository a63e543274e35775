"""The error that users see."""


class UserError(ValueError):
    """A problem that the user can put right. The message names the input, the cause and the remedy."""

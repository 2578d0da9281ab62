"""The one error that is meant for people."""


class FdepError(Exception):
    """Something that the user can put right. The message names the cause; no traceback is needed."""

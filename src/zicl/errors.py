"""The one exception that zicl raises on purpose."""


class ZiclError(ValueError):
    """A mistake that the user can fix; the message names the cause and the fix."""

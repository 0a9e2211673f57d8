"""The one exception that zicl raises on purpose."""


class ZiclError(ValueError):
    """A mistake that the user can fix; the message names the cause and the fix."""


def reason_for(error: BaseException) -> str:
    """What a library's error says, in one line."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0]

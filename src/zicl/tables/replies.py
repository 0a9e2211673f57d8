"""Leave the earlier messages that an e-mail quotes out of its text."""

from quotequail import unwrap

# Far more than a model reads. The library's time grows faster than the length of a line.
MAX_CHARACTERS = 20_000


def without_quoted(text: str) -> str:
    """Return what the sender wrote above and below the quoted mail, or all if that is nothing."""
    parts = unwrap("\n".join(text[:MAX_CHARACTERS].splitlines()))
    if parts is None:
        return text
    own = [parts[place] for place in ("text_top", "text_bottom") if place in parts]
    return "\n".join(own) or text

"""Which sender may upload under which phone's name."""

import hashlib
from collections.abc import Iterable

from runtime.live.sources.push.message import Message
from runtime.live.sources.push.session import Sessions
from runtime.live.web.server import Post
from runtime.readers.units import normalize_name


class PhoneNames:
    """A name belongs to its first sender until it is released. Each of `reserved_names` belongs to its own token."""

    def __init__(self, sessions: Sessions, reserved_names: Iterable[str]) -> None:
        self._sessions = sessions
        # Keys are normalized, since a recording's device line does not preserve every character.
        self._reserved_keys = set(map(normalize_name, reserved_names))
        self._owners: dict[str, tuple[str, str]] = {}  # (name, sender) by key

    def resolve_name(self, post: Post, message: Message) -> str:
        """Return the name that `message` claims or, if another sender owns it, an alias for the message's session."""
        name = post.phone or message.phone
        suffix = f" ({hashlib.sha256(message.session_id.encode()).hexdigest()[:8]})"
        is_reserved = not post.phone and normalize_name(name) in self._reserved_keys
        if is_reserved or self._sessions.has_session(name + suffix, message.session_id):
            name += suffix
        while not self._sessions.has_session(name, message.session_id):
            owner = name, _identify_sender(post, message)
            if self._owners.get(normalize_name(name), owner) == owner:
                break
            name += suffix
        return name

    def acquire_name(self, name: str, post: Post, message: Message) -> None:
        self._owners[normalize_name(name)] = name, _identify_sender(post, message)

    def release_name(self, name: str) -> None:
        del self._owners[normalize_name(name)]


def _identify_sender(post: Post, message: Message) -> str:
    """Return what persists between one phone's recordings. The page keeps its session ID, and the app does not."""
    if post.phone:
        return f"device:{message.phone}"
    return message.session_id if post.route == "browser" else f"address:{post.sender}"

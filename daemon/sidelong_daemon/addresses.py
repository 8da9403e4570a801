"""URLs that may hold a password."""

import re
from urllib.parse import quote, unquote

# Greedy up to the last @, because people paste passwords without encoding them.
_CREDENTIALS = re.compile(
    r"^(?P<scheme>[a-z][\w+.-]*:?/+)?(?P<secret>(?!\w+://).*:.*)@", re.IGNORECASE | re.DOTALL
)
_SECRET_PARAMETER = re.compile(r"((?:pass\w*|pwd|token|key|auth\w*|secret)=)[^&;]*", re.IGNORECASE)


def without_secrets(address: str) -> str:
    """`address` as it may be shown, even if it is mistyped."""
    return _SECRET_PARAMETER.sub(r"\1***", _CREDENTIALS.sub(r"\g<scheme>", address))


def with_encoded_credentials(url: str) -> str:
    """`url` with its user and password percent-encoded, whether or not they were already."""

    def encoded(match: re.Match[str]) -> str:
        parts = (quote(unquote(part), safe="") for part in match["secret"].split(":", 1))
        return f"{match['scheme'] or ''}{':'.join(parts)}@"

    return _CREDENTIALS.sub(encoded, url)


def with_login(url: str, user: str | None, password: str | None) -> str:
    """`url` with this user or password, taken as typed, in place of its own."""
    scheme, separator, rest = with_encoded_credentials(url).partition("://")
    if not separator or (user is None and password is None):
        return url
    login, _, rest = rest.partition("@") if "@" in rest.partition("/")[0] else ("", "", rest)
    own_user, _, own_password = login.partition(":")
    parts = (
        own if new is None else quote(new, safe="")
        for new, own in ((user, own_user), (password, own_password))
    )
    return f"{scheme}://{':'.join(parts)}@{rest}"

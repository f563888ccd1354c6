"""Who may use the view. It can cut the cables of a lab that root owns."""

import secrets
from dataclasses import dataclass, field

LOOPBACK = "127.0.0.1"
_HTTP_PORT = 80  # which browsers leave out of Host and Origin

SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",  # the address holds the secret
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Access:
    """The secret keeps out the machine's other users, and Host and Origin other sites' pages.

    >>> access = Access(8000, "sesame")
    >>> access.url
    'http://127.0.0.1:8000/sesame/'
    >>> access.refusal("/sesame/", "localhost:8000", origin=None)
    >>> access.refusal("/sesame/", "127.0.0.1:8000", origin="http://127.0.0.1:9000")
    'the view takes no requests from other pages'
    """

    port: int
    secret: str = field(default_factory=lambda: secrets.token_hex(16), repr=False)

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}/{self.secret}/"

    def refusal(self, path: str, host: str | None, origin: str | None) -> str | None:
        """Why a request is refused, or None if it may go ahead."""
        port = "" if self.port == _HTTP_PORT else f":{self.port}"
        if host not in (f"{LOOPBACK}{port}", f"localhost{port}"):
            return f"the view answers only as {LOOPBACK}{port} or localhost{port}"
        if origin not in (None, f"http://{host}"):
            return "the view takes no requests from other pages"
        offered = path.removeprefix("/").partition("/")[0]
        if not (offered.isascii() and secrets.compare_digest(offered, self.secret)):
            return "use the whole address that `cellring view` printed"
        return None

"""Django's session engine, with the cookie's secret stored only as a hash."""

from typing import Any

from django.contrib.sessions.backends.base import SessionBase, UpdateError
from django.utils import timezone

from headway.server.accounts.models import Session, digest, new_secret


class SessionStore(SessionBase):
    _session_key: str | None

    def load(self) -> dict[str, Any]:
        row = Session.objects.filter(digest=digest(self.session_key or ""), expires_at__gt=timezone.now()).first()
        if row is None:
            self._session_key = None
        return self.decode(row.data) if row else {}

    def exists(self, session_key: str) -> bool:
        return Session.objects.filter(digest=digest(session_key)).exists()

    def create(self) -> None:
        self._session_key = new_secret()
        self.save(must_create=True)
        self.modified = True

    def save(self, must_create: bool = False) -> None:
        data = self.encode(self._get_session(no_load=must_create))  # type: ignore[attr-defined]
        if self.session_key is None:
            self.create()
        elif must_create:
            expires_at = self.get_expiry_date(expiry=None)
            Session.objects.create(digest=digest(self.session_key), data=data, expires_at=expires_at)
        elif not Session.objects.filter(digest=digest(self.session_key)).update(
            data=data, expires_at=self.get_expiry_date()
        ):
            raise UpdateError  # it was logged out meanwhile

    def delete(self, session_key: str | None = None) -> None:
        Session.objects.filter(digest=digest(session_key or self.session_key or "")).delete()

    @classmethod
    def clear_expired(cls) -> None:
        Session.objects.filter(expires_at__lte=timezone.now()).delete()

"""Keys, their roles, and the tokens that stand in for them."""

import hashlib
import secrets
import threading
import time
import uuid
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import jwt
import sqlalchemy as sa

from sfumato.errors import ConflictError, NotFoundError, StartupError
from sfumato.lifecycle.names import check_name
from sfumato.settings import Settings
from sfumato.storage.blobs import sync_to_disk
from sfumato.storage.database import Database, Page, Window
from sfumato.storage.tables import Installation, Key, Role

ADMIN = "admin"
ADMIN_KEY_FILE = "admin.key"
TOKEN_LIFETIME_S = 12 * 3600


def admin_secret(settings: Settings) -> str:
    """The secret from the settings, or else from its file, which the first call makes."""
    if settings.api_key:
        return settings.api_key.get_secret_value().strip()
    path = settings.data_dir / ADMIN_KEY_FILE
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    if not path.read_text().strip():
        path.write_text(f"{_new_secret()}\n")
        sync_to_disk(path)
    return path.read_text().strip()


class Keys:
    """Calls are checked against a copy in memory, which `refresh` renews."""

    def __init__(self, database: Database, admin_secret: str) -> None:
        if not admin_secret or not (admin_secret.isascii() and admin_secret.isprintable()):
            raise StartupError("The admin key travels in a header, so it must be plain ASCII.")
        self._database = database
        self._refreshing = threading.Lock()
        with database.change() as session:
            admin = session.get(Key, ADMIN)
            if admin is None or admin.secret_sha256 != hash_of_secret(admin_secret):
                session.merge(_key(ADMIN, admin_secret, "admin", []))
        self.refresh()

    def refresh(self) -> None:
        with self._refreshing, self._database.read() as session:
            self._token_secret = session.scalars(sa.select(Installation.token_secret)).one()
            keys = session.scalars(sa.select(Key)).all()
            self._by_hash = {key.secret_sha256: key for key in keys}
            self._by_id = {key.id: key for key in keys}

    def create(self, name: str, role: Role, models: Sequence[str]) -> tuple[Key, str]:
        """A new key and its secret, of which only the hash is kept."""
        check_name(name, "key")
        for model in models:
            check_name(model, "model")
        secret = _new_secret()
        key = _key(name, secret, role, models)
        with self._database.change() as session:
            if session.get(Key, name):
                raise ConflictError(f"There is already a key named {name!r}.")
            session.add(key)
        self.refresh()
        return key, secret

    def get(self, name: str) -> Key:
        with self._database.read() as session:
            if key := session.get(Key, name):
                return key
        raise NotFoundError(f"There is no key named {name!r}.")

    def page(self, window: Window) -> Page[Key]:
        return self._database.page(sa.select(Key).order_by(Key.name), window)

    def revoke(self, name: str) -> None:
        if name == ADMIN:
            raise ConflictError(
                f"The key {ADMIN!r} can only be replaced: change SFUMATO_API_KEY, or delete "
                f"{ADMIN_KEY_FILE} in the data folder, and restart."
            )
        key = self.get(name)
        with self._database.change() as session:
            session.execute(sa.delete(Key).where(Key.id == key.id))
        self.refresh()

    def find(self, credential: str) -> Key | None:
        """The key behind a secret or a token."""
        if key := self.find_by_secret(credential):
            return key
        try:
            claims = _verified_claims(credential, self._token_secret)
        except jwt.InvalidTokenError:
            return None
        return self._by_id.get(claims["key_id"]) if claims["exp"] > time.time() else None

    def find_by_secret(self, secret: str) -> Key | None:
        return self._by_hash.get(hash_of_secret(secret))

    def issue_token(self, key: Key) -> tuple[str, str]:
        """A token and its id."""
        token_id = uuid.uuid4().hex
        expiry = int(time.time()) + TOKEN_LIFETIME_S
        claims = {"sub": key.name, "key_id": key.id, "jti": token_id, "exp": expiry}
        return jwt.encode(claims, self._token_secret, "HS256"), token_id


@lru_cache(maxsize=1024)
def _verified_claims(token: str, secret: str) -> dict[str, Any]:
    return jwt.decode(token, secret, ["HS256"], options={"require": ["exp", "key_id"]})


def _key(name: str, secret: str, role: Role, models: Sequence[str]) -> Key:
    return Key(
        name=name,
        id=uuid.uuid4().hex,
        secret_sha256=hash_of_secret(secret),
        role=role,
        models=list(models),
    )


def _new_secret() -> str:
    return secrets.token_hex(24)  # some clients put it in a form without escaping it


def hash_of_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()

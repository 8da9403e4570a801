"""Keeps the galleries of several boxes alike, through Redis.

Redis holds one sealed dossier for each person or tombstone, numbered in order of change. A box may
replace a dossier only if it has read it, so nothing is ever overwritten unseen. The boxes hold the
truth: a Redis that was emptied or restarted is read again, and is given whatever it lacks.
"""

import hashlib
import secrets
from typing import Any

import msgpack
import structlog
from nacl.exceptions import CryptoError
from nacl.secret import Aead
from redis import Redis

from sidelong_gallery.dossiers import Adapter, Dossier, absorb, dossier_of
from sidelong_gallery.errors import GalleryError
from sidelong_gallery.records import TemplateRecord
from sidelong_gallery.store import Store

KEYS = STATE, ORDER, DOSSIERS = tuple(
    f"{{sidelong:events}}:gallery:{name}" for name in ("state", "order", "dossiers")
)
_FORMAT_VERSION = 1
_BATCH = 50

_OFFER = """
local state, order, dossiers = unpack(KEYS)
local seal, received, id, dossier = unpack(ARGV)
if redis.call('HGET', state, 'seal') ~= seal
    or tonumber(redis.call('ZSCORE', order, id) or 0) > tonumber(received) then
    return 0
end
redis.call('HSET', dossiers, id, dossier)
redis.call('ZADD', order, redis.call('HINCRBY', state, 'count', 1), id)
return 1
"""
# If Redis has evicted one of the keys, the others no longer mean what they say.
_BEGIN = """
local state, order, dossiers = unpack(KEYS)
local listed = redis.call('ZCARD', order)
if redis.call('HEXISTS', state, 'seal') == 0 or listed ~= redis.call('HLEN', dossiers)
    or (listed == 0 and redis.call('HEXISTS', state, 'count') == 1) then
    redis.call('UNLINK', state, order, dossiers)
    redis.call('HSET', state, 'seal', ARGV[1])
end
return redis.call('HGET', state, 'seal')
"""

_log = structlog.get_logger()


class Replicator:
    """Several processes of one box may each have one. `client` must not decode its replies."""

    def __init__(self, store: Store, client: Redis, key: str, adapt: Adapter) -> None:
        self._store = store
        self._client: Any = client  # Its own types cannot tell a reply from an awaitable.
        self._cipher = Aead(hashlib.sha256(key.encode()).digest())
        self._adapt = adapt

    def step(self) -> bool:
        """Exchange a batch of changes each way. Returns whether there may be more."""
        seal, epoch = self._begin()
        received, sent = self._places(epoch)
        erasures = self._store.revision().erasures
        arrivals = self._client.zrangebyscore(
            ORDER, f"({received}", "+inf", 0, _BATCH, withscores=True
        )
        if arrivals:
            self._receive([id.decode(errors="replace") for id, _ in arrivals])
            received = int(arrivals[-1][1])
            self._advance("received", received, epoch)
        if self._store.revision().erasures != erasures:
            self._store.database.scrub()
        if len(arrivals) == _BATCH:
            return True
        changes = self._store.changed_since(sent, _BATCH)
        if changes and all(self._send(id, seal, received) for _, _, id in changes):
            self._advance("sent", changes[-1][0], epoch)
        return bool(changes)

    def _begin(self) -> tuple[bytes, str]:
        """The seal that proves the key, and a name for this life of Redis's copy."""
        seal = self._client.eval(
            _BEGIN, 3, *KEYS, bytes(self._cipher.encrypt(secrets.token_bytes(8), b"seal"))
        )
        try:
            token = self._cipher.decrypt(seal, b"seal")
        except CryptoError:
            raise GalleryError(
                "Redis holds a gallery that was sealed with another key; copy that box's key file"
            ) from None
        # After a restart or a failover, the latest writes may be gone and their numbers reused.
        return seal, f"{token.hex()} {self._client.info('server')['run_id']}"

    def _places(self, epoch: str) -> tuple[int, int]:
        [(followed, received, sent)] = self._store.database.rows(
            "SELECT epoch, received, sent FROM state"
        )
        if followed == epoch:
            return received, sent
        with self._store.database.writing() as sql:
            sql.execute("UPDATE state SET epoch = ?, received = 0, sent = 0", [epoch])
        return 0, 0

    def _advance(self, place: str, number: int, epoch: str) -> None:
        with self._store.database.writing() as sql:
            sql.execute(
                f"UPDATE state SET {place} = max({place}, ?) WHERE epoch = ?", [number, epoch]
            )

    def _receive(self, ids: list[str]) -> None:
        found = {id: self._fetch(id) for id in ids}
        with self._store.transaction():
            for id, theirs in found.items():
                if theirs:
                    absorb(self._store, theirs, self._adapt)
                ours = dossier_of(self._store, id)
                if ours and not (theirs and ours.agrees_with(theirs)):
                    self._store.touch(self._store.number_for(id))  # So that it is sent again.

    def _send(self, id: str, seal: bytes, received: int) -> bool:
        """False if Redis has a dossier that must be read first."""
        ours, theirs = dossier_of(self._store, id), self._fetch(id)
        if ours is None or (theirs and ours.agrees_with(theirs)):
            return True
        fields = _FORMAT_VERSION, ours.details, ours.templates, sorted(ours.erased_templates)
        sealed = bytes(self._cipher.encrypt(msgpack.packb(fields), id.encode()))
        return bool(self._client.eval(_OFFER, 3, *KEYS, seal, received, id, sealed))

    def _fetch(self, id: str) -> Dossier | None:
        sealed = self._client.hget(DOSSIERS, id)
        if sealed is None:
            return None
        try:
            version, *fields = msgpack.unpackb(
                self._cipher.decrypt(sealed, id.encode()), use_list=False
            )
        except CryptoError, ValueError:
            _log.warning("passed over a dossier that was not sealed with the key")
            return None
        if version > _FORMAT_VERSION:
            raise GalleryError("another box shares its gallery in a newer format; upgrade this one")
        details, templates, erased = fields
        return Dossier(id, details, list(map(TemplateRecord._make, templates)), frozenset(erased))

"""The corrected examples that clients post to a model, kept for its next jobs."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import orjson
import sqlalchemy as sa
from sqlalchemy.orm import Session

from sfumato.errors import NotFoundError
from sfumato.settings import MB, Settings
from sfumato.storage.blobs import Blobs
from sfumato.storage.database import Database, Page, Window
from sfumato.storage.tables import BlobRef, Example, Key, Version, now
from sfumato_models.errors import LimitError
from sfumato_models.feedback.corrections import Correction
from sfumato_models.inputs.file import InputFile


class Feedback:
    def __init__(self, database: Database, blobs: Blobs, settings: Settings) -> None:
        self._database = database
        self._blobs = blobs
        self._settings = settings

    def add(self, version: Version, key: Key, corrections: Sequence[Correction]) -> list[Example]:
        """All or none. What a key posts again updates its example, and no other key's."""
        ids = [_identity(key, correction) for correction in corrections]
        latest = dict(zip(ids, corrections, strict=True))
        # The turn keeps a key's parallel calls from storing photos beyond its limit.
        with self._database.turn(f"feedback of {key.name} on {version.model}"):
            with self._database.read() as session:
                self._check_room(session, version.model, key, latest)
            photos = {id: [self._blobs.put(one.photo)] for id, one in latest.items() if one.photo}
            with self._database.write() as session:
                if session.get(Version, (version.model, version.version)) is None:
                    raise NotFoundError(f"The model {version.model!r} was deleted meanwhile.")
                query = sa.select(Example).filter_by(model=version.model)
                rows = {row.id: row for row in session.scalars(query.where(Example.id.in_(ids)))}
                for id, correction in zip(ids, corrections, strict=True):
                    new = Example(model=version.model, id=id, key=key.name, answers={})
                    _fill(rows.setdefault(id, new), correction, photos.get(id, []))
                session.add_all(rows.values())
                session.flush()
                self._check_room(session, version.model, key, {})  # now with merged answers
                return [rows[id] for id in ids]

    def page(self, name: str, window: Window, key: str | None = None) -> Page[Example]:
        """Newest first."""
        query = sa.select(Example).where(*_of(name, key))
        return self._database.page(query.order_by(Example.created_at.desc(), Example.id), window)

    def photo(self, name: str, example_id: str) -> Path:
        with self._database.read() as session:
            files = _example(session, name, example_id).files
        if not files:
            raise NotFoundError(f"The example {example_id!r} is not a photo.")
        return self._blobs.local(files[0]).path

    def delete(self, name: str, example_id: str) -> None:
        with self._database.write() as session:
            session.delete(_example(session, name, example_id))

    def clear(self, name: str, key: str | None = None) -> None:
        with self._database.write() as session:
            session.execute(sa.delete(Example).where(*_of(name, key)))

    def pin(self, name: str) -> tuple[int, list[BlobRef]]:
        """How many examples there are now, and their files as `read_corrections` takes them."""
        query = sa.select(Example).filter_by(model=name).order_by(Example.created_at, Example.id)
        with self._database.read() as session:
            examples = session.scalars(query).all()
        listed = orjson.dumps([{"inputs": one.inputs, "answers": one.answers} for one in examples])
        listing = self._blobs.put(InputFile.from_bytes("feedback.json", listed))
        return len(examples), [listing, *(blob for one in examples for blob in one.files)]

    def _check_room(
        self, session: Session, name: str, key: Key, new: dict[str, Correction]
    ) -> None:
        if key.role == "admin":
            return
        totals = sa.select(sa.func.count(), sa.func.coalesce(sa.func.sum(Example.size), 0))
        kept = totals.where(*_of(name, key.name), Example.id.not_in(new))
        count, size = session.execute(kept).one()
        most, most_mb = self._settings.max_feedback_examples, self._settings.max_feedback_mb
        if count + len(new) > most or size + sum(map(_size, new.values())) > most_mb * MB:
            raise LimitError(
                f"The key {key.name!r} may store {most:,} examples of {most_mb:,} MB in all for "
                f"{name!r}. An admin can delete some."
            )


def _of(name: str, key: str | None) -> list[sa.ColumnElement[bool]]:
    return [Example.model == name] if key is None else [Example.model == name, Example.key == key]


def _example(session: Session, name: str, example_id: str) -> Example:
    if example := session.get(Example, (name, example_id)):
        return example
    raise NotFoundError(f"{name!r} has no example {example_id!r}.")


def _identity(key: Key, correction: Correction) -> str:
    digest = hashlib.sha256(orjson.dumps([key.name, correction.inputs]))
    digest.update(correction.photo.read() if correction.photo else b"")
    return digest.hexdigest()[:32]


def _fill(example: Example, correction: Correction, files: list[BlobRef]) -> None:
    example.inputs = dict(correction.inputs)
    example.answers = {**example.answers, **correction.answers}
    example.files = files
    example.size = _size(Correction(example.inputs, example.answers, correction.photo))
    example.created_at = now()


def _size(correction: Correction) -> int:
    photo = correction.photo
    listed = orjson.dumps([correction.inputs, correction.answers, photo and photo.name])
    return len(listed) + (photo.size if photo else 0)

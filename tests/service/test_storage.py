import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from sfumato.errors import StartupError, StorageError
from sfumato.lifecycle.datasets import Datasets
from sfumato.lifecycle.sweeper import sweep
from sfumato.settings import Settings
from sfumato.storage.folder import open_storage
from sfumato.storage.tables import Record
from sfumato_models.dataset import Upload
from sfumato_models.inputs.file import InputFile

NOTE = InputFile.from_bytes("yes/note.txt", b"A note.")
AT_ONCE = timedelta(0)


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path, database_url=None, blob_url=None)


@pytest.fixture
def storage(settings):
    with open_storage(settings) as storage:
        yield storage


def stored(settings):
    return list((settings.data_dir / "blobs").glob("?" * 64))


def test_the_migrations_give_the_schema(storage):
    with storage[0].read() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, Record.metadata) == []


def test_a_folder_from_a_newer_release_is_refused_untouched(settings):
    with open_storage(settings):
        (settings.scratch_dir / "theirs").write_text("kept")
    with closing(sqlite3.connect(settings.data_dir / "sfumato.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")

    def contents():
        return {path: path.read_bytes() for path in settings.data_dir.rglob("*") if path.is_file()}

    before = contents()
    with pytest.raises(StartupError, match="newer release"), open_storage(settings):
        pass
    assert contents() == before


def test_the_blobs_of_another_database_are_refused(settings):
    with open_storage(settings) as (_, blobs):
        blobs.put(NOTE)
    (settings.data_dir / "sfumato.db").unlink()
    with pytest.raises(StartupError, match="another database"), open_storage(settings):
        pass


def test_state_is_private_in_a_folder_that_is_not(storage, settings):
    assert not any(path.stat().st_mode & 0o077 for path in settings.data_dir.iterdir())


def test_a_damaged_blob_is_never_served_and_the_same_upload_mends_it(storage):
    _, blobs = storage
    blob = blobs.put(NOTE)
    blobs.local(blob).path.write_bytes(b"A vote!!")
    with pytest.raises(StorageError, match="damaged"):
        blobs.local(blob)
    assert blobs.local(blobs.put(NOTE)).path.read_bytes() == b"A note."


def test_a_blob_is_swept_only_once_it_has_been_unused_for_the_grace_period(storage, settings):
    datasets = Datasets(*storage, settings)
    datasets.put("notes", [Upload(NOTE)])
    for _ in range(2):
        sweep(*storage, AT_ONCE)
    datasets.delete("notes")
    for _ in range(2):
        sweep(*storage, timedelta(hours=1))
    assert len(stored(settings)) == 1
    sweep(*storage, AT_ONCE)
    assert stored(settings) == []


def test_uploading_an_orphan_again_restarts_its_grace_period(storage, settings):
    _, blobs = storage
    blobs.put(NOTE)
    sweep(*storage, AT_ONCE)
    blobs.put(NOTE)
    sweep(*storage, AT_ONCE)
    assert len(stored(settings)) == 1

import json
import os
import random
import shutil
import signal
import threading
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import sqlalchemy as sa

from benchmarks.server import Server, checked
from sfumato.backup.restoring import check, restore
from sfumato.backup.saving import back_up
from sfumato.errors import ConflictError, StorageError
from sfumato.lifecycle.datasets import Datasets
from sfumato.lifecycle.sweeper import blobs_in_use
from sfumato.settings import Settings
from sfumato.storage.folder import open_storage
from sfumato.storage.tables import Installation, Record, Registration
from sfumato_models.dataset import Upload
from sfumato_models.errors import InputError
from sfumato_models.inputs.file import InputFile
from tests.commands import finished, write_files
from tests.every_task import ORDERS
from tests.released.write import BY_JOB
from tests.samples import zip_of

RELEASED = Path(__file__).parents[1] / "released"
NOTE = InputFile.from_bytes("yes/note.txt", b"A note.")


def quietly(done, total):
    assert done <= total


def embedded(folder, url=None):
    return Settings(data_dir=folder, database_url=url, blob_url=None, api_key=None, inbox_url=None)


def contents(settings):
    """All rows and the files that they use, without what tells one installation from another."""
    with open_storage(settings) as (database, blobs), database.read() as session:
        rows = {
            name: sorted(map(repr, session.execute(sa.select(table))))
            for name, table in Record.metadata.tables.items()
            if name not in ("installation", "keys")
        }
        used = blobs_in_use(database)
        return rows, {name: blobs.local(blob).path.read_bytes() for name, blob in used.items()}


def rewritten(backup, target, change):
    with zipfile.ZipFile(backup) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["backup.json"])
    change(members, manifest)
    target.write_bytes(zip_of(members | {"backup.json": json.dumps(manifest)}))
    return target


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    settings = embedded(tmp_path_factory.mktemp("original"))
    shutil.unpack_archive(RELEASED / "format-1.zip", settings.data_dir)
    write_files(settings.inbox_dir, {"flowers/Blüte/1.jpg": b"photo"})
    (settings.inbox_dir / "link").symlink_to(settings.data_dir / "expected.json")
    with open_storage(settings) as (database, _), database.write() as session:
        session.add_all(Registration(id=number, dataset="orders", scales={}) for number in (1, 2))
        session.execute(sa.delete(Registration).filter_by(id=2))
    return settings


@pytest.fixture(scope="module")
def backup(original, tmp_path_factory):
    path = tmp_path_factory.mktemp("backups") / "backup.zip"
    back_up(original, path, quietly)
    return path


@pytest.fixture(scope="module")
def restored(backup, tmp_path_factory):
    settings = embedded(tmp_path_factory.mktemp("restored"))
    restore(settings, backup, quietly)
    return settings


def test_all_rows_and_files_come_back(original, restored):
    assert contents(restored) == contents(original)


def test_the_inbox_comes_back_without_its_links(restored):
    files = [path for path in restored.inbox_dir.rglob("*") if not path.is_dir()]
    assert files == [restored.inbox_dir / "flowers/Blüte/1.jpg"]


def test_an_id_is_not_used_again(restored):
    with open_storage(restored) as (database, _), database.read() as session:
        session.add(new := Registration(dataset="orders", scales={}))
        session.flush()
        assert new.id == 3


def test_a_restored_copy_keeps_its_tokens_but_cannot_claim_the_originals_blobs(original, restored):
    def identity(settings):
        with open_storage(settings) as (database, _), database.read() as session:
            return session.execute(sa.select(Installation.id, Installation.token_secret)).one()

    assert identity(restored).token_secret == identity(original).token_secret
    assert identity(restored).id != identity(original).id


def test_only_the_owner_can_read_a_backup(backup):
    assert [path.stat().st_mode & 0o777 for path in backup.parent.iterdir()] == [0o600]


def test_a_backup_does_not_migrate_what_it_saves(tmp_path):
    shutil.unpack_archive(RELEASED / "format-1.zip", tmp_path / "old")
    before = (tmp_path / "old" / "sfumato.db").read_bytes()
    back_up(embedded(tmp_path / "old"), tmp_path / "backup.zip", quietly)
    assert (tmp_path / "old" / "sfumato.db").read_bytes() == before


def test_a_released_backup_restores_as_its_data_folder_opens(tmp_path):
    shutil.unpack_archive(RELEASED / "format-1.zip", tmp_path / "opened")
    restore(embedded(tmp_path / "restored"), RELEASED / "backup-1.zip", quietly)
    assert contents(embedded(tmp_path / "restored")) == contents(embedded(tmp_path / "opened"))


def test_an_installation_with_data_is_refused_untouched(backup, tmp_path):
    settings = embedded(tmp_path)
    with open_storage(settings) as storage:
        Datasets(*storage, settings).put("notes", [Upload(NOTE)])
    before = contents(settings)
    with pytest.raises(ConflictError, match="has data: datasets"):
        restore(settings, backup, quietly)
    assert contents(settings) == before


def test_a_folder_without_an_installation_is_not_backed_up(tmp_path):
    with pytest.raises(InputError, match="no installation"):
        back_up(embedded(tmp_path), tmp_path / "backup.zip", quietly)
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_blob_fails_the_backup_and_spares_the_last_one(tmp_path):
    settings, last = embedded(tmp_path / "data"), write_files(tmp_path / "out", {"last": b"last"})
    with open_storage(settings) as (database, blobs):
        (blob,) = Datasets(database, blobs, settings).put("notes", [Upload(NOTE)]).uploads
        blobs.local(blob).path.write_bytes(b"A vote!")
    with pytest.raises(StorageError, match=r"note\.txt .* damaged"):
        back_up(settings, last / "last", quietly)
    assert [path.read_bytes() for path in last.iterdir()] == [b"last"]


def test_a_restore_that_is_cut_short_leaves_no_rows_and_can_be_repeated(original, backup, tmp_path):
    def interrupt(done, total):
        if done > 0.75 * total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        restore(embedded(tmp_path), backup, interrupt)
    assert not any(contents(embedded(tmp_path))[0].values())
    restore(embedded(tmp_path), backup, quietly)
    assert contents(embedded(tmp_path)) == contents(original)


def test_another_file_in_the_inbox_is_not_replaced(backup, tmp_path):
    write_files(tmp_path, {"inbox/flowers/Blüte/1.jpg": b"mine"})
    with pytest.raises(ConflictError, match="inbox has another"):
        restore(embedded(tmp_path), backup, quietly)
    assert (tmp_path / "inbox/flowers/Blüte/1.jpg").read_bytes() == b"mine"


def first_blob(members):
    return next(name for name in members if name.startswith("blobs/"))


def change_a_blob(members, manifest):
    members[first_blob(members)] = members[first_blob(members)][::-1]


def drop_a_blob(members, manifest):
    del manifest["files"][first_blob(members)]


def come_from_the_future(members, manifest):
    manifest.clear()
    manifest["format"] = 99


def leave_the_inbox(members, manifest):
    for listing in (members, manifest["files"]):
        listing["inbox/../escaped"] = listing["inbox/flowers/Blüte/1.jpg"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (change_a_blob, "is not what was saved"),
        (drop_a_blob, "it lacks"),
        (come_from_the_future, "newer release"),
        (leave_the_inbox, "is not what was saved"),
    ],
)
def test_a_wrong_backup_is_refused_before_anything_is_restored(backup, tmp_path, change, words):
    with pytest.raises(InputError, match=words):
        restore(embedded(tmp_path / "data"), rewritten(backup, tmp_path / "bad", change), quietly)
    assert [path.name for path in tmp_path.glob("data/*/*")] == []


def test_a_backup_in_a_pipe_is_not_called_damaged():
    reading, writing = os.pipe()
    with os.fdopen(reading), os.fdopen(writing, "w"), pytest.raises(InputError, match="is a pipe"):
        check(Path(f"/dev/fd/{reading}"), quietly)


def test_any_damage_to_the_file_is_named_or_harmless(backup, tmp_path):
    chance, whole = random.Random(0), backup.read_bytes()
    expected = check(backup, quietly)
    for attempt in range(40):
        place = chance.randrange(len(whole) - (15_000 if attempt % 2 else len(whole)), len(whole))
        rest = bytes([whole[place] ^ 0xFF]) + whole[place + 1 :] if attempt % 8 else b""
        (tmp_path / "damaged").write_bytes(whole[:place] + rest)
        try:
            outcome = check(tmp_path / "damaged", quietly)
        except InputError:
            continue
        assert outcome == expected


@pytest.mark.parametrize("is_shared", [False, pytest.param(True, marks=pytest.mark.external)])
def test_a_backup_among_writes_is_of_one_moment(is_shared, request, tmp_path):
    """Each transaction adds a row to two tables that are copied one after the other."""
    url = request.getfixturevalue("postgres").new_database() if is_shared else None
    settings, done = embedded(tmp_path / "data", url), threading.Event()
    with open_storage(settings) as (database, _):

        def write():
            while not done.is_set():
                with database.write() as session:
                    session.add(Registration(dataset="orders", scales={}))
                    session.add(Installation(id=random.randbytes(8).hex(), token_secret=""))

        (writer := threading.Thread(target=write)).start()
        try:
            counts = [back_up(settings, tmp_path / "b", quietly).rows for _ in range(3)]
        finally:
            done.set()
            writer.join()
    assert counts[-1]["registrations"] > 0
    assert all(rows["installation"] == rows["registrations"] + 1 for rows in counts)


def move(source, target, path):
    """From one running server to another, with a job cut off in the middle."""
    source.upload("orders", {"orders.csv": ORDERS})
    source.train(BY_JOB, "orders", "moved")
    ranking = source.api.suppliers.rank(model="moved")
    secret = source.create_key("shop", models=["moved"])
    grant = {"grant_type": "client_credentials"}
    with source.client() as anyone:
        token = checked(anyone.post("/oauth/token", data=grant, auth=("shop", secret)))
    unfinished = source.submit(BY_JOB, "orders", "moved")
    source.freeze_job()
    finished(source.environment, "backup", path)
    source.api.jobs.cancel(unfinished)

    finished(target.environment, "restore", path)
    with target.client(token["access_token"]) as shop:
        assert checked(shop.post("/v1/suppliers/rank", json={"model": "moved"})) == ranking
    assert target.finished(unfinished, 300)["version"] == 2
    assert "has data" in finished(target.environment, "restore", path, exits=1)


@pytest.mark.external
@pytest.mark.parametrize("kinds", ["embedded to shared", "shared to embedded"])
def test_a_running_installation_moves_whole(kinds, remote_storage, tmp_path_factory):
    with ExitStack() as stack:
        source, target = (
            stack.enter_context(
                Server(
                    tmp_path_factory.mktemp(kind), **remote_storage() if kind == "shared" else {}
                )
            )
            for kind in kinds.split(" to ")
        )
        move(source, target, tmp_path_factory.mktemp("backups") / "backup.zip")


@pytest.mark.external
def test_rows_and_counters_survive_postgresql(original, backup, remote_storage, tmp_path):
    environment = Server(tmp_path, **remote_storage()).environment
    finished(environment, "restore", backup)
    finished(environment, "backup", tmp_path / "again.zip")
    restore(back := embedded(tmp_path / "back"), tmp_path / "again.zip", quietly)
    assert contents(back) == contents(original)
    test_an_id_is_not_used_again(back)


@pytest.mark.external
def test_the_admin_key_comes_back_under_a_running_server(restored, tmp_path):
    back_up(restored, tmp_path / "backup.zip", quietly)
    key = (restored.data_dir / "admin.key").read_text().strip()
    server = Server(tmp_path, api_key="").start()
    try:
        restore(embedded(server.data_dir), tmp_path / "backup.zip", quietly)
        with server.client(key) as admin:
            assert checked(admin.post("/v1/suppliers/rank", json={"model": BY_JOB}))["predictions"]
    finally:
        server.stop(signal.SIGKILL)
    assert (server.data_dir / "admin.key").read_text().strip() == key

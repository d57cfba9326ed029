import pytest

from sfumato_models.dataset import Upload
from sfumato_models.errors import InputError
from sfumato_models.inputs.file import InputFile
from sfumato_models.summary import summarise
from tests.labelled_photos import photo, photos
from tests.samples import zip_of

TABLE = b"text,queue\nhello,sales\nbye,support\n"


def summary_of(files):
    return summarise([Upload(InputFile.from_bytes(name, data)) for name, data in files.items()])


def test_appended_archives_and_loose_files_count_together():
    summary = summary_of(
        {
            "a.zip": zip_of(photos(range(3), "march/train/")),
            "b.zip": zip_of(photos([3], "april/test/")),
            "training/RED/no-extension": photo("red", 4),
        }
    )
    assert (summary.kind, summary.rows) == ("images", 13)
    assert summary.classes == {"blue": 4, "green": 4, "red": 5}
    assert summary.splits == {"training": 10, "test": 3}


def test_what_is_not_a_labelled_photo_is_skipped_with_its_reason():
    litter = {
        "labels.csv": (TABLE, "not an image"),
        "red/dummy": (b"x", "not an image"),
        "red/nothing.jpg": (b"", "empty"),
        "cover.png": (photo("red", 9), "not in a label folder"),
        "red/.ipynb_checkpoints/0.png": (photo("red", 0), "hidden"),
        "__MACOSX/red/._0.png": (b"x", "left by the operating system"),
    }
    members = photos(range(2)) | {name: data for name, (data, _) in litter.items()}
    summary = summary_of({"photos.zip": zip_of(members)})
    assert summary.rows == 6
    assert {skip.name: skip.reason for skip in summary.skipped} == {
        name: reason for name, (_, reason) in litter.items()
    }


def test_a_caption_beside_each_photo_leaves_it_a_dataset_of_images():
    images = photos(range(50))
    summary = summary_of(images | {f"{name}.txt": b"a colour" for name in images})
    assert (summary.kind, len(summary.skipped), summary.skipped_count) == ("images", 100, 150)


def test_documents_in_label_folders_are_texts():
    documents = dict.fromkeys((".NET/1.txt", ".NET/2.txt", "Java/1.TXT"), b"It hangs.")
    summary = summary_of(documents | {"Java/2.txt": TABLE, "README.md": b"Tickets"})
    assert (summary.kind, summary.classes) == ("texts", {".NET": 2, "Java": 2})


def test_a_table_beside_a_logo_is_a_table():
    members = {"export/tickets.csv": TABLE, "export/logo.png": photo("red", 0)}
    summary = summary_of({"export.zip": zip_of(members)})
    assert (summary.kind, summary.rows, summary.columns) == ("tables", 2, ["text", "queue"])
    assert [skip.name for skip in summary.skipped] == ["export/logo.png"]


@pytest.mark.parametrize(
    "files",
    [
        {"data.csv": TABLE, "docs/README.txt": b"Tickets.", "legal/LICENCE.txt": b"Free."},
        {f"{year}/{month}.txt": TABLE for year in (2023, 2024) for month in ("may", "june")},
    ],
)
def test_txt_files_in_folders_do_not_make_tables_texts(files):
    assert summary_of(files).kind == "tables"


def test_photos_without_folders_are_rows_without_classes():
    summary = summary_of({f"{n}.png": photo("red", n) for n in range(12)} | {"labels.csv": TABLE})
    assert (summary.kind, summary.rows, summary.classes) == ("images", 12, {})


@pytest.mark.parametrize("files", [{"a.pdf": b"%PDF-1.7"}, {"empty.zip": zip_of({})}])
def test_an_upload_with_nothing_usable_is_refused(files):
    with pytest.raises(InputError, match="has none of them"):
        summary_of(files)

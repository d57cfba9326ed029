import numpy as np
import pytest

from sfumato.demo.files import as_csv
from sfumato_models.dataset import Upload
from sfumato_models.errors import InputError
from sfumato_models.feedback.corrections import Correction
from sfumato_models.feedback.files import corrected_documents, corrected_photos
from sfumato_models.feedback.rows import corrected_table
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.folders import LabelledFile
from sfumato_models.inputs.tables import read_table
from sfumato_models.tasks import load_model
from sfumato_models.tickets.data import read_tickets
from sfumato_models.tickets.options import TicketOptions
from tests.customers import customers
from tests.every_task import Case, train
from tests.labelled_photos import photo as colour_photo


def dataset_of(*texts):
    return [Upload(InputFile.from_bytes(f"{n}.csv", text.encode())) for n, text in enumerate(texts)]


def item(content, label, part=None):
    return LabelledFile(InputFile.from_bytes("file", content), label, part)


def photo(content, label):
    return Correction({}, {"label": label}, InputFile.from_bytes("posted", content))


def test_a_photo_is_relabelled_in_every_part_and_stays_where_it_was():
    items = [item(b"a", "Cat", "training"), item(b"b", "Dog"), item(b"a", "Cat", "test")]
    corrected = corrected_photos(items, [photo(b"a", "dog"), photo(b"c", "CAT")])
    assert [(one.file.read(), one.label, one.part) for one in corrected] == [
        (b"a", "Dog", "training"),
        (b"b", "Dog", None),
        (b"a", "Dog", "test"),
        (b"c", "Cat", None),
    ]


def test_the_later_of_two_corrections_wins():
    (only,) = corrected_photos([], [photo(b"a", "cat"), photo(b"a", "dog")])
    assert only.label == "dog"


def test_a_document_is_recognised_however_it_is_wrapped():
    corrections = [Correction({"text": text}, {"label": "b"}) for text in ("late parcel", "Grüße")]
    items, texts = corrected_documents([item(b"", "a")], ["Late\nparcel"], corrections)
    assert ([one.label for one in items], texts) == (["b", "b"], ["Late\nparcel", "Grüße"])


def test_a_ticket_keeps_the_outputs_that_were_not_corrected():
    dataset = dataset_of(
        "Body,Team,Urgency\n<p>No <b>mail</b></p>,it,low\nLate,post,low\n",
        "team,urgency,body\nit,high,no mail\n",
    )
    corrections = [
        Correction({"body": "No mail"}, {"team": "post"}),
        Correction({"body": "Fire"}, {"urgency": "high"}),
    ]
    options = TicketOptions(inputs=["body"], outputs=["team", "urgency"])
    tickets = read_tickets(dataset, options, corrections)
    assert tickets.fields == {
        "team": ["post", "post", "post", ""],
        "urgency": ["low", "low", "high", "high"],
    }
    assert tickets.where(3) == "feedback, row 1"


def test_a_row_is_recognised_however_its_file_spells_numbers_and_dates():
    table = read_table(dataset_of("kg;day;price\n1.234,5;31.01.2026;7,5\n;01.02.2026;1.000,25\n"))
    corrections = [
        Correction({"kg": 1234.5, "day": "2026-01-31"}, {"price": 1.234}),
        Correction({"kg": 2.125, "day": None}, {"price": 3.0}),
    ]
    corrected = corrected_table(table, corrections)
    assert corrected.numbers("price").tolist() == [1.234, 1000.25, 3]
    np.testing.assert_equal(corrected.numbers("kg"), [1234.5, np.nan, 2.125])


def test_a_row_with_empty_cells_is_recognised():
    table = read_table(dataset_of("kg,note,late\n,,no\n2,,no\n"))
    corrected = corrected_table(table, [Correction({"kg": None, "note": ""}, {"late": "yes"})])
    assert corrected.texts("late") == ["yes", "no"]


def test_inputs_that_many_rows_share_are_one_more_case():
    table = read_table(dataset_of("plan,left\n" + "basic,no\n" * 6))
    correction = Correction({"plan": "basic"}, {"left": "yes"})
    corrected = corrected_table(table, [correction], most_copies=5)
    assert corrected.texts("left") == [*["no"] * 6, "yes"]


def test_a_part_of_an_examples_inputs_does_not_relabel_other_rows():
    table = read_table(dataset_of("subject,text,team\n,a,it\nHelp,b,it\nHelp,c,it\nVAT,d,it\n"))
    corrections = [
        Correction({"subject": subject, "body": "d"}, {"team": "tax"})
        for subject in ("", "Help", "VAT")
    ]
    assert corrected_table(table, corrections).texts("team") == ["it", "it", "it", "tax", "tax"]


def test_feedback_to_versions_that_read_other_columns_finds_its_rows():
    table = read_table(dataset_of("kg,land,late\n1,DE,no\n2,FR,no\n"))
    corrections = [
        Correction({"kg": 1.0}, {"late": "yes"}),
        Correction({"kg": 3.0}, {"late": "no"}),
        Correction({"kg": 2.0, "land": "FR"}, {"late": "yes"}),
        Correction({"kg": 3.0, "land": ""}, {"late": "yes"}),
    ]
    assert corrected_table(table, corrections).texts("late") == ["yes"] * 3


def test_feedback_that_fits_no_column_is_an_error_that_names_its_columns():
    table = read_table(dataset_of("plan,left\nbasic,no\n"))
    with pytest.raises(InputError, match="'subject', 'team'"):
        corrected_table(table, [Correction({"subject": "Hello"}, {"team": "it"})])


def test_feedback_does_not_bring_back_an_id_or_a_column_that_gives_the_target_away(tmp_path):
    rows = [row | {"paid": row["basket"] * 2, "line": n} for n, row in enumerate(customers(150)[0])]
    case = Case("rows.csv", as_csv(rows), None, [], {"target": "basket", "ignore": ["revenue"]})
    first = train("table-regression", tmp_path, case)
    model = load_model("table-regression", first.files, "cpu")
    corrections = [model.read_example(row, False) for row in customers(50, seed=1)[0]]
    second = train("table-regression", tmp_path, case, corrections)
    assert {"paid", "line"} <= {left["column"] for left in first.report["left_out"]}
    assert second.report["left_out"] == first.report["left_out"]
    assert second.report["trained_on"] == 200


def test_a_photo_model_learns_a_class_that_only_feedback_has(tmp_path):
    corrections = [photo(colour_photo("red", number), "crimson") for number in range(8)]
    files = train("image-classification", tmp_path, corrections=corrections).files
    assert load_model("image-classification", files, "cpu").labels == ("blue", "crimson", "green")


def test_a_text_model_learns_a_correction_over_the_old_label(tmp_path):
    text = "My mouse sometimes clicks twice. Not urgent, just annoying."
    corrections = [Correction({"text": text}, {"label": "billing"})]
    files = train("text-classification", tmp_path, corrections=corrections).files
    model = load_model("text-classification", files, "cpu")
    assert model.labels[model.classify_texts([text]).argmax()] == "billing"

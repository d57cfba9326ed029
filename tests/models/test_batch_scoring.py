import csv
import io
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sfumato.demo.files import as_csv
from sfumato_models.dataset import Upload
from sfumato_models.errors import InputError
from sfumato_models.inputs.file import InputFile
from sfumato_models.scoring.sources import check_fit
from sfumato_models.scoring.task import TASK
from sfumato_models.summary import summarise
from sfumato_models.task import TrainingContext
from sfumato_models.tasks import load_model
from tests.every_task import CASES, train
from tests.samples import zip_of
from tests.subscribers import subscribers

ROWS = subscribers(20)
NUMBER = next(name for name, cell in ROWS[0].items() if name != "spend" and type(cell) is int)


@pytest.fixture(scope="module")
def model_of(tmp_path_factory):
    @cache
    def model(task):
        return load_model(task, train(task, tmp_path_factory.mktemp("model")).files, "cpu")

    return model


@pytest.fixture
def score(model_of, tmp_path):
    def rows(task, data, name="rows.csv", **options):
        model, dataset = model_of(task), [Upload(InputFile.from_bytes(name, data))]
        options["text"] = check_fit(model, summarise(dataset), TASK.options(**options))
        context = TrainingContext(
            tmp_path, tmp_path, "cpu", None, lambda *_: None, applied_model=lambda: model
        )
        path = TASK.run(dataset, TASK.options(**options), context).path
        if path.suffix == ".parquet":
            return pq.read_table(path)
        return list(csv.DictReader(io.StringIO(path.read_bytes().decode(), newline="")))

    return rows


def test_rows_keep_their_order_and_get_the_answers_of_a_call(score, model_of):
    rows = [ROWS[number % 20] | {"line": number} for number in range(9_000)]
    scored = score("table-regression", as_csv(rows), keep=["LINE"])
    called = [answer["value"] for answer in model_of("table-regression").predict(ROWS)]
    assert list(scored[0]) == ["line", "value", "error"]
    assert [int(row["line"]) for row in scored] == [*range(9_000)]
    assert [float(row["value"]) for row in scored] == pytest.approx(called * 450)


def test_an_unreadable_cell_fails_only_its_row(score):
    scored = score("table-regression", as_csv([*ROWS[:5], ROWS[5] | {NUMBER: "many"}, *ROWS[6:]]))
    assert [bool(row["error"]) for row in scored] == [place == 5 for place in range(20)]
    assert (scored[5]["value"], scored[5][NUMBER]) == ("", "many")
    assert NUMBER in scored[5]["error"]


def test_a_dataset_with_no_readable_row_is_an_error(score):
    with pytest.raises(InputError, match="None of the 20 rows"):
        score("table-regression", as_csv([row | {NUMBER: "many"} for row in ROWS]))


def test_a_missing_column_is_named_before_any_work(score):
    rows = [{name: cell for name, cell in row.items() if name != NUMBER} for row in ROWS]
    with pytest.raises(InputError, match=NUMBER):
        score("table-regression", as_csv(rows))


def test_formulas_stay_text_and_numbers_stay_numbers(score):
    formulas = ["=1+1", "+A1", "-2+3", "-1-1", "@SUM(A1)", '=HYPERLINK("a,b")', "\uff1d1", "-1e"]
    others = ["-5", "-1.5e-07", "-1.234,50", "+3", "-12%", "-", "007", 'a "b"\nc', "a=b", ""]
    rows = [row | {"=cmd": cell} for row, cell in zip(ROWS, formulas + others, strict=False)]
    scored = score("table-regression", as_csv(rows))
    assert [row["'=cmd"] for row in scored] == [f"'{cell}" for cell in formulas] + others


def test_a_sum_among_plain_numbers_is_not_taken_for_one(score):
    rows = [row | {"note": cell} for row, cell in zip(ROWS, ["-1", "", "-1-1"], strict=False)]
    assert [row["note"] for row in score("table-regression", as_csv(rows))] == ["-1", "", "'-1-1"]


def test_the_users_columns_keep_their_names(score):
    (row, *_) = score(
        "table-regression", as_csv([row | {"Value": "a", "error": "b"} for row in ROWS])
    )
    assert (row["Value"], row["error"], row["model_error"]) == ("a", "b", "")
    assert float(row["model_value"])


def test_parquet_has_types_that_lose_nothing(score):
    more = {"zip": "01067", "count": "-3", "price": "1.50", "day": "2025-01-31", "sum": "=1+1"}
    table = score("table-regression", as_csv([row | more for row in ROWS]), format="parquet")
    types = [pa.string(), pa.int64(), pa.float64(), pa.date32(), pa.string()]
    assert table.select(list(more)).schema.types == types
    assert (table["sum"][0].as_py(), table["error"].null_count) == ("=1+1", 20)


def test_parquet_does_not_take_thousands_for_fractions(score):
    rows = [row | {"Umsatz": cell} for row, cell in zip(ROWS, ["12.500", "950"], strict=False)]
    table = score("table-regression", as_csv(rows), format="parquet")
    assert table["Umsatz"].to_pylist() == ["12.500", "950"]


@pytest.mark.parametrize(
    ("task", "columns"),
    [
        ("ticket-classification", {"predicted_team", "team_score_2", "urgency_needs_review"}),
        ("ticket-classification", {"out_of_scope"}),
        ("ticket-recommendation", {"match_team", "score", "match_urgency_2"}),
        ("ticket-clustering", {"cluster", "keywords", "score"}),
    ],
)
def test_tickets_are_scored_and_an_empty_one_says_so(score, task, columns):
    tickets = [*CASES[task].items, {"subject": "", "body": ""}]
    scored = score(task, as_csv([{"id": n} | one for n, one in enumerate(tickets)]), top_k=2)
    assert all(row[name] for row in scored[:-1] for name in columns)
    assert "no text" in scored[-1]["error"]


def test_a_text_model_reads_documents_and_a_column_alike(score):
    task, texts = "text-classification", CASES["text-classification"].items
    documents = zip_of({f"{number}.txt": text for number, text in enumerate(texts * 4)})
    table = as_csv([{"id": number, "mail": text} for number, text in enumerate(texts * 4)])
    labels = [row["label"] for row in score(task, documents, "mails.zip")]
    assert [row["label"] for row in score(task, table, text="Mail")] == labels
    with pytest.raises(InputError, match="option `text`"):
        score(task, table)

import numpy as np
import pytest

from sfumato.demo.files import as_csv
from sfumato_models.errors import InputError
from sfumato_models.tables.learning import learn
from sfumato_models.tables.options import PreparationOptions
from sfumato_models.tables.preparation import Preparation
from sfumato_models.tables.survey import Survey
from tests.subscribers import subscribers
from tests.tables import contents, table_of

COUNT = 300
RANDOM = np.random.default_rng(0)
WORDS = ["late", "parcel", "refund", "broken", "thanks", "invoice", "wrong", "please", "help"]
SENTENCES = [" ".join(RANDOM.choice(WORDS, 6)) for _ in range(COUNT)]
NOISE = RANDOM.normal(size=COUNT).round(4)


def drawn(*values):
    return [values[place] for place in np.random.default_rng(1).integers(len(values), size=COUNT)]


def table_with(**columns):
    rows = zip(NOISE, *columns.values(), strict=True)
    return table_of(as_csv([dict(zip(["noise", *columns], row, strict=True)) for row in rows]))


def learned_from(table, **options):
    return learn(Survey.of(table, PreparationOptions(**options)))


def features_of(preparation, **cells):
    features, errors = preparation.of_rows([{"noise": 0} | cells])
    assert not errors
    return features[0, 1:].tolist()


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("price", [f"${amount:,.2f}" for amount in 2000 + 300 * NOISE], "number"),
        ("weight", drawn(*range(30), "unknown"), "number"),
        ("year", drawn(*range(1990, 2020)), "number"),
        ("salary", drawn(30000, 45000, 52500, 80000), "number"),
        ("number of orders", drawn(1, 2, 3), "number"),
        ("rooms", drawn(1, 2, "3+"), "category"),
        ("area", drawn("01067", "20095", "80331"), "category"),
        ("area", drawn(10117, 20096, 80331, 50667), "category"),
        ("StoreID", drawn(1, 2, 3), "category"),
        ("WERKS", drawn(1000, 2000), "category"),
        ("Kundennr", drawn(*range(10000, 10060)), "category"),
        ("Postleitzahl", drawn(*range(10115, 99999, 1501)), "category"),
        ("due", drawn("14.03.2025", "01.04.2025", ""), "date"),
        ("due", drawn(20250314, 20250401), "date"),
        ("comment", SENTENCES, "text"),
    ],
)
def test_a_columns_type_is_detected(name, cells, expected):
    assert learned_from(table_with(**{name: cells})).preparation.columns[1].type == expected


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (range(COUNT), "id"),
        ([f"A-{number // 2}" for number in range(COUNT)], "id"),
        (RANDOM.integers(4 * 10**9, 5 * 10**9, COUNT), "id"),
        (drawn("EUR", "eur "), "constant"),
        (drawn(""), "empty"),
        (NOISE, "duplicate"),
    ],
)
def test_a_useless_column_is_left_out_with_its_reason(cells, reason):
    learned = learned_from(table_with(other=cells))
    assert learned.preparation.names == ["noise"]
    assert [(left.column, left.reason) for left in learned.left_out] == [("other", reason)]


def test_options_overrule_what_is_detected():
    table = table_with(step=range(COUNT), size=drawn(1, 2, 3))
    learned = learned_from(table, keep=["STEP"], types={"size": "category"}, ignore=["noise"])
    assert [(column.name, column.type) for column in learned.preparation.columns] == [
        ("step", "number"),
        ("size", "category"),
    ]


def test_rows_a_table_and_training_give_the_same_features():
    table = table_with(
        price=drawn("1.234,50 €", "12,00 €", "", "1.000 €"),
        due=drawn("03/04/25", "25/12/24 08:30", ""),
        size=drawn("S", "s", "M", ""),
        comment=SENTENCES,
    )
    learned = learned_from(table)
    stored = Preparation.model_validate_json(learned.preparation.model_dump_json())
    columns = contents(table)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    for features, errors in (stored.of_table(table), stored.of_rows(rows)):
        assert not errors
        np.testing.assert_array_equal(features, learned.features)


@pytest.mark.parametrize(
    ("cells", "sent", "same"),
    [
        (drawn("01067", "20095"), 1067, "01067"),
        (drawn("01067", "20095"), 20095.0, "20095"),
        (drawn("North", "South"), " NORTH", "North"),
        (drawn("Yes", "no", "Y", "FALSE"), True, "Yes"),
        (drawn("ja", "ja", "J", "nein", "k.A."), True, "J"),
        (drawn("X", ""), False, ""),
        (drawn("X", "ja", ""), "ja", "X"),
        (drawn("North", "South", "NULL"), None, "NULL"),
        (drawn("North", "South", ""), "n/a", ""),
        (drawn(1.5, 2.5), "1.5", 1.5),
        (drawn(0, 1), True, 1),
        (drawn("$1,234.50", "$7.00"), "$1,234", 1234),
    ],
)
def test_a_value_may_come_in_another_spelling_or_json_type(cells, sent, same):
    preparation = learned_from(table_with(cell=cells)).preparation
    assert features_of(preparation, cell=sent) == features_of(preparation, cell=same)


def test_only_the_training_rows_are_learned_from():
    table = table_with(size=["S", "M"] * 100 + ["XL"] * 100)
    preparation = learn(Survey.of(table, PreparationOptions()), np.arange(200)).preparation
    assert preparation.columns[1].values == ["M", "S"]
    assert features_of(preparation, size="XL") == features_of(preparation, size="never seen") == [2]


def test_a_bad_cell_fails_only_its_row_in_a_table_as_in_a_call():
    preparation = learned_from(table_with(weight=drawn(*range(30), "unknown"))).preparation
    rows = [{"noise": 0, "weight": cell} for cell in ("3", "heavy", "Unknown")]
    expected = {1: "weight: 'heavy' is not a number."}
    assert preparation.of_rows(rows).errors == expected
    assert preparation.of_table(table_of(as_csv(rows))).errors == expected


def test_a_misspelt_column_is_named():
    rows = subscribers(50)
    preparation = learned_from(table_of(as_csv(rows))).preparation
    row = {name.replace("postcode", "postcod").upper(): cell for name, cell in rows[0].items()}
    message = "The column 'postcode' is missing. Is 'POSTCOD' a misspelling of 'postcode'?"
    assert preparation.of_rows([row]).errors == {0: message}
    with pytest.raises(InputError, match="'postcode' is missing"):
        preparation.of_table(table_of(as_csv([row])))


def test_an_ambiguous_column_stops_training_unless_it_is_ignored():
    table = table_with(due=drawn("03/04/25", "05/06/25"))
    with pytest.raises(InputError, match=r"`date_order`.*`ignore`"):
        learned_from(table)
    assert learned_from(table, ignore=["due"]).preparation.names == ["noise"]

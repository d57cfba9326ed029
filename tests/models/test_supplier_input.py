"""One table of order lines: its columns, its repeats, open lines and prices."""

from datetime import date

import pytest

from sfumato_models.errors import InputError
from tests.purchase_orders import DELIVERIES, deliveries, train

RECEIPTS = "order_id,item,supplier,due_date,delivery_date,ordered_quantity,received_quantity\n"
PRICES = "order_id,supplier,material,unit,currency,unit_price\n"


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("supplier,due_date,delivery_date", {}),
        ("Supplier,Due Date,DELIVERY-DATE", {}),
        ("LIFNR,EINDT,BUDAT", {}),
        ("Who,Promised,Came", {"supplier": "who", "due_date": "Promised", "delivery_date": "Came"}),
    ],
)
def test_columns_are_found_by_plain_or_sap_name_or_mapping(tmp_path, header, columns):
    result = train(tmp_path, f"{header}\nA,2025-01-10,2025-01-13", columns=columns)
    assert result.column("days_late") == [3]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("who,due_date,delivery_date\nA,2025-01-10,2025-01-13", {}, "`supplier`.*who, due_date"),
        ("supplier,due_date\nA,2025-01-10", {}, "due_date and delivery_date"),
        (DELIVERIES + deliveries("A", [0]), {"columns": {"unit": "UoM"}}, "no column 'UoM'"),
        (DELIVERIES + deliveries("A", [0]), {"context": ["Delivery Date"]}, "only after delivery"),
        (DELIVERIES + deliveries("A", [0] * 20), {"context": ["due_date"]}, "holds dates"),
        (DELIVERIES + deliveries("", [0]), {}, "it has no supplier"),
        (PRICES + "1,A,M1,PC,EUR,5", {}, "two suppliers of one material"),
        ("LIFNR,EINDT,BUDAT,BWART\nA,20250110,20250110,102", {}, "goods movements"),
    ],
)
def test_data_that_cannot_train_is_refused_with_the_cause(tmp_path, table, options, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path, table, **options)


def test_a_repeated_item_counts_once_and_a_repeat_order_twice(tmp_path):
    row = "{},10,A,2025-01-10,2025-01-10,5,5\n"
    result = train(tmp_path, RECEIPTS + row.format(1) + row.format(1) + row.format(2))
    assert result.column("order_id") == ["1", "2"]
    assert result.report["input"]["tables"][0]["set_aside"] == [
        {"reason": "the order item is repeated", "rows": 1, "first": ["table-1.csv, line 2"]}
    ]


def test_equal_rows_without_an_order_id_are_repeat_orders(tmp_path):
    assert train(tmp_path, DELIVERIES + deliveries("A", [0]) * 3).ranked()["A"].line_count == 3


def test_without_item_numbers_only_exact_copies_are_repeats(tmp_path):
    table = "order_id,supplier,due_date,delivery_date,text\n" + "".join(
        f"1,A,2025-01-10,2025-01-10,{text}\n" for text in ("nuts", "bolts", "nuts")
    )
    assert train(tmp_path, table).ranked()["A"].line_count == 2


def test_a_later_export_of_an_item_replaces_the_earlier(tmp_path):
    earlier = RECEIPTS + "1,10,A,2025-01-10,2025-01-09,100,60"
    later = RECEIPTS + "1,00010,A,2025-01-10,2025-01-12,100,100"
    [line] = train(tmp_path, earlier, later).lines
    assert (line.days_late, line.quantity_deviation) == (2, 0)


def test_partial_receipts_of_an_item_are_summed(tmp_path):
    rows = "1,10,A,2025-01-10,2025-01-14,100,40\n1,10,A,2025-01-10,2025-01-09,100,60"
    result = train(tmp_path, RECEIPTS + rows)
    assert [(line.days_late, line.quantity_deviation) for line in result.lines] == [(4, 0)]
    assert result.report["input"]["used"] == 2


def test_a_table_that_holds_no_order_lines_is_accounted_for(tmp_path):
    result = train(tmp_path, DELIVERIES + deliveries("A", [0]), "supplier,country\nB,DE\nC,FR")
    assert list(result.ranked()) == ["A"]
    assert result.set_aside("other") == {"its table holds no order lines": 2}


def test_a_column_of_delivery_dates_with_none_in_it_makes_nobody_late(tmp_path):
    result = train(
        tmp_path, RECEIPTS + "1,1,A,2025-01-01,,5,5\n2,1,A,2025-01-01,,5,", today="2025-06-01"
    )
    assert result.report["left_out"] == ["delivery", "quality", "price"]


def test_deleted_items_are_out(tmp_path):
    table = "LIFNR,EINDT,BUDAT,LOEKZ\nA,20250110,20250110,\nA,20250101,00000000,L"
    result = train(tmp_path, table)
    assert result.column("days_late") == [0]
    assert result.set_aside() == {"the item is deleted or blocked": 1}


OPEN_LINES = RECEIPTS + (
    "1,1,A,2025-03-01,2025-03-10,5,5\n"
    "2,1,A,2025-03-04,,5,0\n"
    "3,1,A,2025-03-10,,5,\n"
    "4,1,A,2026-01-01,,5,0\n"
    "5,1,A,2025-03-20,2025-03-08,5,2\n"
)


def test_an_open_line_is_late_only_once_it_is_overdue(tmp_path):
    result = train(tmp_path, OPEN_LINES)
    assert result.model.today == date(2025, 3, 10)
    assert result.column("days_late") == [9, 6, None, None, None]
    assert result.column("quantity_deviation") == [0, None, None, None, None]


@pytest.mark.parametrize(
    ("today", "days_late"),
    [("2025-03-21", [9, 17, 11, None, -12]), ("2025-03-05", [4, 1, None, None, None])],
)
def test_today_can_be_given(tmp_path, today, days_late):
    assert train(tmp_path, OPEN_LINES, today=today).column("days_late") == days_late


def test_a_mistyped_year_does_not_become_today(tmp_path):
    typo = "A,Bolts,M1,2025-01-01,2025-01-20,2052-01-20\n"
    result = train(tmp_path, DELIVERIES + deliveries("A", [0] * 20) + typo)
    assert result.model.today == date(2025, 6, 1)
    assert result.set_aside() == {"it is dated years after all the others": 1}


def test_an_unreadable_delivery_date_is_reported_and_is_not_overdue(tmp_path):
    rows = "1,1,A,2025-01-01,see mail,,\n2,1,A,2025-03-01,2025-03-01,,"
    result = train(tmp_path, RECEIPTS + rows)
    assert result.column("days_late") == [None, 0]
    assert result.report["input"]["tables"][0]["unreadable_cells"] == [
        {"field": "delivery_date", "cells": 1, "first": ["table-1.csv, line 2"]}
    ]


@pytest.mark.parametrize(
    ("rival", "rates", "premium"),
    [
        ("M1,kg,EUR,10", {}, 0.1),
        ("M1,g,EUR,0.01", {}, 0.1),
        ("M1,T,eur,10000", {}, 0.1),
        ("M1,kg,USD,20", {"USD": 0.5}, 0.1),
        ("M1,kg,USD,20", {"usd": 1, "EUR": 2}, 0.1),
        ("M1,kg,USD,20", {}, None),
        ("M1,PC,EUR,10", {}, None),
        ("M2,kg,EUR,10", {}, None),
        ("M1,kg,EUR,0", {}, None),
    ],
)
def test_prices_are_compared_within_material_unit_and_currency(tmp_path, rival, rates, premium):
    rows = f"1,A,M1,kg,EUR,11\n2,B,{rival}\n3,C,M9,PC,EUR,1\n4,D,M9,PC,EUR,2"
    result = train(tmp_path, PRICES + rows, exchange_rates=rates)
    assert result.lines[0].price_premium == premium


def test_a_price_is_compared_with_prices_of_its_own_time(tmp_path):
    table = """
        order_id,supplier,material,order_date,unit_price
        1,A,M1,2023-01-10,10
        2,B,M1,2023-01-10,10
        3,B,M1,2025-01-10,20
        4,C,M1,2025-01-10,20
    """
    assert train(tmp_path, table).column("price_premium") == [0, 0, 0, 0]


def test_without_a_material_only_the_invoice_counts(tmp_path):
    result = train(tmp_path, "supplier,unit_price,invoiced_price\nDear,900,900\nCheap,1,1.2")
    assert result.column("price_premium") == [None, None]
    assert list(result.ranked()) == ["Dear", "Cheap"]


@pytest.mark.parametrize(("second", "shares"), [("0", [0.1, 0, None]), ("", [0.1, 0, 0])])
def test_an_empty_rejection_is_none_only_where_no_zero_is_ever_written(tmp_path, second, shares):
    table = (
        f"order_id,supplier,received_quantity,rejected_quantity\n1,A,10,1\n2,A,10,{second}\n3,A,10,"
    )
    assert train(tmp_path, table).column("rejected_share") == shares


def test_spellings_of_one_supplier_are_one_supplier(tmp_path):
    rows = deliveries("Acme Ltd", [0, 0]) + deliveries("ACME  LTD.", [0])
    assert list(train(tmp_path, DELIVERIES + rows).ranked()) == ["Acme Ltd"]


def test_the_last_row_of_an_item_says_whether_it_is_deleted(tmp_path):
    table = "EBELN,EBELP,LIFNR,EINDT,BUDAT,LOEKZ\n" + "".join(
        f"{order},10,A,20250110,20250110,{flag}\n"
        for order, flag in [(1, ""), (2, "L"), (1, "L"), (2, "")]
    )
    assert train(tmp_path, table).column("order_id") == ["2"]

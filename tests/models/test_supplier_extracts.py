"""The joins of raw SAP extracts, on worked examples."""

from datetime import date

import pytest

from examples.suppliers.simulate import as_extracts, simulate, write_csv
from sfumato_models.errors import InputError
from tests.purchase_orders import train

EKKO = "EBELN,LIFNR,BEDAT,WAERS\n4500000001,0000100001,20250101,EUR\n"
EKPO = "EBELN,EBELP,MATNR,MATKL,MENGE,MEINS,NETPR,PEINH,ELIKZ,LOEKZ,RETPO\n"
ITEM = "4500000001,00010,M1,G1,100,PC,500,100,{closed},,\n"
EKET = "EBELN,EBELP,ETENR,EINDT,MENGE\n4500000001,00010,0001,20250120,100\n"
EKBE = "EBELN,EBELP,VGABE,BELNR,BWART,BUDAT,MENGE,SHKZG,WRBTR,LFBNR,WESBS\n"


def posting(
    movement, day, quantity, *, document=None, names="", blocked=0, item="4500000001,00010"
):
    sign = "H" if movement in (102, 104, 106, 122, 124, 161) else "S"
    document = document or f"5{movement}{day}"
    return f"{item},1,{document},{movement},202501{day:02},{quantity},{sign},0,{names},{blocked}\n"


def invoice(quantity, amount, sign="S", event=2):
    return f"4500000001,00010,{event},51{amount},,20250125,{quantity},{sign},{amount},,0\n"


@pytest.fixture
def one_item(tmp_path):
    """100 pieces at 5.00, due on 20 January."""

    def run(*postings, closed="", ekko=EKKO, items="", eket=EKET, today="2025-01-31"):
        ekpo = EKPO + ITEM.format(closed=closed) + items
        return train(tmp_path, ekko, ekpo, eket, EKBE + "".join(postings), today=today)

    return run


@pytest.mark.parametrize(
    ("postings", "days_late", "quantity"),
    [
        pytest.param([(101, 10, 60), (101, 23, 40)], 3, 0, id="partial receipts are summed"),
        pytest.param([(103, 19, 100), (105, 25, 100)], -1, 0, id="103 and 105 count once"),
        pytest.param([(107, 19, 100), (109, 25, 100)], -1, 0, id="107 and 109 count once"),
        pytest.param([(105, 25, 100)], 5, 0, id="a second step alone counts"),
        pytest.param([(103, 19, 0), (105, 25, 100)], 5, 0, id="a first step with no quantity"),
        pytest.param([(101, 5, 40), (103, 19, 60), (105, 25, 60)], -1, 0, id="both ways mixed"),
        pytest.param([(101, 10, 100), (102, 11, 100), (101, 27, 100)], 7, 0, id="reversed"),
        pytest.param([(103, 10, 100), (104, 11, 100), (101, 27, 100)], 7, 0, id="step reversed"),
        pytest.param([(101, 10, 100), (101, 24, 100), (102, 25, 100)], -10, 0, id="posted twice"),
        pytest.param([(101, 10, 100), (101, 24, 20)], -10, 0.2, id="an excess is not a delay"),
        pytest.param([(101, 10, 60)], 11, -0.4, id="an overdue remainder is late"),
        pytest.param([(101, 10, 100), (102, 11, 100)], 11, None, id="all reversed is overdue"),
    ],
)
def test_receipts_are_netted(one_item, postings, days_late, quantity):
    [line] = one_item(*(posting(*entry) for entry in postings)).lines
    assert (line.days_late, line.quantity_deviation) == (days_late, quantity)


def test_a_reversal_takes_back_the_receipt_that_it_names(one_item):
    wrong, right = posting(101, 10, 100, document=71), posting(101, 24, 100)
    assert one_item(wrong, right, posting(102, 25, 100, names=71)).column("days_late") == [4]


def test_blocked_stock_has_its_quantity_in_a_field_of_its_own(one_item):
    result = one_item(posting(103, 19, 0, blocked=100), posting(105, 25, 100))
    assert result.column("days_late") == [-1]


def test_a_closed_item_is_short_but_not_overdue(one_item):
    [line] = one_item(posting(101, 10, 60), closed="X").lines
    assert (line.days_late, line.quantity_deviation) == (-10, -0.4)


@pytest.mark.parametrize(
    ("postings", "rejected"),
    [
        ([(122, 12, 10)], 0.1),
        ([(161, 12, 10)], 0.1),
        ([(122, 12, 10), (123, 13, 4)], 0.06),
        ([(161, 12, 10), (162, 13, 10)], 0),
        ([(122, 12, 25), (101, 28, 25)], 0.2),
        ([(101, 11, 5), (102, 12, 5)], None),
    ],
)
def test_returns_count_against_quality_and_nothing_else(one_item, postings, rejected):
    [line] = one_item(posting(101, 10, 100), *(posting(*entry) for entry in postings)).lines
    assert (line.rejected_share, line.quantity_deviation, line.days_late) == (rejected, 0, -10)


def test_a_return_order_is_charged_to_the_delivery_before_it(one_item):
    [line] = one_item(
        posting(101, 10, 100),
        posting(161, 16, 30, item="4500000002,00010"),
        ekko=EKKO + "4500000002,0000100001,20250115,EUR\n",
        items="4500000002,00010,M1,G1,30,PC,500,100,,,X\n",
    ).lines
    assert (line.order_id, line.rejected_share) == ("4500000001", 0.3)


def test_a_return_order_without_a_delivery_counts_on_quality_alone(one_item):
    _, returned = one_item(
        posting(101, 10, 100),
        posting(161, 16, 30, item="4500000001,00020"),
        items="4500000001,00020,M2,G1,30,PC,500,100,,,X\n",
        eket=EKET + "4500000001,00020,0001,20250105,30\n",
    ).lines
    assert (returned.rejected_share, returned.days_late) == (1, None)


def test_receipts_fill_schedule_lines_in_order_of_due_date(one_item):
    eket = """EBELN,EBELP,ETENR,EINDT,MENGE
4500000001,10,2,20250120,30
4500000001,10,1,20250110,50
4500000001,10,3,20250301,20"""
    result = one_item(posting(101, 9, 60), posting(101, 22, 20), eket=eket)
    assert result.column("days_late") == [-1, 2, None]
    assert result.report["lines"]["not_yet_due"] == 1


@pytest.mark.parametrize(
    ("invoices", "excess"),
    [
        ([invoice(100, 500)], 0),
        ([invoice(60, 330), invoice(40, 220)], 0.1),
        ([invoice(100, 900), invoice(100, 900, "H"), invoice(100, 510)], 0.02),
        ([invoice(100, 500), invoice(100, 25, event=3)], 0.05),
        ([invoice(100, 900), invoice(100, 900, "H")], None),
    ],
)
def test_invoices_are_netted_and_set_against_the_price_per_peinh(one_item, invoices, excess):
    assert one_item(posting(101, 10, 100), *invoices).column("invoice_excess") == [excess]


def test_a_price_for_another_unit_is_converted(tmp_path):
    ekpo = """
        EBELN,EBELP,MATNR,MENGE,MEINS,NETPR,PEINH,BPRME,BPUMZ,BPUMN
        4500000001,10,M1,100,BOX,50,100,PC,10,1
    """
    result = train(tmp_path, EKKO, ekpo, EKET, EKBE + posting(101, 10, 100) + invoice(100, 550))
    assert result.column("invoice_excess") == [0.1]


def test_an_invoice_in_another_currency_is_not_compared(tmp_path):
    ekbe = """
        EBELN,EBELP,VGABE,BWART,BUDAT,MENGE,WRBTR,WAERS
        4500000001,10,1,101,20250120,100,500,EUR
        4500000001,10,2,,20250120,100,80000,JPY
    """
    result = train(tmp_path, EKKO, EKPO + ITEM.format(closed=""), EKET, ekbe)
    assert result.column("invoice_excess") == [None]
    assert result.set_aside("EKBE") == {"it is not in the order's currency": 1}


def test_every_row_is_used_or_set_aside_with_its_reason(one_item):
    result = one_item(
        posting(101, 10, 100),
        posting(101, 10, 100),
        posting(101, 10, 5, item="4500000001,00020"),
        posting(101, 10, 5, item="4500000009,00010"),
        posting(541, 11, 5),
        ekko=EKKO + "4500000003,,20250101,EUR\n",
        items=ITEM.format(closed="")
        + "4500000001,00020,M1,G1,5,PC,500,100,,L,\n"
        + "4500000002,00010,M1,G1,5,PC,500,100,,,\n",
        eket=EKET + "4500000001,00010,0001,20250120,100\n",
    )
    assert result.column("quantity_deviation") == [0]
    assert result.set_aside("EKKO") == {"it has no supplier": 1}
    assert result.set_aside("EKET") == {"the schedule line is repeated": 1}
    assert result.set_aside("EKPO") == {
        "the item is deleted or blocked": 1,
        "its order is not in EKKO": 1,
        "the order item is repeated": 1,
    }
    assert result.set_aside("EKBE") == {
        "its item is not in EKPO": 1,
        "its item is set aside": 1,
        "it is neither a goods receipt, a return nor an invoice": 1,
        "the posting is repeated": 1,
    }
    assert (result.report["input"]["rows"], result.report["input"]["used"]) == (13, 4)


def test_today_is_the_latest_receipt_and_not_an_invoice_or_due_date(one_item):
    result = one_item(posting(101, 10, 100), invoice(100, 500), today=None)
    assert result.model.today == date(2025, 1, 10)


def test_postings_after_a_given_today_are_not_known_yet(one_item):
    assert one_item(posting(101, 28, 100), today="2025-01-22").column("days_late") == [2]


def test_lfa1_gives_names_and_ids_are_found_without_their_zeros(tmp_path):
    ekpo, ekbe = EKPO + ITEM.format(closed=""), EKBE + posting(101, 10, 100)
    result = train(tmp_path, ekbe, "LIFNR,NAME1\n100001,Bolt Works", EKET, ekpo, EKKO)
    [found] = result.ranked(candidates=["100001", "bolt works"]).values()
    assert (found.supplier, found.supplier_name) == ("0000100001", "Bolt Works")


def test_an_item_that_expects_no_receipt_is_never_overdue(tmp_path):
    ekpo = "EBELN,EBELP,MENGE,WEPOS\n4500000001,10,100,X\n4500000001,20,1,"
    eket = EKET + "4500000001,20,1,20250105,1"
    result = train(tmp_path, EKKO, ekpo, eket, EKBE + posting(101, 20, 100))
    assert result.column("days_late") == result.column("quantity_deviation") == [0, None]


def test_an_extract_of_invoices_alone_says_nothing_of_delivery(one_item):
    assert one_item(invoice(100, 500)).report["left_out"] == ["delivery", "quantity", "quality"]


def test_without_eket_the_quantity_is_still_judged(tmp_path):
    result = train(tmp_path, EKKO, EKPO + ITEM.format(closed="X"), EKBE + posting(101, 10, 90))
    assert result.column("quantity_deviation") == [-0.1]


def test_without_ekbe_the_quantity_comes_from_eket(tmp_path):
    eket = "EBELN,EBELP,EINDT,MENGE,WEMNG\n4500000001,10,20250120,100,90"
    result = train(tmp_path, EKKO, EKPO + ITEM.format(closed="X"), eket)
    assert result.column("quantity_deviation") == [-0.1]


def test_a_missing_extract_is_named(tmp_path):
    with pytest.raises(InputError, match="lack EKKO"):
        train(tmp_path, EKPO + ITEM.format(closed=""), EKET)


def test_an_empty_extract_is_named(tmp_path):
    with pytest.raises(InputError, match="EKPO has no rows"):
        train(tmp_path, EKKO, EKPO, EKET)


def test_extracts_rank_as_the_same_orders_in_one_table_do(tmp_path):
    lines = simulate(lines=150, suppliers=4).lines
    extracts = [write_csv(table, tmp_path / name) for name, table in as_extracts(lines).items()]
    flat = train(tmp_path, write_csv(lines, tmp_path / "flat"), context=["shipping"])
    assert train(tmp_path, *extracts, context=["shipping"]).ranked() == flat.ranked()


@pytest.mark.parametrize("credit", ["40,H", "-40,"])
def test_a_receipt_with_a_minus_sign_is_taken_back(one_item, credit):
    taken_back = f"4500000001,00010,1,77,101,20250111,{credit},0,,0\n"
    assert one_item(posting(101, 10, 140), taken_back).column("quantity_deviation") == [0]


def test_codes_may_be_written_as_decimals(one_item):
    """A data frame does that to BWART, which is empty for invoices."""
    receipt = "4500000001.0,10.0,1.0,77,101.0,20250122,100.0,S,0,,0\n"
    assert one_item(receipt).column("days_late") == [2]


@pytest.mark.parametrize("table", [1, 2, 3], ids=["EKPO", "EKET", "EKBE"])
def test_an_extract_may_repeat_the_supplier(tmp_path, table):
    tables = [EKKO, EKPO + ITEM.format(closed=""), EKET, EKBE + posting(101, 22, 100)]
    header, row = tables[table].splitlines()
    tables[table] = f"LIFNR,{header}\n100001,{row}"
    assert train(tmp_path, *tables).column("days_late") == [2]


def test_order_lines_beside_whole_extracts_are_refused(tmp_path):
    flat = "EBELN,EBELP,LIFNR,MATNR,EINDT,BUDAT\n4500000001,10,100001,M1,20250120,20250122"
    with pytest.raises(InputError, match="counts twice"):
        train(tmp_path, EKKO, EKPO + ITEM.format(closed=""), EKET, flat)


def test_context_from_the_history_is_refused(tmp_path):
    tables = EKKO, EKPO + ITEM.format(closed=""), EKET, EKBE + posting(101, 22, 100)
    with pytest.raises(InputError, match="SHKZG cannot be `context`"):
        train(tmp_path, *tables, context=["SHKZG"])


def test_a_history_that_fits_no_item_is_refused(one_item):
    with pytest.raises(InputError, match="No row of EKBE has the EBELN and EBELP"):
        one_item(posting(101, 10, 100, item="4.5E+09,00010"))


def test_an_item_received_before_the_history_begins_is_not_overdue(one_item):
    eket = "EBELN,EBELP,EINDT,MENGE,WEMNG\n4500000001,10,20250120,100,100\n"
    result = one_item(
        posting(101, 22, 100),
        items="4500000001,00020,M1,G1,5,PC,500,100,,,\n",
        eket=eket + "4500000001,20,20230120,5,5",
    )
    assert result.column("days_late") == [2, None]
    assert result.column("quantity_deviation") == [0, 0]

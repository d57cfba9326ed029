"""The pages that try a service."""

import re

import pytest
from playwright.sync_api import expect

from tests.labelled_photos import photo
from tests.samples import TEMPLE
from tests.service.console.steps import MARKUP, SHELL, TEAM, run_curl
from tests.topic_samples import simulated_texts

pytestmark = pytest.mark.external


def test_a_trained_model_labels_dropped_photos(console, colours):
    console.open("models/colours")
    console.follow("Try it")
    drawing = b'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>'
    console.drop({f"{MARKUP}.png": photo("red", 99), "drawing.svg": drawing})
    red, unreadable = (console.main.locator(".tile").nth(number) for number in range(2))
    expect(red.get_by_role("heading")).to_have_text(f"{MARKUP}.png")
    expect(red.locator(".bar-label")).to_have_count(2)
    expect(unreadable).to_contain_text("drawing.svg is not a JPEG")
    console.shows("From colours:1")


def test_the_curl_line_of_a_photo_runs_whatever_its_name(console, server, tmp_path):
    (tmp_path / f"{SHELL}.jpg").write_bytes(TEMPLE)
    console.open("try/photos")
    console.main.locator("[type=file]").first.set_input_files(tmp_path / f"{SHELL}.jpg")
    console.shows("palace")
    console.main.get_by_text("The same call with curl").click()
    (answer,) = run_curl(console, server, tmp_path)["predictions"]
    assert (answer["name"], answer["results"][0]["label"]) == (f"{SHELL}.jpg", "palace")


def test_a_typed_ticket_is_routed(console, server, helpdesk):
    console.open("try/tickets?model=helpdesk")
    console.press("Send the ticket")
    console.refuses("Type the ticket's text first")
    console.field("__proto__").fill(f"The invoice shows the wrong amount. {SHELL} {MARKUP}")
    console.press("Send the ticket")
    expect(console.main.locator(".verdict")).to_contain_text(TEAM)
    console.main.get_by_text("The same call with curl").click()
    assert run_curl(console, server)["predictions"][0]["fields"]["team"][0]["label"] == TEAM


def test_a_changed_cell_changes_the_score(console, churn):
    console.open("try/rows?model=churn")
    for complaints, logins, verdict in (("12", "1", "yes"), ("0", "60", "no")):
        console.field("complaints").fill(complaints)
        console.field("logins_last_month").fill(logins)
        console.press("Score the row")
        expect(console.main.locator(".verdict")).to_have_text(re.compile(f"^{verdict}With"))


def test_the_weights_reorder_the_suppliers(console, server, suppliers):
    console.open("try/suppliers")
    console.shows(MARKUP)
    for criterion in ("Delivery", "Quantity", "Quality"):
        console.main.get_by_role("slider", name=criterion).press("Home")
    request = {"model": "suppliers", "weights": {"price": 1}}
    ranked = server.http.post("/v1/suppliers/rank", json=request).json()["predictions"]
    expect(console.main.locator(".ranking li > p:first-child > strong")).to_have_text(
        [f"{one['rank']}. {one['supplier']}" for one in ranked]
    )
    expect(console.main.locator(".ranking > li > .interval")).to_have_count(len(ranked))


def test_dropped_documents_get_topics(console):
    texts, _ = simulated_texts(themes=2, each=6)
    console.open("try/topics")
    console.drop({f"{number} {MARKUP}.txt": text.encode() for number, text in enumerate(texts)})
    expect(console.main.get_by_role("heading", name="Topic 1")).to_be_visible()
    expect(console.main.get_by_role("cell", name=f"0 {MARKUP}.txt", exact=True)).to_be_visible()


def test_texts_are_classified_and_compared(console):
    console.open("try/texts")
    console.press("Classify")
    expect(console.main.locator(".verdict")).to_contain_text("delivery")
    console.open("try/similarity")
    console.press("Compare")
    expect(console.main.locator(".bar-label").first).to_have_text("My password no longer works.")


def test_a_pasted_series_is_forecast(console):
    console.open("try/forecast")
    console.field("Series").fill("1,5\n2,5\n3,5")
    console.press("Plot")
    console.refuses("could be one number or two cells")
    console.field("Series").fill("\n".join(f"2025-{n:02}\t{10 * n}" for n in range(1, 13)))
    console.field("Steps ahead").fill("2")
    console.press("Plot")
    expect(console.main.get_by_role("img")).to_have_accessible_name(re.compile("ends at 140"))


def test_a_saved_file_is_forecast_by_the_column_of_choice(console, tmp_path):
    rows = "".join(f"15.{n:02}.2025;Köln;{10 * n};{n},5\r\n" for n in range(1, 13))
    path = tmp_path / "sales.csv"
    path.write_bytes(f"Tag;Ort;Stück;{MARKUP}\r\n{rows}Summe;;780;84\r\n".encode("cp1252"))
    console.open("try/forecast")
    console.main.locator("[type=file]").set_input_files(path)
    console.shows("sales.csv, line 14 (holds totals)")
    chart = console.main.get_by_role("img")
    expect(chart).to_have_accessible_name(re.compile(r"ends at 24\.5"))
    console.field("Values").select_option("Stück")
    expect(chart).to_have_accessible_name(re.compile("ends at 240"))

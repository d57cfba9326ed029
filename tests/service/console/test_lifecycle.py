"""The pages of datasets, jobs and models."""

import json
import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from sfumato.demo.customers import simulate_customers
from tests.brought_models import COLOUR_PACKAGE, plain_image
from tests.every_task import ORDERS, TICKETS
from tests.labelled_photos import photo
from tests.service.console.steps import (
    MARKUP,
    TEAM,
    run_curl,
)

pytestmark = pytest.mark.external


def test_a_dataset_of_photos_shows_them_with_their_labels(console, colours):
    console.open("datasets/colours")
    expect(console.card("Preview").get_by_role("img")).to_have_count(18)
    expect(console.card("Labels")).to_contain_text(MARKUP)


def test_a_report_shows_the_photos_of_its_mistakes(console, colours):
    console.open("models/colours/report")
    expect(console.card("Confusion matrix").get_by_role("rowheader", name=MARKUP)).to_be_visible()
    mistake = console.card("Worst mistakes").get_by_role("img").first
    expect(mistake).to_have_js_property("naturalWidth", 224)
    expect(mistake).to_have_attribute("alt", re.compile(re.escape(f"{MARKUP}.png")))


def test_a_table_is_previewed_as_text(console, helpdesk):
    console.open("datasets")
    console.follow(f"tickets/{MARKUP}?#%")
    expect(console.card("First rows").get_by_role("cell", name=TEAM).first).to_be_visible()
    expect(console.card("Columns")).to_contain_text("__proto__")


def test_a_refused_job_says_what_to_change_and_keeps_the_form(console, helpdesk):
    console.open("datasets")
    console.follow(f"tickets/{MARKUP}?#%")
    console.follow("Train a model")
    for legend in ("Inputs", "Outputs"):
        console.tick(legend, "team")
    console.field("Model name").fill("refused")
    console.press("Start training")
    console.refuses("'team' is an output, so it cannot be an input too")
    expect(console.field("Model name")).to_have_value("refused")


def test_training_again_keeps_options_that_are_spelt_another_way(console, churn):
    options = json.dumps({"target": "LEFT", "ignore": ["Yearly Spend"]})
    console.open(f"train?dataset=customers&task=table-classification&options={quote(options)}")
    expect(console.field("Target")).to_have_value("left")
    expect(console.main.get_by_role("checkbox", name="yearly_spend", checked=True)).to_be_visible()


def test_training_again_puts_no_other_dataset_in_place_of_a_deleted_one(console, churn):
    console.open("train?dataset=deleted&task=table-classification&model=churn")
    expect(console.field("Dataset")).to_have_value("")
    console.shows("deleted no longer exists")
    console.field("Dataset").select_option("customers")
    expect(console.field("Target")).to_be_visible()


def test_a_dataset_is_not_replaced_unasked(console, server):
    before = server.upload("precious", {"orders.csv": ORDERS})
    console.open("upload")
    console.drop({"precious.csv": TICKETS})
    console.press("Upload")
    console.page.get_by_role("button", name="Not now").click()
    console.settle()
    assert server.http.get("/v1/datasets/precious").json() == before


def test_a_table_model_has_its_pictures(console, churn):
    console.open("models/churn/report")
    expect(console.card("Key influencers")).to_contain_text("complaints")
    console.field("Column").select_option(label="plan")
    expect(console.card("Effect of each value")).to_contain_text(MARKUP)
    gains = console.card("Gains")
    expect(gains.get_by_role("img")).to_have_accessible_name(re.compile("top rows"))
    gains.get_by_text("Show as a table").click()
    expect(gains.get_by_role("row").last).to_have_text(re.compile("100%100%"))


def test_versions_are_compared_and_rolled_back(console, server, churn):
    console.open("models/churn/versions")
    expect(console.main.get_by_role("row", name="Ignore").get_by_role("cell")).to_have_text(
        ["region", "–"]  # noqa: RUF001
    )
    for button, version in (("Roll back", 1), ("Make default", 2)):
        console.confirm(button)
        expect(console.main.get_by_role("columnheader", name=f"{version} Default")).to_be_visible()
        assert server.http.get("/v1/models/churn").json()["default_version"] == version


@pytest.mark.parametrize("model", ["churn", "helpdesk", "suppliers"])
def test_a_models_curl_line_runs(console, server, model, churn, helpdesk, suppliers):
    console.open(f"models/{model}/call")
    assert run_curl(console, server)["model"] == model


def test_traffic_drift_and_a_candidate_are_shown(console, server, churn):
    rows = simulate_customers(400, seed=1, trouble=8)
    server.http.post("/v1/tables/predict", json={"model": "churn:2", "rows": rows})
    console.open("models/churn/monitoring")
    expect(console.card("Traffic").locator("rect").first).to_be_visible()
    expect(console.card("Drift").get_by_role("heading", name="complaints")).to_contain_text(
        "Drifted"
    )
    console.press("Start the trial")
    expect(console.card("Candidate")).to_contain_text("Version 1 gets 10% of the calls")
    console.press("End the trial")
    console.shows("Try a candidate")


def test_feedback_is_listed_and_discarded(console, server, helpdesk, colours):
    examples = [{"subject": MARKUP, "team": "hardware"}]
    server.http.post("/v1/models/helpdesk/feedback", json={"examples": examples})
    files, label = {"files": ("red.png", photo("red", 98))}, {"label": MARKUP}
    server.http.post("/v1/models/colours/feedback/images", files=files, data=label)
    console.open("models/colours/feedback")
    expect(console.main.get_by_role("img", name="red.png")).to_be_visible()
    console.open("models/helpdesk/feedback")
    console.shows(MARKUP)
    console.confirm("Discard")
    console.shows("There is none yet")


def test_a_dataset_is_scored_into_a_file(console, churn):
    console.open("score?dataset=customers&model=churn")
    console.tick("Columns to keep", "customer_id")
    console.press("Start scoring")
    with console.page.expect_download() as download:
        console.main.get_by_role("button", name="Download").click()
    header, *rows = download.value.path().read_text(encoding="utf-8-sig").splitlines()
    assert ("customer_id" in header, "region" in header, len(rows)) == (True, False, 300)


def test_a_running_job_shows_its_progress_and_can_be_cancelled(console, server, churn):
    job = server.submit("table-classification", "customers", "stopped", {"target": "left"})
    server.freeze_job()
    console.open(f"jobs/{job}")
    expect(console.main.get_by_role("progressbar")).to_be_visible()
    expect(console.card("Log")).to_contain_text("Starting table-classification")
    console.confirm("Cancel the job")
    console.shows_heading("Cancelled")
    console.follow("Change and retry")
    expect(console.field("Target")).to_have_value("left")


def test_a_package_is_uploaded_deployed_and_called(console):
    console.open("models")
    console.main.get_by_text("Upload an ONNX model").click()
    console.drop({"model.zip": COLOUR_PACKAGE})
    console.field("Model name").fill("brought")
    console.press("Upload")
    console.press("Deploy")
    console.follow("Try it")
    console.drop({"green.png": plain_image("green")})
    expect(console.main.locator(".bar-label").first).to_have_text("green")

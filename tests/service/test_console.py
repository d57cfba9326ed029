"""The console as a user meets it: in Chromium, behind a path prefix, with awkward names."""

import json
import os
import re
import subprocess
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from benchmarks.server import Server
from sfumato.demo.customers import simulate_customers
from tests.brought_models import COLOUR_PACKAGE, plain_image
from tests.browser import DESKTOP, PHONE, Console, chromium
from tests.every_task import ORDERS, TICKETS
from tests.labelled_photos import photo
from tests.outside import free_ports
from tests.samples import TEMPLE
from tests.topic_samples import simulated_texts

pytestmark = pytest.mark.external

MARKUP = "<img src=x onerror=alert(1)>"
SHELL = "it's $(echo run) `echo run`; @a,b"
TEAM = f"billing {MARKUP}"
LONG_NAME = "W" * 120


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    (port,) = free_ports(1)
    server = Server(tmp_path_factory.mktemp("console"), public_url=f"http://127.0.0.1:{port}/lab")
    server.arguments = ("serve", "--port", str(port))
    with server:
        yield server


@pytest.fixture(scope="module")
def tab(server):
    with chromium() as browser:
        yield Console(browser.new_page(viewport=DESKTOP), f"{server.url}/lab/")


@pytest.fixture(autouse=True)
def console(tab, server):
    """Each test begins signed in. It must end with no fault, and no element made of a text."""
    tab.page.set_viewport_size(DESKTOP)
    start_over(tab, server.key)
    yield tab
    faults, tab.faults = tab.faults, []
    assert faults == []
    assert tab.page.locator("[onerror], [style]").count() == 0


def start_over(tab, secret):
    tab.page.goto(tab.url)
    tab.page.evaluate("sessionStorage.clear(); localStorage.clear()")
    tab.sign_in(secret)


def upload(tab, name, files):
    tab.open("upload")
    tab.drop(files)
    tab.field("Name").fill(name)
    tab.press("Upload")
    tab.shows_heading(name)
    tab.settle()


def train(tab, model):
    tab.field("Model name").fill(model)
    tab.press("Start training")
    tab.shows_heading(re.compile("Succeeded|Failed"))
    expect(tab.card("Log")).to_contain_text("The job has ended: succeeded.")


def run_curl(tab, server, folder=None):
    line = tab.main.get_by_role("group", name="curl line").inner_text()
    environment = os.environ | {"KEY": server.key, "no_proxy": "127.0.0.1"}
    ran = subprocess.run(["sh", "-c", line], env=environment, cwd=folder, capture_output=True)
    return json.loads(ran.stdout)


@pytest.fixture(scope="module")
def colours(tab, server, tmp_path_factory):
    """A model of photos, made in the console from a folder in which some are filed wrongly."""
    folder = tmp_path_factory.mktemp("photos") / "colours"
    for label, colour, other in ((MARKUP, "red", "blue"), (LONG_NAME, "blue", "red")):
        (folder / label).mkdir(parents=True)
        for number in range(15):
            content = photo(other if number % 3 == 2 else colour, number + 20 * len(colour))
            (folder / label / f"{number} {MARKUP}.png").write_bytes(content)
    start_over(tab, server.key)
    tab.open("upload")
    with tab.page.expect_file_chooser() as chooser:
        tab.press("Choose a folder")
    chooser.value.set_files(folder)
    expect(tab.field("Name")).to_have_value("colours")
    tab.press("Upload")
    tab.follow("Train a model")
    tab.main.get_by_text("More options").click()
    tab.field("Backbone").select_option("resnet-50")
    train(tab, "colours")


@pytest.fixture(scope="module")
def helpdesk(tab, server):
    """A model of tickets, made in the console."""
    start_over(tab, server.key)
    table = TICKETS.decode().replace(",billing,", f",{TEAM},").replace("body", "__proto__", 1)
    upload(tab, f"tickets/{MARKUP}?#%", {f"{MARKUP}.csv": table.encode()})
    tab.follow("Train a model")
    for legend, name in (("Inputs", "subject"), ("Inputs", "__proto__"), ("Outputs", "team")):
        tab.tick(legend, name)
    train(tab, "helpdesk")


@pytest.fixture(scope="module")
def churn(tab, server):
    """Two versions of a model of customers, made in the console. The second is the default."""
    start_over(tab, server.key)
    rows = simulate_customers(300)
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    table = "\n".join(",".join(map(str, line)) for line in lines).replace("Team", MARKUP)
    upload(tab, "customers", {"customers.csv": table.encode()})
    tab.follow("Train a model")
    tab.tick("What should it learn?", "Table classes")
    tab.field("Target").select_option("left")
    train(tab, "churn")
    tab.follow("Read the report")
    tab.follow("Train again")
    tab.main.get_by_text("More options").click()
    tab.tick("Ignore", "region")
    train(tab, "churn")
    server.http.put("/v1/models/churn/deployment", json={"version": 2})


@pytest.fixture(scope="module")
def suppliers(server):
    server.upload("orders", {"orders.csv": ORDERS.replace(b"Supplier 02", MARKUP.encode())})
    server.train("supplier-ranking", "orders", "suppliers")


def test_a_wrong_key_is_refused_and_a_right_one_is_not_kept(console, server):
    assert server.key not in console.page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    console.page.get_by_role("button", name="Sign out").click()
    console.page.reload()
    console.field("Key").fill("wrong")
    console.press("Sign in")
    console.refuses("wrong, revoked or expired")


def test_the_prefix_needs_no_slash(console):
    console.url = console.url.rstrip("/")
    console.page.goto(console.url)
    console.shows_heading("Overview")
    console.url += "/"


def test_an_unknown_model_or_page_says_so(console):
    console.open("models/nothing")
    console.shows("There is no model")
    console.open("nowhere")
    console.shows_heading("No such page")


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


def test_a_table_is_previewed_as_text(console, helpdesk):
    console.open("datasets")
    console.follow(f"tickets/{MARKUP}?#%")
    expect(console.card("First rows").get_by_role("cell", name=TEAM).first).to_be_visible()
    expect(console.card("Columns")).to_contain_text("__proto__")


def test_a_typed_ticket_is_routed(console, server, helpdesk):
    console.open("try/tickets?model=helpdesk")
    console.field("__proto__").fill(f"The invoice shows the wrong amount. {SHELL} {MARKUP}")
    console.press("Send the ticket")
    expect(console.main.locator(".verdict")).to_contain_text(TEAM)
    console.main.get_by_text("The same call with curl").click()
    assert run_curl(console, server)["predictions"][0]["fields"]["team"][0]["label"] == TEAM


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


def test_a_changed_cell_changes_the_score(console, churn):
    console.open("try/rows?model=churn")
    for complaints, logins, verdict in (("12", "1", "yes"), ("0", "60", "no")):
        console.field("complaints").fill(complaints)
        console.field("logins_last_month").fill(logins)
        console.press("Score the row")
        expect(console.main.locator(".verdict")).to_have_text(re.compile(f"^{verdict}With"))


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


@pytest.mark.parametrize(
    ("heading", "line"),
    [
        ("", "2025-{month:02},{value}"),
        ('"Month","Sales 2025"\r\n', '"2025-{month:02}",{value}\r'),
        ("Sales report\n\nMonth\tSales\n", "2025-{month:02}-01\t{value}.0"),
        ("", "15.{month:02}.2025; {value}"),
        ("sales\n", "{value}"),
    ],
)
def test_a_series_is_forecast_however_it_is_pasted(console, heading, line):
    lines = (line.format(month=month, value=10 * month) for month in range(1, 13))
    console.open("try/forecast")
    console.field("Series").fill(heading + "\n".join(lines))
    console.field("Steps ahead").fill("2")
    console.press("Plot")
    expect(console.main.get_by_role("img")).to_have_accessible_name(re.compile("ends at 140"))


def test_a_decimal_comma_is_not_taken_for_two_cells(console):
    console.open("try/forecast")
    console.field("Series").fill("1,5\n2,5\n3,5")
    console.press("Plot")
    console.refuses("Line 1 cannot be read")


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


def test_an_infer_key_tries_its_own_models_until_it_is_revoked(console, server, helpdesk, churn):
    console.open("keys")
    console.field("Name").fill("shop")
    console.tick("Your models that it may call", "helpdesk")
    console.press("Create")
    start_over(console, console.main.get_by_role("group", name="Secret").inner_text())
    expect(console.page.get_by_role("link", name="Datasets")).to_have_count(0)
    console.open("try/rows")
    console.shows("Your key reaches no such model")
    console.open("try/tickets")
    console.field("subject").fill("I forgot my password")
    console.press("Send the ticket")
    console.shows("From helpdesk:1")
    server.http.delete("/v1/keys/shop")
    console.press("Send the ticket")
    console.shows("its key was revoked")


def test_a_job_is_started_by_keyboard_alone(console, churn):
    keyboard, focused = console.page.keyboard, console.page.locator(":focus")

    def tab_to(target):
        for _ in range(40):
            keyboard.press("Tab")
            expect(focused).to_have_css("outline-style", "solid")
            if target.and_(focused).count():
                return
        pytest.fail(f"The Tab key does not reach {target}.")

    tab_to(console.page.get_by_role("button", name="Skip to the content"))
    keyboard.press("Enter")
    tab_to(console.main.get_by_role("link", name="Train a model"))
    keyboard.press("Enter")
    expect(focused).to_have_text("Train a model")
    tab_to(console.field("Dataset"))
    keyboard.type("customers")
    tab_to(console.main.get_by_role("radio").first)
    keyboard.press("ArrowLeft")
    expect(console.main.get_by_role("radio", name="Table outliers")).to_be_checked()
    tab_to(console.field("Model name"))
    keyboard.type("typed\n")
    console.shows_heading("Succeeded")
    console.follow("Read the report")
    expect(console.card("Outliers")).to_be_visible()


def test_every_page_fits_a_phone(console, colours, helpdesk, churn, suppliers):
    console.page.set_viewport_size(PHONE)
    console.page.get_by_role("button", name="Menu").click()
    links = console.page.get_by_role("navigation", name="Main").locator("[href^='#/']").all()
    addresses = [link.get_attribute("href").removeprefix("#/") for link in links[1:]]
    links[1].click()
    expect(links[1]).to_be_hidden()
    console.shows_heading("Datasets")
    addresses += ["", "upload", "train?dataset=orders", "score", "datasets/colours"]
    addresses += ["datasets/customers", "models/helpdesk", "models/colours", "models/suppliers"]
    addresses += [f"models/churn/{tab}" for tab in ("report", "versions", "monitoring", "call")]
    for address in reversed(addresses):
        console.open(address)
        assert console.main.get_by_role("alert").all_inner_texts() == [], address
        width = console.page.evaluate("document.documentElement.scrollWidth")
        assert width == PHONE["width"], address

"""Signing in, and getting about: by address, by keyboard and on a phone."""

import pytest
from playwright.sync_api import expect

from tests.browser import PHONE
from tests.every_task import ORDERS
from tests.service.console.steps import start_over

pytestmark = pytest.mark.external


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


def test_a_late_answer_does_not_pull_the_user_off_another_page(console, server):
    server.upload("slow", {"orders.csv": ORDERS})
    console.open("datasets/slow")
    with console.holding("**/v1/datasets/slow"):
        console.confirm("Delete")
        console.open("keys")
        console.field("Name").fill("half typed")
    expect(console.page.locator(".toast")).to_have_text("Deleted slow.")
    assert console.page.evaluate("location.hash") == "#/keys"
    expect(console.field("Name")).to_have_value("half typed")


def test_a_question_ends_with_its_page(console, server):
    server.upload("asked", {"orders.csv": ORDERS})
    console.open("datasets/asked")
    console.press("Delete")
    console.page.go_back()
    expect(console.page.get_by_role("dialog")).to_have_count(0)
    assert server.http.get("/v1/datasets/asked").is_success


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

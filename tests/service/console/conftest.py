"""The console as a user meets it: in Chromium, behind a path prefix, with awkward names."""

import pytest
from playwright.sync_api import expect

from benchmarks.server import Server
from sfumato.demo.customers import simulate_customers
from tests.browser import DESKTOP, Console, chromium
from tests.every_task import ORDERS, TICKETS
from tests.labelled_photos import photo
from tests.outside import free_ports
from tests.service.console.steps import LONG_NAME, MARKUP, TEAM, start_over, train, upload


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    (port,) = free_ports(1)
    server = Server(tmp_path_factory.mktemp("console"), public_url=f"http://127.0.0.1:{port}/lab")
    server.arguments = ("serve", "--port", str(port))
    with server:
        yield server


@pytest.fixture(scope="package")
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


@pytest.fixture(scope="package")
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


@pytest.fixture(scope="package")
def helpdesk(tab, server):
    """A model of tickets, made in the console."""
    start_over(tab, server.key)
    table = TICKETS.decode().replace(",billing,", f",{TEAM},").replace("body", "__proto__", 1)
    upload(tab, f"tickets/{MARKUP}?#%", {f"{MARKUP}.csv": table.encode()})
    tab.follow("Train a model")
    for legend, name in (("Inputs", "subject"), ("Inputs", "__proto__"), ("Outputs", "team")):
        tab.tick(legend, name)
    train(tab, "helpdesk")


@pytest.fixture(scope="package")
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


@pytest.fixture(scope="package")
def suppliers(server):
    server.upload("orders", {"orders.csv": ORDERS.replace(b"Supplier 02", MARKUP.encode())})
    server.train("supplier-ranking", "orders", "suppliers")

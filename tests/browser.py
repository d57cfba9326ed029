"""The console in a real Chromium, driven by the labels that a user sees."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}

# Without these Chromium calls its maker's servers.
_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
_DROP = """files => {
    const transfer = new DataTransfer();
    for (const [name, bytes] of files) transfer.items.add(new File([new Uint8Array(bytes)], name));
    return transfer;
}"""

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "The browser tests need `chromium` on the PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        yield browser
        browser.close()


class Console:
    """One tab. `faults` gathers script errors, breaches of the policy, and calls to elsewhere."""

    def __init__(self, page, url):
        self.page, self.url, self.faults = page, url, []
        self.main = page.get_by_role("main")
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", self._on_message)
        page.on("request", self._on_request)

    def _on_message(self, message):
        is_refusal = "the server responded with a status of 4" in message.text
        if message.type == "error" and not is_refusal:
            self.faults.append(message.text)

    def _on_request(self, request):
        if not request.url.startswith((self.url, "data:", "blob:")):
            self.faults.append(f"A request went to {request.url}.")

    def sign_in(self, secret):
        self.page.goto(self.url)
        self.field("Key").fill(secret)
        self.page.keyboard.press("Enter")
        self.shows_heading("Overview")

    def open(self, address):
        self._leaving(lambda: self.page.goto(f"{self.url}#/{address}"))

    def follow(self, name):
        self._leaving(self.main.get_by_role("link", name=name, exact=True).first.click)

    def _leaving(self, act):
        heading = self.main.locator("h1").element_handle()
        act()
        heading.wait_for_element_state("hidden")
        self.settle()

    def settle(self):
        expect(self.page.locator('[aria-busy="true"]')).to_have_count(0)

    @contextmanager
    def holding(self, pattern):
        """The next call to such an address reaches the server only after the block."""
        held = []
        self.page.route(pattern, lambda route: held.append(route), times=1)
        yield
        held[0].continue_()

    def press(self, name):
        self.main.get_by_role("button", name=name, exact=True).first.click()

    def confirm(self, name):
        self.press(name)
        self.page.get_by_role("dialog").get_by_role("button", name=name).click()

    def field(self, label):
        return self.main.get_by_label(label, exact=True)

    def tick(self, legend, name):
        group = self.main.get_by_role("group", name=legend, exact=True)
        group.locator("label").filter(has_text=name).first.click()

    def drop(self, files):
        contents = [[name, list(data)] for name, data in files.items()]
        transfer = self.page.evaluate_handle(_DROP, contents)
        self.main.locator(".drop-zone").dispatch_event("drop", {"dataTransfer": transfer})
        expect(self.main.locator(".chosen")).not_to_be_empty()

    def card(self, title):
        heading = self.page.get_by_role("heading", name=title, level=2)
        return self.main.locator(".card").filter(has=heading).first

    def shows(self, text):
        expect(self.main).to_contain_text(text)

    def shows_heading(self, text):
        expect(self.main.locator("h1")).to_contain_text(text)

    def refuses(self, text):
        expect(self.main.get_by_role("alert")).to_contain_text(text)

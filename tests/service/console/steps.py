"""Awkward names, and what a user does on more than one page."""

import json
import os
import re
import subprocess

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
SHELL = "it's $(echo run) `echo run`; @a,b"
TEAM = f"billing {MARKUP}"
LONG_NAME = "W" * 120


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

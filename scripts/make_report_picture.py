"""Make docs/report.png: the demo's leaderboard, and its first utterances just below.

python scripts/make_report_picture.py
"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from phoneval.demo import run_demo

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "report.png"
LEFT_OUT = "#errors, #methods, footer, #more, #list > li:nth-child(n + 3)"

with tempfile.TemporaryDirectory() as out, sync_playwright() as playwright:
    quiet = ["--disable-background-networking", "--disable-component-update"]
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
    page = browser.new_page(viewport={"width": 1180, "height": 600}, device_scale_factor=1.25)
    page.goto(run_demo(out).report.as_uri())
    page.wait_for_selector("#list[aria-busy=false]")
    page.locator(LEFT_OUT).evaluate_all("all => all.forEach(each => each.remove())")
    page.screenshot(path=PICTURE, full_page=True)

"""Makes the README's screenshot from the demo: `python scripts/screenshot.py`. It needs Chromium."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
IMAGE = ROOT / "docs" / "images" / "desk.png"
OFFLINE = ["--disable-background-networking", "--disable-component-update"]


def read_login(lines):
    login = {}
    for line in lines:
        match line.split():
            case [("Open" | "Username" | "Password") as name, value]:
                login[name] = value
            case ["Agency", "is", "at", *_]:
                return login
    sys.exit("The demo did not start.")


def take_screenshot(chromium, login):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1440, "height": 1100}, device_scale_factor=1.5)
        page.goto(f"{login['Open']}login/")
        page.fill("[name=username]", login["Username"])
        page.fill("[name=password]", login["Password"])
        page.press("[name=password]", "Enter")
        page.get_by_role("link", name="The rounding fix").click()
        page.locator(".attempt-count").wait_for()
        page.get_by_text("Agent is waiting").first.wait_for()
        page.mouse.move(0, 0)
        page.screenshot(path=IMAGE, animations="disabled")


def main():
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if not chromium:
        sys.exit("Install the package chromium, or set CHROMIUM to its path.")
    command = [sys.executable, ROOT / "manage.py", "demo", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            take_screenshot(chromium, read_login(demo.stdout))
        finally:
            demo.terminate()
    print(f"Wrote {IMAGE.relative_to(ROOT)}")


if __name__ == "__main__":
    main()

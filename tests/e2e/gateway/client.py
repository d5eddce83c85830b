import sys

from playwright.sync_api import sync_playwright

address, site = sys.argv[1:]
with sync_playwright() as playwright:
    browser = playwright.chromium.connect_over_cdp(address)
    page = browser.new_page()
    page.goto(site)
    page.locator("input").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"bytes"})
    assert page.locator("input").evaluate("input => input.files[0].text()") == "bytes"
    assert page.frame_locator("iframe").locator("h1").text_content() == "Inner"
    assert page.screenshot().startswith(b"\x89PNG")
    browser.close()

"""The built-in page, in a real browser."""

import pytest
from browsers import open_browser
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from serving import COMPLETIONS, Server, wait_until
from toy_model import END, write_scripted_model

pytestmark = pytest.mark.full_speed
MARKUP = "<img src=x onerror=alert(1)>"
PAINTED_SHARE = """
    const canvas = document.getElementById(arguments[0]);
    const { data } = canvas.getContext("2d").getImageData(canvas.width - 4, 0, 1, canvas.height);
    return data.filter((value, index) => index % 4 === 3 && value > 0).length / canvas.height;
"""


def test_the_page_chats_and_charts_behind_a_key(tmp_path):
    model = write_scripted_model(
        tmp_path, [f"\n<think>hm</think><b>OK{END}"], ["<think>", "</think>"]
    )
    options = ["--api-key", "secret", "--model-name", MARKUP, "--memory", "64MiB"]
    with Server(model, *options) as server, open_browser() as browser:

        def find(selector):
            return browser.find_element(By.CSS_SELECTOR, selector)

        browser.get(server.url)
        wait_until(lambda: find("#state").text == "needs a key")
        find("#key").send_keys("secret")
        wait_until(lambda: find("#state").text == "ready")
        find("#think").click()
        find("#prompt").send_keys(MARKUP, Keys.ENTER)
        wait_until(lambda: "tokens" in find(".figures").text)

        shown = [find(selector).text for selector in (".user", ".reasoning", ".answer")]
        assert shown == [MARKUP, "hm", "<b>OK"]
        assert find("#model").text.startswith(MARKUP)
        assert browser.find_elements(By.CSS_SELECTOR, "img, b") == []

        wait_until(lambda: find("#gap-now").text.endswith("ms"))
        assert find("#memory-now").text.endswith("of 64 MiB")
        assert browser.execute_script(PAINTED_SHARE, "memory") > 0.15

        fetched = browser.execute_script("return performance.getEntriesByType('resource')")
        assert all(entry["name"].startswith(server.url) for entry in fetched)
        complaints = [entry["message"] for entry in browser.get_log("browser")]
        assert [message for message in complaints if "401" not in message] == []
        assert "default-src 'none'" in server.get("/").headers["Content-Security-Policy"]


def test_the_page_does_not_call_a_hung_server_ready(toy_folder, stall):
    with (
        Server(toy_folder, "--watchdog-ms", 300, env=stall.env) as server,
        open_browser() as browser,
    ):
        browser.get(server.url)
        state = browser.find_element(By.ID, "state")
        wait_until(lambda: state.text == "ready")
        with stall, server.send(COMPLETIONS, prompt="Hi"):
            wait_until(lambda: state.text == "not ready")
        wait_until(lambda: state.text == "ready")

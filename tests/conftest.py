import shutil
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest

from servers import ServerProcess, ServerThread
from streamder.cli import main
from streamder.live.recording import Recording

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def data():
    if not DATA.is_dir():
        pytest.skip("the public corpora are not in ../shared/data")
    return DATA


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def server():
    with ServerThread() as running:
        yield running


@pytest.fixture
def served(tmp_path):
    """The real command, in a process of its own."""
    with ServerProcess(tmp_path) as running:
        yield running


@pytest.fixture
def poison(monkeypatch):
    """A fault of our own, on any event of the speaker "poison"."""
    sound = Recording.apply

    def faulty(self, message, *context):
        touched = sound(self, message, *context)
        if getattr(message, "speaker", None) == "poison":
            raise KeyError("after the state has changed")
        return touched

    monkeypatch.setattr(Recording, "apply", faulty)


@pytest.fixture(params=["chromium", pytest.param("firefox-esr", marks=pytest.mark.firefox)])
def page(request):
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not (program := shutil.which(request.param)):
        pytest.skip(f"{request.param} is not on the PATH")
    with playwright.sync_playwright() as driver:
        if request.param == "chromium":
            browser = driver.chromium.launch(executable_path=program)
        else:  # not playwright's own build, so it is driven over WebDriver BiDi
            browser = driver.firefox.launch(channel="moz-firefox", executable_path=program)
        with closing(browser):
            yield browser.new_context().new_page()


@pytest.fixture
def expect(page):
    """Playwright's assertions, on a page that must log no error and ask no other address for anything."""
    from playwright.sync_api import expect

    faults = []
    expect.set_options(timeout=20_000)
    # The browser itself logs each request that fails.
    page.on("console", lambda m: m.type == "error" and "Failed to load" not in m.text and faults.append(m.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: faults.append("a dialog"))
    own = "http://127.0.0.1:", "file:", "data:", "blob:"
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield expect
    assert faults == []

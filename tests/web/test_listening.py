"""Hearing an error."""

import io
import os
import shutil
import urllib.error
import urllib.request

import numpy as np
import pytest
import soundfile

import streamder
from samples import rttm
from servers import ServerProcess, whole

REFERENCE, HYPOTHESIS = [("A", 0, 10), ("B", 12, 29)], [("x", 0, 10), ("y", 20, 29)]


@pytest.fixture(params=["made up", "AMI"])
def audio(request, tmp_path):
    (path := tmp_path / "sound" / "a call#1.flac").parent.mkdir()
    if request.param == "AMI":
        shutil.copy(request.getfixturevalue("data") / "ami-clips/trn03.flac", path)
    else:
        soundfile.write(path, np.linspace(0, 0.9, 30 * 16000), 16000)
    return path


def fetched(server, query, token="read"):
    request = urllib.request.Request(f"{server.home}api/audio?{query}", headers={"Authorization": f"Bearer {token}"})
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read()
    except urllib.error.HTTPError as error:
        return error.code


def test_the_server_sends_bounded_clips_of_its_own_files_only(audio, tmp_path, server):
    soundfile.write(tmp_path / "private.wav", np.zeros(100), 8000)
    tokens = os.environ | {"STREAMDER_TOKEN": "write", "STREAMDER_VIEWER_TOKEN": "read"}
    name = "recording=a+call%231"
    with ServerProcess(tmp_path, "--audio", audio.parent, env=tokens) as listening:
        samples, rate = soundfile.read(io.BytesIO(fetched(listening, f"{name}&start=12&end=14")))
        assert samples == pytest.approx(soundfile.read(audio)[0][12 * rate : 14 * rate], abs=1e-4)
        assert len(soundfile.read(io.BytesIO(fetched(listening, f"{name}&start=40&end=50")))[0]) == 0
        assert fetched(listening, f"{name}&start=0&end=1", token="guess") == 401
        for span in ("start=0&end=61", "start=-1&end=1", "start=nan&end=1", "start=2&end=1"):
            assert fetched(listening, f"{name}&{span}") == 400
        for other in ("private", "../private.wav", tmp_path / "private.wav"):
            assert fetched(listening, f"recording={other}&start=0&end=1") == 404
    assert fetched(server, f"{name}&start=0&end=1") == 404


def hear_the_worst_stretch(page, expect):
    page.locator(".worst a").first.click()
    cursor = page.locator(".cursor")
    expect(cursor).to_be_visible()
    first = cursor.bounding_box()["x"]
    page.wait_for_timeout(700)
    bar = page.locator("[data-lane=Miss] path").bounding_box()
    assert bar["x"] - 2 <= first < cursor.bounding_box()["x"] < bar["x"] + bar["width"]
    page.get_by_role("button", name="Stop").click()
    expect(cursor).to_be_hidden()


def test_a_click_on_the_dashboard_plays_that_time(page, expect, audio, tmp_path):
    with ServerProcess(tmp_path, "--audio", audio) as server:
        server.send(*whole("reference", REFERENCE, audio.name), *whole("s", HYPOTHESIS, audio.name))
        page.goto(server.home)
        page.get_by_role("link", name="s", exact=True).click()
        with page.expect_request("**/api/audio*") as asked:
            page.locator("[data-lane=A] path").click()
        assert float(asked.value.url.split("start=")[1].split("&")[0]) == pytest.approx(5, abs=0.1)
        expect(page.locator(".cursor")).to_be_visible()
        page.get_by_role("button", name="Stop").click()
        hear_the_worst_stretch(page, expect)


def test_a_report_links_to_the_audio_and_opens_without_it(page, expect, audio, cli, write, tmp_path):
    audio = audio.rename(audio.with_name("call#1.flac"))
    files = "-r", write("ref.rttm", rttm(REFERENCE, "call#1")), "-s", write("s.rttm", rttm(HYPOTHESIS, "call#1"))
    assert cli("score", *files, "--audio", audio).status == 2
    assert cli("score", *files, "--audio", audio, "--html", tmp_path / "report.html").status == 0
    assert str(tmp_path) not in (tmp_path / "report.html").read_text()
    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_role("link", name="s", exact=True).click()
    hear_the_worst_stretch(page, expect)

    audio.unlink()
    page.reload()
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".remarks")).to_contain_text("is its file still in place?")
    expect(page.locator("dd").first).to_have_text(f"{streamder.score(REFERENCE, HYPOTHESIS).der:.2%}")

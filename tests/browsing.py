"""What a person does on the page, in Chromium."""

import json
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from kinetune import Clip, read_clips
from kinetune.datasets.demo import DemoSet
from kinetune.formats.files import dump_clip, write_file
from served import KEY

MARKUP = "<img src=x onerror=alert(1)>"
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_DROP = """([name, bytes]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array(bytes)], name));
    return transfer;
}"""
expect.set_options(timeout=60_000)


@contextmanager
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_OFFLINE).new_page()


@contextmanager
def opened(url, width=1280):
    """The page, signed in. On the way out, checks that it had no script error and asked no other host."""
    with browser() as page:
        page.set_viewport_size({"width": width, "height": 800})
        faults, asked = [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: asked.append(request.url))
        page.goto(url)
        for key, reply in ("wrong", "That is not the key."), (KEY, "Action in the source"):
            page.get_by_label("API key").fill(key)
            page.get_by_role("button", name="Continue").click()
            expect(page.get_by_text(reply)).to_be_visible()
        yield page
    assert faults == []
    assert [address for address in asked if not address.startswith((url, "data:", "blob:"))] == []


def picture(page, role):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.locator(f"#{role} canvas").evaluate("(canvas) => canvas.toDataURL()")


def downloaded(page, form):
    with page.expect_download() as download:
        page.get_by_role("button", name=form).click()
    return download.value.path()


def drop_from_disk(page, role, path):
    (area := page.locator(f"#{role}")).scroll_into_view_if_needed()
    box, browser = area.bounding_box(), page.context.new_cdp_session(page)
    dragged = {
        "x": box["x"] + 20,
        "y": box["y"] + 20,
        "data": {"items": [], "files": [str(path)], "dragOperationsMask": 1},
    }
    for step in "dragEnter", "dragOver", "drop":
        browser.send("Input.dispatchDragEvent", dragged | {"type": step})


def try_a_sample(page, model):
    page.locator("#source-picker select").select_option(label="person-14, dance-2 (generated)")
    expect(page.locator("#actions li").first).to_contain_text("dance-2")
    expect(page.locator("#actions li")).to_have_count(5)
    expect(page.get_by_role("button", name="JSON")).to_be_enabled()
    expect(page.locator("#position")).not_to_have_text(page.locator("#position").inner_text())
    pictures = []
    for frame in "5", "40":
        page.get_by_label("Frame").fill(frame)
        pictures += [picture(page, role) for role in ("source", "target", "result")]
    assert len(set(pictures)) == 6

    page.get_by_role("switch", name="HS").uncheck()
    joints = json.loads(downloaded(page, "JSON").read_text())["joints"]
    source, target = (Clip(DemoSet().perform(motion, who, who), "kinect20", "m") for motion, who in ((1, 13), (2, 14)))
    assert np.array(joints) == pytest.approx(model.transfer(source, target, ["im"]).joints, abs=2e-3)
    assert picture(page, "result") != pictures[-1]
    assert Image.open(downloaded(page, "GIF")).n_frames == 64
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def try_files(page, clips, folder):
    dropped = page.evaluate_handle(_DROP, [f"{MARKUP}.npz", list(dump_clip(clips[-1].cut(0, 60), ".npz"))])
    page.dispatch_event("#source", "drop", {"dataTransfer": dropped})
    expect(page.locator("#source-picker option:checked")).to_have_text(f"{MARKUP}.npz")
    expect(page.locator("#actions li").first).to_contain_text(MARKUP + clips[-1].action)

    junk = {"name": f"{MARKUP}.csv", "mimeType": "text/csv", "buffer": MARKUP.encode()}
    page.get_by_label("Open the target's files").set_input_files(junk)
    expect(page.locator("#target-picker .problem")).to_contain_text(f"{MARKUP}.csv: ")
    expect(page.locator("main img")).to_have_count(0)

    write_file(clips[0].to_2d().to_layout("body15"), folder / "walk")
    page.get_by_label("Open the target's files").set_input_files(list((folder / "walk").iterdir()))
    expect(page.locator("#target-picker option:checked")).to_have_text("walk")
    write_file(clips[1].to_2d().to_layout("body15").cut(0, 30), folder / "people" / "run")
    (folder / "people" / "notes.md").write_text("Not keypoints")
    drop_from_disk(page, "target", folder / "people")
    expect(page.locator("#target-picker option:checked")).to_contain_text("run")
    (result,) = read_clips(shutil.copy(downloaded(page, "CSV"), folder / "result.csv"))
    assert result.joints.shape == (60, 15, 2)


def read_the_docs(page):
    page.get_by_role("link", name="API").click()
    page.get_by_text("Cut a long recording into actions").click()
    expect(page.get_by_text("the way the body stands")).to_be_visible()

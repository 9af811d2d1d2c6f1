import json

import numpy as np
import pytest
from playwright.sync_api import expect

from crowdbaro.training.data.datasets import open_dataset
from crowdbaro.training.label.boxes import filled_boxes
from tests.support import datasets
from tests.support.programs import COMMAND, eventually, free_port, listening


def test_missing_boxes_follow_the_perspective_of_the_eight_nearest():
    y = np.r_[np.arange(100, 180, 10), 900, 190]
    heads, side = np.column_stack([np.full(10, 50), y]), np.r_[y[:8] / 10, 500, np.nan][:, None]
    boxes = np.hstack([heads - side / 2, heads + side / 2])
    filled = filled_boxes(heads, boxes)
    assert filled[:9] == pytest.approx(boxes[:9])
    assert filled[9] == pytest.approx([40.5, 180.5, 59.5, 199.5], abs=0.01)


def test_labelling_in_a_browser(started, tmp_path, page):
    truth = datasets.scene(tmp_path / "a.jpg", 1, (400, 300))
    datasets.scene(tmp_path / "b <b>.jpg", 2, (400, 300), empty=True)
    port, errors = free_port(), []
    server = started(*COMMAND, "label", tmp_path, "--port", port)
    eventually(lambda: listening(port), 60)
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(f"http://127.0.0.1:{port}/")
    status = page.locator("#status")
    expect(status).to_have_text("The model's guess, not saved")
    assert int(page.locator("#count").inner_text().split()[0]) == pytest.approx(len(truth), rel=0.25)
    assert not (tmp_path / "jsons").exists()

    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text("0 heads")
    frame = page.locator("canvas").bounding_box()

    def at(x, y, zoom=1):
        scale = zoom * frame["height"] / 300
        return frame["x"] + frame["width"] / 2 + (x - 200) * scale, frame["y"] + frame["height"] / 2 + (y - 150) * scale

    def drag(start, end):
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end, steps=3)
        page.mouse.up()

    def saved(key, expected):
        path = tmp_path / "jsons/b <b>.json"
        eventually(
            lambda: path.exists() and np.array(json.loads(path.read_text())[key]).round().tolist() == expected, 5
        )

    page.mouse.click(*at(100, 100))
    page.mouse.click(*at(300, 200))
    drag(at(300, 200), at(280, 220))
    saved("points", [[100, 100], [280, 220]])
    page.keyboard.down("Shift")
    drag(at(90, 88), at(110, 112))
    page.keyboard.up("Shift")
    saved("boxes", [[90, 88, 110, 112], [270, 208, 290, 232]])
    page.mouse.click(*at(280, 220), button="right")
    saved("points", [[100, 100]])
    page.keyboard.press("Control+z")
    saved("points", [[100, 100], [280, 220]])
    for _ in range(6):
        page.keyboard.press("+")
    expect(page.locator("#zoom")).to_have_text("16×")
    page.mouse.click(*at(205, 147, zoom=16))
    saved("points", [[100, 100], [280, 220], [205, 147]])

    page.reload()
    page.get_by_label("Picture").select_option(label="✓ b <b>.jpg")
    expect(page.locator("#count")).to_have_text("3 heads")
    assert len(open_dataset(tmp_path).split("train")) == 2
    server.kill()
    page.mouse.click(*at(20, 20))
    expect(status).to_contain_text("Not saved")
    assert errors == []

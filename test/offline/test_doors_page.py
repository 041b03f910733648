import cmath
import io

import numpy as np
import pytest
from PIL import Image

from floor_plans import DOORS, same_jambs, save_map
from tc_perception.doors.door_map import door_map_text, load_doors
from world import refusal, run

NAME = '</script><img src=x onerror=boom()> "ü": #{{1}} \\ \u2028\''


def row(page, index, part):
    return page.locator("#list li").nth(index).locator(part)


def jamb(page, door, index):
    circle = page.locator(f'[data-door="{door}"] [data-jamb="{index}"]')
    return complex(*(float(circle.get_attribute(name)) for name in ("cx", "cy")))


def drag(page, start, end):
    page.mouse.move(start.real, start.imag)
    page.mouse.down()
    page.mouse.move(end.real, end.imag, steps=2)
    page.mouse.up()


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    return load_doors(download.value.path())


def test_doors_are_accepted_moved_named_added_and_saved(page, tmp_path):
    run("doors", save_map(tmp_path, origin=[500, -20, 0.4]), "--out", tmp_path / "doors.yaml")
    doors, requests = load_doors(tmp_path / "doors.yaml"), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "doors.html").as_uri())
    assert saved(page) == doors

    scale = page.evaluate("view.scale")
    page.mouse.move(400, 300)
    page.mouse.wheel(0, 100)
    page.wait_for_function(f"view.scale < {0.9 * scale}")
    drag(page, 20 + 20j, 40 + 30j)
    first, second = jamb(page, 0, 0), jamb(page, 0, 1)
    metre = abs(second - first) / doors[0].width

    def on_screen(x, y):
        return first + (complex(x, y) - complex(*doors[0].jambs[0])).conjugate() * metre

    # The map is drawn where the doors' coordinates say.
    shot = Image.open(io.BytesIO(page.screenshot())).convert("L")
    for cell, dark in ((4 + 4.05j, True), (6.05 + 3j, True), (4 + 4.95j, False)):
        place = cell * cmath.exp(0.4j) + 500 - 20j
        pixel = on_screen(place.real, place.imag)
        assert (shot.getpixel((int(pixel.real), int(pixel.imag))) < 100) == dark

    drag(page, second, second + 0.5 * metre)
    middle = (jamb(page, 1, 0) + jamb(page, 1, 1)) / 2
    drag(page, middle, middle - 1j * metre)
    for _ in range(10):
        page.keyboard.press("ArrowLeft")
    row(page, 0, ".name").fill(NAME)
    row(page, 0, ".height").fill("2,4")
    row(page, 2, ".accepted").uncheck()
    row(page, 3, ".remove").click()
    page.click("#add")
    for point in (on_screen(502, -17), on_screen(503, -17)):
        page.mouse.click(point.real, point.imag)
    page.keyboard.type("no")

    edited = saved(page)
    assert [(d.name, d.height) for d in edited] == [(NAME, 2.4), ("door_2", 2.05), ("no", 2.05)]
    expected = np.add([doors[0].jambs, doors[1].jambs], [[(0, 0), (0.5, 0)], [(-0.1, 1)] * 2])
    assert np.allclose([d.jambs for d in edited], [*expected, [(502, -17), (503, -17)]], atol=0.03)
    page.reload()
    assert saved(page) == edited
    page.click("#reset")
    assert saved(page) == doors
    page.click("#undo")
    assert saved(page) == edited
    assert all(url.startswith(("file:", "data:", "blob:")) for url in requests)

    for part, text, words in (
        (".name", "Door 2", "Another door has this name"),
        (".name", " ", "Give it a name"),
        (".height", "205", "m high"),
    ):
        row(page, 0, ".name").fill("lab")
        row(page, 0, part).fill(text)
        assert page.is_disabled("#save") and words in page.inner_text("#status")


def test_a_checked_door_map_is_corrected_and_keeps_its_names(page, tmp_path):
    source, mine = save_map(tmp_path), tmp_path / "mine.yaml"
    doors = [DOORS[0]._replace(name=NAME, height=3.0), *DOORS[1:3]]
    shifted = [door._replace(jambs=np.add(door.jambs, 1)) for door in doors]
    mine.write_bytes(door_map_text(shifted).encode())
    refusal("doors", source, "--check", mine)
    page.goto((tmp_path / "mine.html").as_uri())
    assert "shifted" in page.inner_text("#overall")
    assert row(page, 0, ".name").input_value() == NAME
    assert (page.locator("img").count(), page.locator("#map .faulty").count()) == (0, 3)
    page.click("#correct")
    row(page, 3, ".accepted").check()
    edited = saved(page)
    assert [door.name for door in edited] == [NAME, "lab", "store", "door_1"]
    assert edited[0].height == pytest.approx(3)
    assert same_jambs([door.jambs for door in edited], [door.jambs for door in DOORS])

    # Edits of the old file do not hide a new one.
    mine.write_text(door_map_text(DOORS[:1]))
    run("doors", source, "--check", mine)
    page.reload()
    assert saved(page) == DOORS[:1]

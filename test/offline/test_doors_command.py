import cmath
import json
import webbrowser
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from floor_plans import CELL, DOORS, fill, four_rooms, room, same_jambs, save_map
from tc_perception.cli import cli
from tc_perception.doors.door_map import Door, door_map_text, load_doors
from world import refusal, run, write_bag

JAMBS = [door.jambs for door in DOORS]


@pytest.fixture(autouse=True)
def opened(tmp_path, monkeypatch):
    """The pages that the command would have shown."""
    pages = []
    monkeypatch.setattr(webbrowser, "open", pages.append)
    monkeypatch.chdir(tmp_path)
    save_map(tmp_path)
    return pages


def changed(door, change):
    points = (change(complex(*jamb)) for jamb in door.jambs)
    return door._replace(jambs=tuple((point.real, point.imag) for point in points))


def check(folder, doors):
    (folder / "mine.yaml").write_text(door_map_text(doors))
    result = CliRunner().invoke(cli, ["doors", "map.yaml", "--check", "mine.yaml", "--json"])
    found = json.loads(result.stdout.splitlines()[0])
    assert result.exit_code == bool(found["problems"])
    assert (folder / "mine.yaml").read_text() == door_map_text(doors)
    return found


def test_the_proposed_door_map_loads_and_passes_the_check(tmp_path, opened):
    save_map(tmp_path, origin=[-3, 2, 0.5])
    result = run("doors", "map.yaml", "--picture", "doors.png")
    doors = load_doors("doors.yaml")
    placed = [changed(door, lambda z: z * cmath.exp(0.5j) - 3 + 2j).jambs for door in DOORS]
    assert same_jambs([door.jambs for door in doors], placed)
    assert [door["name"] for door in result["doors"]] == [f"door_{n}" for n in (1, 2, 3, 4)]
    assert [door["jambs"] for door in result["doors"]] == [
        np.array(d.jambs).tolist() for d in doors
    ]
    assert (np.asarray(Image.open("doors.png").convert("RGB")) == (0, 114, 178)).all(2).sum() > 400
    assert run("doors", "map.yaml", "--check", "doors.yaml")["problems"] == []
    assert opened == []
    run("doors", "map.yaml", "--open")
    assert opened == [(tmp_path / "doors.html").as_uri()]


def grid(cells):
    stamp = Fields(sec=0, nanosec=0)
    origin = Fields(position=Fields(x=0.0, y=0.0, z=0.0), orientation=Fields(x=0, y=0, z=0, w=1))
    info = Fields(map_load_time=stamp, resolution=CELL, width=240, height=180, origin=origin)
    return Fields(header=Fields(stamp=stamp, frame_id="map"), info=info, data=cells.ravel())


def test_a_bag_gives_its_last_map_and_not_a_costmap(tmp_path):
    costmap = ("/global_costmap/costmap", 3, grid(room()))
    write_bag(tmp_path / "a", [("/map", 1, grid(room())), ("/map", 2, grid(four_rooms())), costmap])
    assert same_jambs([door["jambs"] for door in run("doors", "a/metadata.yaml")["doors"]], JAMBS)
    assert "has no map" in refusal("doors", write_bag(tmp_path / "b", [costmap]))


def test_no_file_of_the_users_is_overwritten(tmp_path):
    save_map(tmp_path, image="map.png")
    (tmp_path / "mine.yaml").write_text(door_map_text(DOORS))
    (tmp_path / "notes.html").write_text("<!doctype html><p>Mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "--check mine.yaml" in refusal("doors", "map.yaml", "--out", "mine.yaml")
    for option in ("--out map.yaml", "--page notes.html", "--page map.yaml", "--picture map.png"):
        assert "was kept" in refusal("doors", "map.yaml", *option.split())
    assert "different names" in refusal("doors", "map.yaml", "--out", "new.html")
    assert ".png or .svg" in refusal("doors", "map.yaml", "--picture", "new.doc")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("picture", ["doors.png", "doors.svg"])
def test_the_same_command_can_be_run_again(picture):
    command = "doors", "map.yaml", "--picture", picture
    assert run(*command) == run(*command)


def test_a_map_without_doorways_gives_a_page_and_no_door_map(tmp_path):
    result = run("doors", save_map(tmp_path, room()))
    assert (result["doors"], result["door_map"]) == ([], None)
    assert (tmp_path / "doors.html").exists() and not (tmp_path / "doors.yaml").exists()


def test_names_and_heights_survive_writing(tmp_path):
    names = ["no", "010", 'a: "b" # ü\\', "long " * 40 + "name"]
    doors = [door._replace(name=name, height=2.4) for door, name in zip(DOORS, names, strict=True)]
    (tmp_path / "a.yaml").write_bytes(door_map_text(doors).encode())
    assert load_doors("a.yaml") == doors


@pytest.mark.parametrize("error", [0, 0.12, -0.12j, 0.1 + 0.1j])
def test_doors_that_were_clicked_roughly_pass(tmp_path, error):
    result = check(tmp_path, [changed(door, lambda z: z + error) for door in DOORS[:3]])
    assert result["problems"] == []
    assert same_jambs([door["jambs"] for door in result["unlisted"]], JAMBS[3:])


@pytest.mark.parametrize(
    ("jambs", "kind"),
    [
        (((3.5, 4.05), (4.5, 4.05)), "in_wall"),
        (((3.5, 4.25), (4.5, 4.25)), "in_wall"),
        (((2, 2), (3, 2)), "in_free_space"),
        (((11.5, 2), (12.5, 2)), "off_map"),
        (((1.5, 7.5), (2.5, 7.5)), "unmapped"),
        (((6.05, 6.9), (6.05, 7.7)), "jamb_off_wall"),
        (((6.05, 6.0), (6.05, 7.3)), "partly_in_wall"),
        (((2.45, 4.1), (1.5, 4.0)), "duplicate"),
    ],
)
def test_a_wrong_door_is_named(tmp_path, jambs, kind):
    save_map(tmp_path, fill(four_rooms(), 1, 7, 3, 8, -1))
    result = check(tmp_path, [*DOORS[:3], Door("odd", jambs)])
    assert [(each["door"], each["kind"]) for each in result["problems"]] == [("odd", kind)]
    near_a_doorway = kind in ("jamb_off_wall", "partly_in_wall")
    corrections = [door["jambs"] for door in result["corrections"]]
    assert same_jambs(corrections, JAMBS[3:] if near_a_doorway else [])


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        (lambda z: z + 0.5 - 2j, "shifted", "moved by -0.5"),
        (lambda z: z.conjugate() + 9j, "mirrored", "mirrored in y"),
        (lambda z: -z.conjugate(), "mirrored", "mirrored in x"),
        (lambda z: complex(z.imag, z.real), "mirrored", "x and y swapped"),
        (lambda z: z * 1j + 30, "turned", "90 degrees counter-clockwise"),
    ],
)
def test_a_door_map_that_is_wrong_as_a_whole_is_corrected(tmp_path, change, kind, words):
    result = check(tmp_path, [changed(door, change) for door in DOORS])
    first = result["problems"][0]
    assert (first["door"], first["kind"], words in first["message"]) == ("", kind, True)
    assert np.allclose([door["jambs"] for door in result["corrections"]], JAMBS, atol=CELL)
    assert words in refusal("doors", "map.yaml", "--check", "mine.yaml")


def test_the_doors_of_another_site_are_not_called_shifted(tmp_path):
    others = [Door(str(x), ((x, x / 2 + 0.3), (x + 0.9, x / 2 + 0.3))) for x in (1, 3, 4.4, 10)]
    assert [each["door"] for each in check(tmp_path, others)["problems"]] == ["1", "3", "4.4", "10"]

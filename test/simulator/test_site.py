import numpy as np
import pytest
from click.testing import CliRunner

from floor_plans import proposed, same_jambs, walls_of
from simulator import DOORS, occupancy_map
from simulator.__main__ import main
from simulator.buildings import jamb_errors, laser_map, random_building
from simulator.floor import write_map
from simulator.plan import ARCHWAYS
from tc_perception.doors.door_map import Door
from tc_perception.offline.door_map.check import check_doors
from world import run


def test_the_office_gives_its_seven_doors_and_the_archway_of_a_double_doors_width(tmp_path):
    write_map(tmp_path / "map.yaml", occupancy_map())
    doors = run("doors", tmp_path / "map.yaml", "--out", tmp_path / "doors.yaml")["doors"]
    expected = [opening.jambs for opening in (*DOORS.values(), ARCHWAYS[1])]
    assert same_jambs([door["jambs"] for door in doors], expected, 0.03)


def test_a_site_goes_from_its_map_to_a_block_and_its_release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CliRunner().invoke(main, ["site", ".", "--door", "lab"], catch_exceptions=False)
    doors = run("doors", "map.yaml")["doors"]
    (lab,) = (door["name"] for door in doors if same_jambs([door["jambs"]], [DOORS["lab"].jambs]))
    run("import", "teach.mcap", "--spans", "teach.csv", "--doors", "doors.yaml", "--data", "d.db")
    run("train", "--data", "d.db", "--out", "d.tcm")
    result = run("replay", "drive.mcap", "--model", "d.tcm", "--doors", "doors.yaml")
    assert [change["blocked"] for change in result["blocks"]] == [[lab], []]


@pytest.mark.parametrize(("entered", "faults"), [(0.3, {}), (1, {"noise": 0.025, "broken": 0.15})])
def test_most_doorways_of_a_laser_map_are_found_and_pass_the_check(entered, faults):
    building = random_building(1, entered)
    cells = laser_map(building, 1, **faults)
    doors = proposed(cells)
    found = np.sum(jamb_errors(building.doorways, doors).min(axis=1) < 0.2)
    assert found >= len(building.doorways) - 1 >= 9
    assert len(doors) - found <= 2
    true = [Door("", ((a.real, a.imag), (b.real, b.imag))) for a, b in building.doorways]
    assert check_doors(true, walls_of(cells), doors).problems == []

import math

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tc_perception.doors.door_map import Door, load_doors
from tc_perception.errors import SettingsError

LAB = Door("lab", ((1.0, 2.0), (1.9, 2.0)))
metres = st.floats(-500, 500)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("doors") / "doors.yaml"

    def load(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_doors(path)

    return load


@pytest.mark.parametrize(
    "content",
    [
        "doors: {lab: {jambs: [[1, 2], [1.9, 2]]}}",
        "# Ground floor\r\ndoors:\r\n  lab:\r\n    jambs:\r\n    - [1, 2]\r\n    - [1.9, 2]\r\n",
        "\ufeffDoors: {' lab ': {Jambs: [['1', +2.], [19e-1, 2]]}}",
        "doors: {lab: {jambs: [[1, 2], [1.9, 2]]}}".encode("utf-16"),
    ],
)
def test_spellings_of_one_door(load, content):
    assert load(content) == [LAB]


@pytest.mark.parametrize("name", ["010", "no", "1.10", "null", "Büro"])
def test_a_name_stays_text(load, name):
    assert load(f"doors: {{{name}: {{jambs: [[0, 0], [1, 0]]}}}}")[0].name == name


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "must hold `doors:`"),
        ("doors: {}", "must hold `doors:`"),
        ("doors: [lab]", "must hold `doors:`"),
        ("lab: {jambs: [[0, 0], [1, 0]]}", "must hold `doors:`"),
        ("doors:\n\tlab: 1", "not valid YAML on line 2"),
        ("doors: {Büro: 1}".encode("latin-1"), "UTF-8"),
        ("doors: {lab: [[0, 0], [1, 0]]}", "'lab' needs `jambs`"),
        ("doors: {lab: {jams: [[0, 0], [1, 0]]}}", "'lab' needs `jambs`"),
        ("doors: {lab: {jambs: [[0, 0]]}}", "two points"),
        ("doors: {lab: {jambs: [[0,5, 0], [1,5, 0]]}}", "decimal points"),
        ("doors: {lab: {jambs: [[0, 0], [1 m, 0]]}}", "'1 m'"),
        ("doors: {lab: {jambs: [[0, 0], [nan, 0]]}}", "'nan'"),
        ("doors: {lab: {jambs: [[0, 0], [[1], 0]]}}", "a list"),
        ("doors: {lab: {jambs: [[0, 0], [0, 0]]}}", "0 m apart"),
        ("doors: {lab: {jambs: [[0, 0], [90, 0]]}}", "give metres"),
        ("doors: {'': {jambs: [[0, 0], [1, 0]]}}", "no name"),
        ("doors: {a: {jambs: [[0, 0], [1, 0]]}, a: {jambs: [[0, 3], [1, 3]]}}", "second time"),
        ("doors: {a: {jambs: [[0, 0], [1, 0]]}, 'a ': {jambs: [[0, 3], [1, 3]]}}", "named 'a'"),
        ("doors: {a: {jambs: [[0, 0], [1, 0]]}, b: {jambs: [[1, 0], [0, 0]]}}", "equal jambs"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(load, content, cause):
    with pytest.raises(SettingsError, match=cause) as refusal:
        load(content)
    assert "doors.yaml" in str(refusal.value)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(SettingsError, match="Cannot read"):
        load_doors(tmp_path / "absent.yaml")


@given(
    st.recursive(
        st.none() | st.floats() | st.text(max_size=4),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("jambs"), inner),
    )
)
def test_any_entry_gives_a_door_or_a_refusal(load, entry):
    try:
        (door,) = load(yaml.safe_dump({"doors": {"lab": entry}}))
    except SettingsError as error:
        assert "'lab'" in str(error)
    else:
        assert 0.3 <= door.width <= 10


@given(metres, metres, st.floats(-math.pi, math.pi), st.floats(-3, 3), st.floats(-3, 3))
def test_offsets_and_distance_hold_at_any_angle(x, y, angle, along, out):
    def point(along, out):
        turned = complex(along, out) * complex(math.cos(angle), math.sin(angle))
        return x + turned.real, y + turned.imag

    door = Door("lab", (point(-0.5, 0), point(0.5, 0)))
    assert door.offsets(*point(along, out)) == pytest.approx((along, out), abs=1e-6)
    nearest = point(min(max(along, -0.5), 0.5), 0)
    expected = math.dist(point(along, out), nearest)
    assert door.distance(*point(along, out)) == pytest.approx(expected, abs=1e-6)

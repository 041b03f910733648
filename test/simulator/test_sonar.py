import math

import numpy as np
import pytest

from simulator import DOORS, GLASS_DOOR, Pose, Scene, sonar
from simulator.floor import random_pose


def scans(office, pose, scene=None, count=60):
    office.set_scene(scene or Scene())
    office.reseed(0)
    return np.array([office.sonar(pose) for _ in range(count)])


def faults(table):
    """Noise, and the rates per metre of lost, late and early echoes, among steady readings."""
    before, reading, after = table[:-2], table[1:-1], table[2:]
    steady = (abs(before - after) < 0.05) & (before < 5) & (after < 5)
    true, reading = ((before + after) / 2)[steady], reading[steady]
    error, lost = reading - true, reading >= 5
    counts = np.array([lost.sum(), (~lost & (error > 0.1)).sum(), (error < -0.1).sum()])
    return error[abs(error) < 0.1].std() / math.sqrt(1.5), *(counts / true.sum())


CONSTANTS = (sonar.NOISE, sonar.DROPOUT_RATE, sonar.LONG_RATE, sonar.SHORT_RATE)


@pytest.fixture
def real_scans(shared_data):
    return np.load(shared_data / "tables" / "wall_following_24.npz")["X"]


def test_the_constants_are_the_real_rings(real_scans):
    assert faults(real_scans) == pytest.approx(CONSTANTS, rel=0.02)


def test_the_simulated_ring_has_the_faults_that_the_constants_state():
    rng = np.random.default_rng(0)
    distances = np.linspace(0.6, 3.5, 24)[:, None].repeat(sonar.RAYS, axis=1)
    table = np.array([sonar.listen(distances, 0 * distances, rng) for _ in range(2000)])
    assert faults(np.minimum(table, 5)) == pytest.approx(CONSTANTS, rel=0.15)


def test_about_as_many_beams_are_silent_as_on_the_real_ring(office, real_scans):
    rng = np.random.default_rng(0)
    office.set_scene(Scene())
    poses = [random_pose(rng, room) for room in ("lab", "hallway", "meeting") * 80]
    silent = np.isinf([office.sonar(pose) for pose in poses]).mean()
    assert silent == pytest.approx((real_scans >= 5).mean(), abs=0.04)


def test_beams_run_counter_clockwise_and_measure_the_walls(office):
    ranges = np.median(scans(office, Pose(15.0, 6.2, 0.0), Scene(doors={"workshop": 0.0})), axis=0)
    assert ranges[[0, 6, 18]] == pytest.approx([1.44, 1.54, 0.74], abs=0.04)


def test_the_cone_hears_a_bin_beside_the_axis_but_not_one_outside(office):
    pose = Pose(19.0, 3.0, math.pi / 2)
    inside, outside = (Scene(bin=pose.moved(2.0, left)[:2]) for left in (0.45, 0.8))
    assert np.median(scans(office, pose, inside)[:, 0]) < 2.1
    assert np.isinf(np.median(scans(office, pose, outside)[:, 0]))


def test_a_wall_at_a_glancing_angle_is_lost_or_heard_late(office):
    ranges = scans(office, Pose(13.0, 6.0, 0.0))
    square, glancing = ranges[:, 18], ranges[:, 22]
    assert (abs(square - 0.54) < 0.03).mean() > 0.9
    assert 0.3 < np.isinf(glancing).mean() < 0.8
    assert (glancing < 0.85).mean() < 0.1


def test_only_the_sonar_tells_whether_the_glass_door_is_shut(office):
    pose = DOORS[GLASS_DOOR].centre.moved(-1.5)
    shut, wide = (Scene(doors={GLASS_DOOR: angle}) for angle in (0.0, 1.6))
    assert np.median(scans(office, pose, shut)[:, 0]) == pytest.approx(1.5, abs=0.02)
    picture = office.picture(pose)
    assert np.median(scans(office, pose, wide)[:, 0]) > 3
    assert np.array_equal(office.picture(pose), picture)

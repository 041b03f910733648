import json
import random
import resource
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from tc_perception import encode
from tc_perception.errors import StorageError
from tc_perception.offline.training.dataset import load_dataset
from tc_perception.offline.training.fitting import fit_model
from tc_perception.pipeline.model_io import load_model, save_model
from tc_perception.storage.model_file import MAX_BYTES, previous_path
from tc_perception.storage.store import SnapshotStore
from world import picture, ranges, refusal, write_data


@pytest.mark.parametrize("learner", ["knn", "paper", "ella"])
def test_a_model_judges_the_same_after_saving(tmp_path, learner):
    with SnapshotStore(write_data(tmp_path / "d.db", door="lab")) as store:
        model = fit_model(load_dataset(store), learner)
    save_model(model, tmp_path / "m")
    back = load_model(tmp_path / "m", with_clusters=True)
    assert (back.layout, back.reach, back.summary) == (model.layout, 5.0, model.summary)
    for label in ("open", "closed", "no_door"):
        vector = encode(picture(label), ranges(label))
        assert back.classify_vector(vector, "lab") == model.classify_vector(vector, "lab")
        assert back.classify_vector(vector).label == label


def test_the_previous_model_is_kept_beside_the_new_one(tmp_path, sonar_model, camera_model):
    for source in (sonar_model, camera_model):
        save_model(load_model(source), tmp_path / "m.tcm", keep_previous=True)
    assert load_model(tmp_path / "m.tcm").layout.beams == 0
    assert load_model(previous_path(tmp_path / "m.tcm")).layout.beams == 24
    assert len(list(tmp_path.iterdir())) == 2


def test_damage_anywhere_is_refused_or_harmless(tmp_path, camera_model):
    sound, rng, path = camera_model.read_bytes(), random.Random(0), tmp_path / "m.tcm"
    vector, refused = encode(picture("open")), 0
    expected = load_model(camera_model).classify_vector(vector)
    for trial in range(150):
        at = rng.randrange(len(sound))
        flipped = sound[:at] + bytes([sound[at] ^ 0xFF]) + sound[at + 1 :]
        path.write_bytes(flipped if trial % 3 else sound[:at])
        try:
            assert load_model(path).classify_vector(vector) == expected
        except StorageError as error:
            refused += str(path) in str(error)
    assert refused > 130


def test_a_newer_model_is_refused_and_not_overwritten(tmp_path, camera_model):
    arrays = dict(np.load(camera_model))
    header = json.loads(arrays["header"].tobytes()) | {"version": 99}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(tmp_path / "m.npz", **arrays)
    before = (tmp_path / "m.npz").read_bytes()
    data = write_data(tmp_path / "d.db")
    assert "newer" in refusal("train", "--data", data, "--out", tmp_path / "m.npz")
    assert (tmp_path / "m.npz").read_bytes() == before


def test_a_pickle_is_never_loaded(tmp_path):
    np.savez(tmp_path / "m.npz", header=np.array([{"format": "tc_perception model"}]))
    with pytest.raises(StorageError, match="not a tc_perception model"):
        load_model(tmp_path / "m.npz")


def test_an_oversized_model_is_refused_under_a_memory_cap(tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "m.tcm", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("header.npy", "w") as member,
    ):
        for _ in range(MAX_BYTES // 2**24 + 1):
            member.write(bytes(2**24))
    result = subprocess.run(
        [sys.executable, "-m", "tc_perception", "inspect", tmp_path / "m.tcm"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES)),
        capture_output=True,
        text=True,
    )
    assert "past the limit of 512 MB" in result.stderr

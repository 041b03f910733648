"""Bags that rosbags writes, in every storage format, whole and damaged."""

import os
import shutil
import sqlite3
import struct
import subprocess
import sys
import tempfile
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import world
from tc_perception.errors import BagError
from tc_perception.offline.bags import Bag, Topic
from tc_perception.offline.bags.part import merge
from tc_perception.offline.bags.timeline import time_range

pytest.importorskip("rosbags", reason="reading bags is an optional extra")
pytest.importorskip("mcap", reason="reading bags is an optional extra")
from mcap.reader import make_reader
from mcap.writer import CompressionType, IndexType, Writer
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

IMAGE, RANGE = "sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/Range"
SECOND = 10**9
both_storages = pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])


def write_bag(path, storage, seconds=range(1, 21), mode=None, store=Stores.ROS2_JAZZY, size=5000):
    """Each second, an /image full of that number and, half a second on, a /sonar that reads it."""
    ros1 = storage == "ROS1"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else store)
    types, serialise = store.types, store.serialize_ros1 if ros1 else store.serialize_cdr
    if ros1:
        writer = rosbag1.Writer(path)
        if mode:
            writer.set_compression(writer.CompressionFormat[mode])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        if mode:
            writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    stamp = types["builtin_interfaces/msg/Time"](0, 0)
    header = types["std_msgs/msg/Header"](*[0] * ros1, stamp, "base")
    variance = [0.0] * ("variance" in types[RANGE].__annotations__)
    with writer:
        image = writer.add_connection("/image", IMAGE, typestore=store)
        sonar = writer.add_connection("/sonar", RANGE, typestore=store)
        for second in seconds:
            frame = types[IMAGE](header, "jpeg", np.full(size, second % 256, np.uint8))
            echo = types[RANGE](header, 0, 0.5, 0.1, 5.0, second, *variance)
            writer.write(image, second * SECOND, serialise(frame, IMAGE))
            writer.write(sonar, second * SECOND + SECOND // 2, serialise(echo, RANGE))
    return path


def storage_file(folder):
    return next(file for file in folder.iterdir() if file.name != "metadata.yaml")


def rewrite_mcap(source, target, definitions=True, **options):
    """The same messages, as the mcap package writes them."""
    with source.open("rb") as old, target.open("wb") as new:
        writer, ids = Writer(new, **options), {}
        writer.start()
        for schema, channel, message in make_reader(old).iter_messages(log_time_order=False):
            if channel.id not in ids:
                text = schema.data if definitions else b""
                key = writer.register_schema(schema.name, schema.encoding, text)
                ids[channel.id] = writer.register_channel(channel.topic, "cdr", key)
            writer.add_message(ids[channel.id], message.log_time, message.data, 0)
        writer.finish()
    return target


def edit(folder, script):
    with closing(sqlite3.connect(storage_file(folder))) as database:
        database.executescript(script)


def read(path):
    """The times of the messages, each checked against its contents, and the notes."""
    times = []
    with Bag(path) as bag:
        for topic, time, message in bag.messages(["/image", "/sonar"]):
            if topic == "/image":
                assert (message.data == time % 256).all()
            else:
                assert message.range == time - 0.5
            times.append(time)
        return times, " ".join(bag.notes)


def times_of(seconds):
    return [time for second in seconds for time in (second, second + 0.5)]


ALL = times_of(range(1, 21))


@pytest.mark.parametrize(
    ("storage", "mode"),
    [
        *[(each, mode) for each in ("SQLITE3", "MCAP") for mode in (None, "FILE", "MESSAGE")],
        ("MCAP", "STORAGE"),
        *[("ROS1", mode) for mode in (None, "BZ2", "LZ4")],
    ],
)
def test_every_format_by_every_kind_of_path_leaves_no_trace(tmp_path, monkeypatch, storage, mode):
    path = write_bag(tmp_path / "walk.bag", storage, mode=mode)
    path = path.rename(tmp_path / "Tür 100%25 #1?.bag")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}
    for each in [path, *(path.iterdir() if path.is_dir() else [tmp_path])]:
        assert read(each) == (ALL, "")
    with Bag(str(path)) as bag:
        assert bag.topics == [Topic("/image", IMAGE, 20), Topic("/sonar", RANGE, 20)]
        assert (bag.start, bag.end) == (1, 20.5)
        assert [topic for topic, *_ in bag.messages(["/sonar"])] == ["/sonar"] * 20
        assert list(bag.messages([])) == []
    assert {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")} == before


@both_storages
def test_parts_without_metadata_merge_in_time_order_and_a_bad_one_is_noted(tmp_path, storage):
    folder = tmp_path / "split"
    folder.mkdir()
    for number, seconds in [(10, range(15, 21)), (2, range(1, 15, 2)), (1, range(2, 15, 2))]:
        file = storage_file(write_bag(tmp_path / f"walk_{number}", storage, seconds))
        shutil.move(file, folder)
    assert read(folder) == (ALL, "")
    (folder / f"walk_11{file.suffix}").touch()
    times, notes = read(folder)
    assert times == ALL
    assert f"walk_11{file.suffix} is empty" in notes


@both_storages
def test_messages_written_out_of_order_come_in_order(tmp_path, storage):
    seconds = np.random.default_rng(0).permutation(np.arange(1, 21)).tolist()
    assert read(write_bag(tmp_path / "bag", storage, seconds, size=300_000)) == (ALL, "")


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP", "ROS1"])
@pytest.mark.parametrize("size", [50, 300_000])
@pytest.mark.parametrize("strays", [[0], [0] * 30, [1, 3, 200], [1_700_000_000], [0, 7, 9000]])
def test_readings_with_stray_times_are_neither_delivered_nor_counted(
    tmp_path, storage, size, strays
):
    seconds = list(range(1000, 1030))
    for number, second in enumerate(strays):
        seconds.insert(number * 7 % 30, second)
    with Bag(write_bag(tmp_path / "walk.bag", storage, seconds, size=size)) as bag:
        assert (bag.start, bag.end) == (1000, 1029.5)
        got = [(time, message.range) for _, time, message in bag.messages(["/sonar"])]
        assert got == [(second + 0.5, second) for second in range(1000, 1030)]
        assert [topic.count for topic in bag.topics] == [30, 30]
        (note,) = bag.notes
        assert note.startswith(f"Messages recorded at {strays[0]}.000, ")


@pytest.mark.parametrize(("stray", "edge"), [(0, 1000), (9000, 1002.901)])
def test_a_stray_frame_takes_no_label_and_a_stray_map_is_delivered(tmp_path, stray, edge):
    strays = [("/image", stray, world.frame("closed")), ("/map", stray, world.floor())]
    path = world.write_bag(tmp_path / "bag", [*strays, *world.drive(("open", 3), sonar=False)])
    with Bag(path) as bag:
        assert [time for _, time, _ in bag.messages(["/map"])] == [pytest.approx(edge, abs=0.01)]
        assert [topic.count for topic in bag.topics] == [30, 1]
    options = "--label", "open", "--min-change", 0, "--data", tmp_path / "d.db"
    assert world.run("import", path, *options)["added"] == 30


def test_a_message_at_time_zero_changes_neither_inspect_nor_replay(tmp_path, sonar_model):
    events = list(world.drive(("open", 2), ("closed", 2), start=20))
    clean = world.write_bag(tmp_path / "clean", events)
    stray = world.write_bag(tmp_path / "stray", [*events, ("/latched", 0, events[1][2])])
    edit(stray, "UPDATE topics SET type = 'my/msg/Latched' WHERE name = '/latched'")
    for command, keys in [
        (["inspect"], ["start", "duration"]),
        (["replay", "--model", sonar_model], ["start", "duration", "readings", "alerts"]),
    ]:
        expected, result = (world.run(*command, bag) for bag in (clean, stray))
        assert [result[key] for key in keys] == [expected[key] for key in keys]


def ticks(start, end, rate=10):
    return [start + number / rate for number in range(round((end - start) * rate) + 1)]


@pytest.mark.parametrize(
    ("early", "recording", "late"),
    [
        ([], [0], []),
        ([], ticks(0, 60), []),
        ([], ticks(0, 60, rate=0.2), []),
        ([], ticks(5, 60), []),
        ([], [0, *ticks(0.4, 60, rate=100)], []),
        ([], ticks(100, 102) + ticks(4000, 4060), []),  # A long pause.
        ([], ticks(100, 160) + ticks(4000, 4002), []),
        ([], [100, *ticks(125, 130)], []),  # The recorder started before the drivers.
        ([], [100, *ticks(400, 1000)], []),
        ([], ticks(100, 700, rate=1 / 60), []),
        ([0], ticks(5, 60), []),
        ([0], ticks(1000, 4600), []),
        ([0], [1.7e9], []),
        ([0, 0.001, 3], ticks(1000, 1010), [5000, 1.7e9]),
        (ticks(1, 10, rate=1), ticks(1.7e9, 1.7e9 + 10), []),
    ],
)
def test_only_a_few_distant_times_are_left_off_the_timeline(early, recording, late):
    assert time_range(early + recording + late) == (recording[0], recording[-1])


@both_storages
def test_strays_are_judged_across_parts(tmp_path, storage):
    folder = tmp_path / "split"
    folder.mkdir()
    for number, seconds in enumerate([[0], range(5000, 5020), range(6000, 6020)]):
        shutil.move(storage_file(write_bag(tmp_path / f"walk_{number}", storage, seconds)), folder)
    with Bag(folder) as bag:
        assert (bag.start, bag.end) == (5000, 6019.5)


@given(st.lists(st.lists(st.integers(0, 20), min_size=1).map(sorted)).map(sorted))
def test_merge_sorts(runs):
    merged = merge((run[0], ((time,) for time in run)) for run in runs)
    assert [time for (time,) in merged] == sorted(time for run in runs for time in run)


@pytest.mark.parametrize("store", [Stores.ROS2_HUMBLE, Stores.ROS2_JAZZY])
@pytest.mark.parametrize(
    "script",
    [
        "DROP TABLE message_definitions; DROP TABLE schema",
        "UPDATE message_definitions SET encoding = 'unknown', encoded_message_definition = '{'",
    ],
)
def test_either_range_layout_without_a_usable_definition(tmp_path, store, script):
    path = write_bag(tmp_path / "bag", "SQLITE3", store=store)
    edit(path, script)
    assert read(path) == (ALL, "")


def test_an_unreadable_topic_matters_only_when_it_is_asked_for(tmp_path):
    path = write_bag(tmp_path / "bag", "SQLITE3")
    edit(
        path,
        "INSERT INTO topics VALUES (8, '/own', 'my/msg/Own', 'cdr', '{{', ''),"
        "(9, '/json', 'Log', 'json', '', '')",
    )
    assert read(path) == (ALL, "")
    for name, cause in [("/own", "definition"), ("/json", "'json'"), ("/nil", "no topic /nil")]:
        with Bag(path) as bag, pytest.raises(BagError, match=cause):
            next(bag.messages([name]))


def test_messages_that_cannot_be_deserialised_are_skipped_and_counted(tmp_path):
    path = write_bag(tmp_path / "bag", "SQLITE3")
    edit(path, "UPDATE messages SET data = substr(data, 1, 30) WHERE id IN (1, 3)")
    times, notes = read(path)
    assert times == [time for time in ALL if time not in (1, 2)]
    assert notes == "Messages on /image that could not be deserialised, and were skipped: 2."


@pytest.mark.parametrize(("storage", "repair"), [("SQLITE3", ".recover"), ("MCAP", "mcap recover")])
@pytest.mark.parametrize("zeros", [False, True])
def test_a_power_loss_leaves_the_first_messages_and_the_repair(tmp_path, storage, repair, zeros):
    file = storage_file(write_bag(tmp_path / "bag", storage, size=300_000))
    size = file.stat().st_size
    os.truncate(file, size * 7 // 10)
    if zeros:
        os.truncate(file, size)
    times, notes = read(file)
    assert 20 <= len(times) < 30
    assert times == ALL[: len(times)]
    assert repair in notes


@both_storages
def test_a_file_cut_before_its_first_message_is_refused_with_the_repair(tmp_path, storage):
    file = storage_file(write_bag(tmp_path / "bag", storage))
    os.truncate(file, 4096)
    with pytest.raises(BagError, match=r"cut short.*recover"):
        Bag(file)


def test_a_compressed_file_that_is_cut_short(tmp_path):
    file = storage_file(write_bag(tmp_path / "bag", "MCAP", mode="FILE", size=300_000))
    os.truncate(file, file.stat().st_size * 7 // 10)
    times, notes = read(file)
    assert times == ALL[: max(1, len(times))]
    assert "cut short" in notes


def test_messages_still_in_the_write_ahead_log_are_read(tmp_path):
    path = write_bag(tmp_path / "bag", "SQLITE3")
    edit(path, "CREATE TABLE late AS SELECT * FROM messages; DELETE FROM messages")
    with closing(sqlite3.connect(storage_file(path))) as recorder:
        recorder.executescript("PRAGMA journal_mode = WAL; INSERT INTO messages SELECT * FROM late")
        crashed = shutil.copytree(path, tmp_path / "crashed")
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    times, notes = read(crashed)
    assert times == ALL
    assert "was not closed" in notes
    assert {file: file.read_bytes() for file in crashed.iterdir()} == before


def test_an_mcap_without_chunks_or_index_and_with_a_foreign_topic(tmp_path):
    def record(opcode, layout, numbers, *texts, tail=b""):
        body = struct.pack(layout, *numbers)
        body += b"".join(struct.pack("<I", len(text)) + text for text in texts) + tail
        return struct.pack("<BQ", opcode, len(body)) + body

    magic = b"\x89MCAP0\r\n"
    records = [
        record(1, "", [], b"", b""),
        record(3, "<H", [1], b"std_msgs/msg/UInt8", b"ros2msg", b"uint8 data"),
        record(3, "<H", [2], b"foxglove.Log", b"jsonschema", b"{}"),
        record(4, "<HH", [1, 1], b"/number", b"cdr", b""),
        record(4, "<HH", [2, 2], b"/log", b"json", b""),
        *[
            record(5, "<HIQQ", [1, 0, n * SECOND, 0], tail=bytes([0, 1, 0, 0, n]))
            for n in (2, 1, 3)
        ],
        record(15, "<I", [0]),
        record(2, "<QQI", [0, 0, 0]),
    ]
    (tmp_path / "loose.mcap").write_bytes(magic + b"".join(records) + magic)
    with Bag(tmp_path / "loose.mcap") as bag:
        assert [(time, m.data) for _, time, m in bag.messages(["/number"])] == [
            (1, 1),
            (2, 2),
            (3, 3),
        ]
        assert [topic.count for topic in bag.topics] == [0, 3]
        assert bag.notes == []


@pytest.mark.parametrize(
    "options",
    [
        *[{"compression": each} for each in CompressionType],
        {"use_chunking": False},
        {"index_types": IndexType.NONE},
        {"index_types": IndexType.CHUNK},
        {"use_statistics": False},
        {"repeat_schemas": False, "repeat_channels": False},
        {"definitions": False},
    ],
    ids=str,
)
def test_every_layout_of_the_mcap_writer(tmp_path, options):
    seconds = np.random.default_rng(0).permutation(np.arange(1, 21)).tolist()
    file = storage_file(write_bag(tmp_path / "bag", "MCAP", seconds, size=300_000))
    file = rewrite_mcap(file, tmp_path / "copy.mcap", **options)
    assert read(file) == (ALL, "")
    with Bag(file) as bag:
        assert bag.topics == [Topic("/image", IMAGE, 20), Topic("/sonar", RANGE, 20)]
        assert (bag.start, bag.end) == (1, 20.5)


@pytest.mark.parametrize("compression", CompressionType)
@pytest.mark.parametrize(("place", "cause"), [(30, "limit of 1024 MB"), (100, "damaged chunk")])
def test_a_damaged_or_huge_chunk_costs_only_its_messages(tmp_path, compression, place, cause):
    file = storage_file(write_bag(tmp_path / "bag", "MCAP"))
    file = rewrite_mcap(file, tmp_path / "copy.mcap", compression=compression, chunk_size=20_000)
    with file.open("r+b") as stream:
        chunk = make_reader(stream).get_summary().chunk_indexes[0]
        stream.seek(chunk.chunk_start_offset + place)
        stream.write(b"\xff\xfe")
    times, notes = read(file)
    assert times == [time for time in ALL if time * SECOND > chunk.message_end_time]
    assert cause in notes
    with Bag(file) as bag:
        assert bag.start == 1


@pytest.mark.parametrize(
    ("storage", "size", "zeros"), [("SQLITE3", 5000, False), ("MCAP", 200_000, True)]
)
def test_a_half_written_message_is_not_delivered(tmp_path, storage, size, zeros):
    file = storage_file(write_bag(tmp_path / "bag", storage, size=size))
    whole = file.read_bytes()
    for end in np.random.default_rng(0).integers(len(whole) // 2, len(whole) * 0.97, 20):
        file.write_bytes(whole[:end].ljust(len(whole) if zeros else 0, b"\0"))
        times, notes = read(file)
        assert times == ALL[: len(times)]
        assert "cut short" in notes


def test_a_message_that_unpacks_past_the_limit_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr("tc_perception.offline.bags.decoding.MAX_MESSAGE_BYTES", 1000)
    times, notes = read(write_bag(tmp_path / "bag", "MCAP", mode="MESSAGE"))
    assert times == ALL[1::2]
    assert notes.endswith("skipped: 20.")


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP", "ROS1"])
@pytest.mark.parametrize("definitions", [True, False])
def test_clouds_transforms_and_camera_info_are_read_and_video_is_listed(
    tmp_path, storage, definitions
):
    ros1, path = storage == "ROS1", tmp_path / "walk.bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    videos = [
        "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
        "foxglove_msgs/msg/CompressedVideo",
        "theora_image_transport/msg/Packet",
    ]
    standard = [f"sensor_msgs/msg/{name}" for name in ("CameraInfo", "PointCloud", "PointCloud2")]
    standard.append("tf2_msgs/msg/TFMessage")
    for kind in videos:
        store.register(get_types_from_msg("uint8[] data", kind))
    if ros1:
        store.register(
            get_types_from_msg("geometry_msgs/TransformStamped[] transforms", standard[-1])
        )
        writer, serialise = rosbag1.Writer(path), store.serialize_ros1
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        serialise = store.serialize_cdr
    written = {kind: serialise(filled(store, kind), kind) for kind in videos + standard}
    with writer:
        for kind, data in written.items():
            bare = {"msgdef": "", "md5sum": "*"} if ros1 and not definitions else {}
            connection = writer.add_connection(f"/{kind}", kind, typestore=store, **bare)
            writer.write(connection, SECOND, data)
    if not definitions and storage == "SQLITE3":
        edit(path, "DROP TABLE message_definitions")
    if not definitions and storage == "MCAP":
        path = rewrite_mcap(storage_file(path), tmp_path / "bare.mcap", definitions=False)
    with Bag(path) as bag:
        assert bag.topics == [Topic(f"/{kind}", kind, 1) for kind in sorted(written)]
        for kind in standard:
            ((_, _, message),) = bag.messages([f"/{kind}"])
            assert serialise(message, kind) == written[kind]


def filled(store, kind):
    """A message with something in every field."""
    values = {}
    for name, (node, detail) in store.fielddefs[kind][1]:
        if node.name == "NAME":
            values[name] = filled(store, detail)
        elif node.name == "BASE":
            values[name] = {"string": name, "bool": True}.get(detail[0], 7)
        else:
            (element, what), length = detail
            nested = element.name == "NAME"
            values[name] = [filled(store, what)] if nested else np.ones(length or 2, what[0])
    return store.types[kind](**values)


def test_a_ros1_bag_that_is_cut_short_gives_the_repair(tmp_path):
    path = write_bag(tmp_path / "my walk.bag", "ROS1")
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(BagError, match=r"cut short.*rosbag reindex '.*my walk\.bag'"):
        Bag(path)


@pytest.mark.parametrize("text", ["", "a: [", "[" * 10**6, "\0"], ids=len)
def test_damaged_metadata_is_noted_and_ignored(tmp_path, text):
    path = write_bag(tmp_path / "bag", "MCAP")
    (path / "metadata.yaml").write_text(text)
    times, notes = read(path)
    assert times == ALL
    assert "ros2 bag reindex" in notes


def test_what_is_not_a_bag_is_refused_with_the_cause(tmp_path):
    def refused(path, cause):
        with pytest.raises(BagError, match=cause):
            Bag(path)

    refused(tmp_path / "nothing", "no bag at")
    refused(tmp_path, "not a bag: it has no")
    storage_file(write_bag(tmp_path / "walk", "MCAP")).unlink()
    refused(tmp_path / "walk", "lacks .*walk.mcap")
    refused(tmp_path, "holds some. Name one: .*walk")
    (tmp_path / "text.bag").write_text("hello")
    refused(tmp_path / "text.bag", "neither MCAP")
    with closing(sqlite3.connect(tmp_path / "other.db3")) as database:
        database.execute("CREATE TABLE snapshots (id)")
    refused(tmp_path / "other.db3", "not a ROS 2 bag")
    refused(tmp_path, "several bags")


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP", "ROS1"])
def test_random_damage_gives_messages_or_a_bag_error(tmp_path, storage):
    path = write_bag(tmp_path / "walk.bag", storage, size=50)
    file = storage_file(path) if path.is_dir() else path
    sound, rng, opened = np.fromfile(file, np.uint8), np.random.default_rng(0), 0
    for _ in range(150):
        data = sound.copy()
        data[rng.choice(np.flatnonzero(sound), 3)] = rng.integers(256, size=3)
        file.write_bytes(data[: rng.choice([len(data), rng.integers(len(data))])])
        try:
            with Bag(file) as bag:
                assert len(list(bag.messages(topic.name for topic in bag.topics))) <= len(ALL)
            opened += 1
        except BagError:
            pass
    assert opened > 10


@pytest.mark.parametrize(("storage", "mode"), [("SQLITE3", None), ("MCAP", "STORAGE")])
def test_memory_does_not_grow_with_the_bag(tmp_path, storage, mode):
    peaks = []
    for count in (20, 200):
        path = write_bag(tmp_path / str(count), storage, range(1, count), mode, size=200_000)
        tracemalloc.start()
        read(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 2 * 10**6


@pytest.mark.parametrize("library", ["rosbags", "mcap"])
def test_a_missing_library_gives_the_install_command_when_a_bag_is_opened(tmp_path, library):
    script = (
        f"import sys; sys.modules[{library!r}] = None\n"
        "from tc_perception.offline.bags import Bag, Topic; print('imported'); Bag(sys.argv[1])"
    )
    command = [sys.executable, "-c", script, write_bag(tmp_path / "bag", "MCAP")]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == "imported\n"
    assert "MissingLibraryError" in result.stderr
    assert result.stderr.endswith("Run: pip install rosbags mcap\n")

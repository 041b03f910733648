from networks import write_network
from world import drive, refusal, run, states, write_bag, write_data


def test_a_model_finds_its_network_beside_it_and_refuses_another(tmp_path):
    desk, robot = tmp_path / "desk", tmp_path / "robot"
    data = write_data(desk / "d.db")
    network = write_network(desk / "net.onnx", (1, 3, 128, 128))
    run("train", "--data", data, "--out", desk / "m.tcm", "--encoder", f"onnx:{network}")
    desk.rename(robot)
    bag = write_bag(tmp_path / "bag", drive(("closed", 1), ("open", 1)))
    replay = "replay", bag, "--model", robot / "m.tcm"
    assert states(run(*replay)["alerts"]) == ["closed", "open"]

    write_network(robot / "net.onnx", (1, 3, 64, 256))
    assert "not the encoder that the model was taught with" in refusal(*replay)
    (robot / "net.onnx").unlink()
    assert "net.onnx" in refusal(*replay)
    assert run("inspect", robot / "m.tcm")["layout"]["image_width"] == 192

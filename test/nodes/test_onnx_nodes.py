import time

from graph import wait_for
from networks import write_network


def test_both_nodes_work_with_an_onnx_encoder(robot, tmp_path):
    network, model = write_network(tmp_path / "net.onnx", (1, 3, 128, 128)), tmp_path / "m.tcm"
    robot.start(model=model)
    robot.start(
        "snapshot_collector", data=tmp_path / "d.db", model=model, encoder=f"onnx:{network}"
    )
    for label in ("open", "closed"):
        robot.label = label
        assert robot.set("snapshot_collector", label=label).successful
        time.sleep(0.4)
        for _ in range(8):
            wait_for(lambda: robot.call("snapshot/capture").success)
            time.sleep(0.15)
    assert robot.call("snapshot/recluster").success
    wait_for(lambda: robot.alerted == ["closed"])

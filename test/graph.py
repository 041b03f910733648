"""A robot on real DDS: drivers that publish in the background, and nodes in their own processes."""

import json
import os
import subprocess
import sys
import threading
import time
from array import array
from contextlib import suppress
from itertools import count

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import ListParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from std_msgs.msg import String
from std_srvs.srv import Trigger

import world
from image_messages import image_message
from tc_perception.nodes.subscriptions import LATCHED, message_class

TIMEOUT = 30
_numbers = count()


def wait_for(condition, what="", seconds=TIMEOUT):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or condition}"
        time.sleep(0.01)
    return result


def to_ros(look_alike, message=None):
    """The rclpy message with a look-alike's fields."""
    message = message or message_class(world.type_of(look_alike))()
    for name, value in vars(look_alike).items():
        own = getattr(message, name)
        if isinstance(value, world.Message):
            to_ros(value, own)
        elif isinstance(own, array):
            setattr(message, name, array(own.typecode, value.tobytes()))
        elif value is not None:
            setattr(message, name, float(value) if isinstance(own, float) else value)
    return message


def values(message):
    return {pair.key: pair.value for pair in message.status[0].values}


class Robot:
    """While `label` is set, the camera and the ring send it each `period`, through `camera` and
    `ring`, which a test may replace: each takes the label and a count, and gives (topic, message)
    pairs. Once a change of `label` has returned, nothing more of the old label is sent.

    A new classifier gets nothing until its state has come. It has then discovered the older
    subscription to its alerts too, which would miss an earlier one.
    """

    def __init__(self, folder):
        number = next(_numbers)
        self.namespace, self._folder = f"/robot_{os.getpid()}_{number}", folder
        self._context = rclpy.Context()
        rclpy.init(context=self._context)
        self.node = rclpy.create_node("drivers", namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._publishers, self._clients, self.processes, self.qos = {}, {}, [], {}
        self._sending, self._has_classifier = threading.RLock(), False
        self.label, self.size, self.period = None, (160, 120), 0.1
        self.camera = lambda label, n: [
            ("image", image_message(world.picture(label, n, self.size), stamp=time.time()))
        ]
        self.ring = lambda label, n: [("sonar", world.scan(world.ranges(label, n), time.time()))]
        self.alerts = self.listen(DiagnosticArray, "door/alert")
        self.states = self.listen(String, "door/state", LATCHED)
        self._diagnostics = self.listen(DiagnosticArray, "/diagnostics")
        self._running = True
        self._threads = [threading.Thread(target=work) for work in (self._spin, self._drive)]
        for thread in self._threads:
            thread.start()

    def close(self):
        self._running = False
        for thread in self._threads:
            thread.join()
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            process.wait(TIMEOUT)
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()
        assert "Traceback" not in self.log, self.log

    @property
    def label(self):
        return self._label

    @label.setter
    def label(self, label):
        with self._sending:
            self._label = label

    @property
    def log(self):
        return "".join(process.log.read_text() for process in self.processes)

    @property
    def state(self):
        return self.states[-1].data if self.states else None

    @property
    def alerted(self):
        return [values(alert)["state"] for alert in self.alerts]

    def start(
        self, executable="door_classifier", *arguments, python=(sys.executable,), **parameters
    ):
        self._has_classifier |= executable == "door_classifier"
        command = [
            *python,
            "-m",
            f"tc_perception.nodes.{executable}",
            "--ros-args",
            "-r",
            f"__ns:={self.namespace}",
            *map(str, arguments),
        ]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={json.dumps(value, default=str)}"]
        log = self._folder / f"node_{next(_numbers)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(command, stdout=file, stderr=file)
        process.log = log
        self.processes.append(process)
        return process

    def listen(self, kind, topic, qos=200):
        received = []
        self.node.create_subscription(kind, topic, received.append, qos)
        return received

    def publisher(self, topic, kind):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(
                kind, topic, self.qos.get(topic, 100)
            )
        return self._publishers[topic]

    def unplug(self, topic):
        self.node.destroy_publisher(self._publishers.pop(topic))

    def publish(self, topic, message):
        message = to_ros(message) if isinstance(message, world.Message) else message
        self.publisher(topic, type(message)).publish(message)

    def show(self, label):
        """Show a door until the classifier has confirmed it."""
        self.label = label
        wait_for(lambda: self.state == label, f"the state {label}")

    def call(self, service, kind=Trigger, **fields):
        """Fast DDS drops the answer to a client that the server has not discovered yet. So a
        harmless request, from a client that was made later, is repeated until it is answered."""
        if service not in self._clients:
            client = self.node.create_client(kind, service)
            wait_for(client.service_is_ready, service)
            probe = self.node.create_client(ListParameters, self._probe_service(client))
            self._clients[service] = client, probe
        client, probe = self._clients[service]
        wait_for(lambda: _is_answered(probe) and client.service_is_ready(), f"DDS for {service}")
        future = client.call_async(kind.Request(**fields))
        wait_for(future.done, f"an answer from {service}")
        return future.result()

    def set(self, node, **parameters):
        changes = [Parameter(n, value=v).to_parameter_msg() for n, v in parameters.items()]
        return self.call(f"{node}/set_parameters", SetParameters, parameters=changes).results[0]

    def diagnostic(self, part, node="door_classifier"):
        """The latest status of a part, or None if the latest report lacks it."""
        prefix = f"{self.namespace[1:]}/{node}: "
        own = [a for a in self._diagnostics if a.status and a.status[0].name.startswith(prefix)]
        return next((s for s in own[-1].status if s.name == prefix + part), None) if own else None

    def wait_for_words(self, part, words, node="door_classifier"):
        def said():
            status = self.diagnostic(part, node)
            return status and words in status.message and status

        return wait_for(said, f"{words!r} about the {part}")

    def _probe_service(self, client):
        wanted = self.node.resolve_service_name(client.srv_name)

        def owner():
            for name, namespace in self.node.get_node_names_and_namespaces():
                with suppress(RuntimeError):  # The node has just ended.
                    services = self.node.get_service_names_and_types_by_node(name, namespace)
                    if wanted in dict(services):
                        return f"{namespace}/{name}"
            return None

        return wait_for(owner, f"the node of {wanted}") + "/list_parameters"

    def _spin(self):
        while self._running:
            self._executor.spin_once(timeout_sec=0.05)

    def _drive(self):
        due = time.monotonic()
        for number in count():
            if not self._running:
                return
            with self._sending:
                if (label := self.label) and (self.states or not self._has_classifier):
                    for topic, message in [*self.ring(label, number), *self.camera(label, number)]:
                        self.publish(topic, message)
            due = max(due + self.period, time.monotonic())
            time.sleep(max(due - time.monotonic(), 0.001))


def _is_answered(probe):
    answered = threading.Event()
    probe.call_async(ListParameters.Request()).add_done_callback(lambda future: answered.set())
    return answered.wait(0.5)


def silence(label, number):
    return []


def cells(mask):
    return np.asarray(mask.data, np.int8).reshape(mask.info.height, mask.info.width)

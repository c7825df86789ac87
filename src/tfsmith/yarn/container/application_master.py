# mypy: ignore-errors
# ruff: noqa: PTH100, PTH118, PTH120, PTH123, UP004, UP031
"""A client of skein's application master, for the containers.

The files in this folder run in the user's environment: on any Python from 2.7, and with any
protobuf. skein's own client would not, so the five small messages are encoded here. gRPC comes
with TensorFlow.
"""

import json
import os

import grpc

_STATES = ("WAITING", "REQUESTED", "RUNNING", "SUCCEEDED", "FAILED", "KILLED")
_FINAL = {"SUCCEEDED": 1, "FAILED": 2}
_PATIENCE_SECONDS = 120


def load_job():
    with open(os.path.join(os.path.dirname(os.path.abspath(__file__)), "job.json")) as stream:
        return json.load(stream)


def encode(fields):
    """A protobuf message from field numbers and their integers, text or bytes."""
    message = bytearray()
    for number, value in sorted(fields.items()):
        if isinstance(value, int):
            message += _varint(number << 3) + _varint(value)
        else:
            data = value if isinstance(value, bytes) else value.encode("utf-8")
            message += _varint(number << 3 | 2) + _varint(len(data)) + data
    return bytes(message)


def decode(message):
    """Pairs of field number and integer or bytes. skein's messages have no other kinds."""
    data, at = bytearray(message), 0
    while at < len(data):
        tag, at = _read_varint(data, at)
        value, at = _read_varint(data, at)
        if tag & 7 == 2:
            value, at = bytes(data[at : at + value]), at + value
        yield tag >> 3, value


def _varint(number):
    data = bytearray()
    while number > 127:
        data.append(number & 127 | 128)
        number >>= 7
    return data + bytearray([number])


def _read_varint(data, at):
    number = shift = 0
    while True:
        number |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return number, at


def _contents(path):
    with open(path, "rb") as stream:
        return stream.read()


class ApplicationMaster(object):
    def __init__(self):
        certificate, key = _contents(".skein.crt"), _contents(".skein.pem")
        self._channel = grpc.secure_channel(
            os.environ["SKEIN_APPMASTER_ADDRESS"],
            grpc.ssl_channel_credentials(certificate, key, certificate),
            [("grpc.ssl_target_name_override", "skein-internal"), ("grpc.enable_http_proxy", 0)],
        )
        grpc.channel_ready_future(self._channel).result(_PATIENCE_SECONDS)

    def _call(self, method, fields):
        call = self._channel.unary_unary("/skein.AppMaster/" + method)
        return list(decode(call(encode(fields), timeout=_PATIENCE_SECONDS)))

    def put(self, key, value):
        self._call("PutKey", {1: key, 2: value, 5: 1})

    def delete(self, key):
        self._call("DeleteRange", {1: key, 2: key + "\0"})

    def get(self, prefix):
        """The values whose keys start with `prefix`, by the rest of their keys."""
        reply = self._call("GetRange", {1: prefix, 2: prefix + "~"})
        items = (dict(decode(value)) for number, value in reply if number == 3)
        return {item[1].decode("utf-8")[len(prefix) :]: item.get(2, b"") for item in items}

    def containers(self):
        """Each task's state and YARN's word on its end, by the task's name."""
        found = {}
        # Unless every state is asked for, the containers that have ended are left out.
        every_state = bytes(bytearray(range(len(_STATES))))
        for _, message in self._call("getContainers", {1: every_state}):
            fields = dict(decode(message))
            name = "%s:%d" % (fields[1].decode("utf-8"), fields.get(2, 0))
            found[name] = _STATES[fields.get(3, 0)], fields.get(8, b"").decode("utf-8", "replace")
        return found

    def shut_down(self, state, diagnostics):
        self._call("shutdown", {1: _FINAL[state], 2: diagnostics})

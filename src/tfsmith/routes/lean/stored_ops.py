# mypy: ignore-errors
"""Runs in official TensorFlow. Usage: stored_ops.py PATH KIND. Prints a model's ops and types."""

import json
import sys
from pathlib import Path

from google.protobuf import text_format
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.python.saved_model.loader_impl import parse_saved_model


def graphs(path, kind):
    if path.is_dir():
        return [each.graph_def for each in parse_saved_model(str(path)).meta_graphs]
    if "text" in kind:
        return [
            text_format.Parse(path.read_text("utf-8-sig"), GraphDef(), allow_unknown_field=True)
        ]
    return [GraphDef.FromString(path.read_bytes())]


def main(path, kind):
    nodes = [
        node
        for graph in graphs(Path(path), kind)
        for body in (graph.node, *(function.node_def for function in graph.library.function))
        for node in body
    ]
    attributes = [value for node in nodes for value in node.attr.values()]
    types = {each for value in attributes for each in (value.type, *value.list.type)} - {0}
    print(json.dumps({"ops": sorted({node.op for node in nodes}), "types": sorted(types)}))


if __name__ == "__main__":
    main(*sys.argv[1:])

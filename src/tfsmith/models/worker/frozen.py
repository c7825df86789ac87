"""A graph that stands alone, with its signature, which it carries in a node of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tensorflow as tf

from tfsmith.base.errors import UsageError
from tfsmith.base.files import replacing
from tfsmith.models.job import MAX_GRAPH_BYTES, Port
from tfsmith.models.worker import store
from tfsmith.models.worker.graph import Graph, node_of
from tfsmith.models.worker.ports import port

SIGNATURE = "tfsmith_signature"
_FORMAT = 1


@dataclass
class Frozen:
    graph: Graph
    inputs: dict[str, str]
    """Name, and tensor as `node:0`."""
    outputs: dict[str, str]
    init: str | None = None
    described: Sequence[Port] = ()
    """The outputs, where the graph that this was read from gave their types and shapes."""

    @property
    def roots(self) -> list[str]:
        """The nodes that must stay, whatever else goes."""
        tensors = [*self.inputs.values(), *self.outputs.values()]
        return [*map(node_of, tensors), *([self.init] if self.init else [])]

    def prune(self) -> None:
        self.graph.prune(self.roots)

    def write(self, path: Path, *, with_weights: bool, outputs: Sequence[Port] = ()) -> None:
        """`outputs` spare a reader the import of the whole graph, to learn their types."""
        node = self.graph.add(
            SIGNATURE,
            "NoOp",
            _format=_FORMAT,
            _input_names=list(self.inputs),
            _input_tensors=list(self.inputs.values()),
            _output_names=list(self.outputs),
            _output_tensors=list(self.outputs.values()),
            **({"_init": self.init} if self.init else {}),
        )
        for each in sorted(outputs, key=lambda each: list(self.outputs).index(each.name)):
            node.attr["_output_types"].list.type.append(tf.as_dtype(each.dtype).as_datatype_enum)
            node.attr["_output_sizes"].list.shape.append(tf.TensorShape(each.shape).as_proto())
        message = self.graph.to_proto().SerializeToString(deterministic=True)
        if store.size_with_weights(message) > MAX_GRAPH_BYTES:
            raise UsageError(
                "its weights are over 2 GB, the limit of a GraphDef",
                hint="Use a smaller model, or load the SavedModel with `--from wheel --want c`.",
            )
        with replacing(path) as partial, partial.open("wb") as stream:
            if with_weights:
                store.write_with_weights(message, stream)
            else:
                stream.write(message)
        del self.graph.nodes[SIGNATURE]

    @classmethod
    def read(cls, path: Path) -> "Frozen":
        return cls.from_signed(Graph(tf.compat.v1.GraphDef.FromString(path.read_bytes())))

    @classmethod
    def from_signed(cls, graph: Graph) -> "Frozen":
        attributes = graph.nodes.pop(SIGNATURE).attr
        if attributes["_format"].i > _FORMAT:
            raise UsageError("a newer tfsmith wrote this graph", hint="Upgrade tfsmith.")

        def ports(side: str) -> dict[str, str]:
            names, tensors = (attributes[f"_{side}_{part}"].list.s for part in ("names", "tensors"))
            return {n.decode(): t.decode() for n, t in zip(names, tensors, strict=True)}

        outputs, init = ports("output"), attributes["_init"].s.decode() or None
        types, shapes = (
            attributes["_output_types"].list.type,
            attributes["_output_sizes"].list.shape,
        )
        described = [*map(port, outputs, outputs.values(), types, shapes)]
        return cls(graph, ports("input"), outputs, init, described)

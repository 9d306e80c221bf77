"""The optimized graph: simple operations on one window, from which both file formats are written.

Each builder is named after the operation that it adds, as in `keras.ops`, and returns the new Node.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

Shape = tuple[int, ...]


class UnsupportedOperationError(Exception):
    """A network has a layer or option that the graph cannot represent. The message names it."""


@dataclass(eq=False)
class Node:
    """An operation and the tensor that it gives. Channels come last."""

    kind: str
    shape: Shape
    inputs: tuple["Node", ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    relu: bool = False  # applied to the result
    non_negative: bool = False
    scale: float | None = None  # the quantization scale of an int8 tensor; None for float32

    def __post_init__(self) -> None:
        if len(self.shape) > 4:
            raise UnsupportedOperationError("a tensor of more than four axes")

    @property
    def padded_shape(self) -> Shape:
        """`shape` with leading axes of size 1, up to the rank 4 that convolutions need."""
        return (1,) * (4 - len(self.shape)) + self.shape


@dataclass(frozen=True)
class Graph:
    window: Node
    present: Node
    output: Node

    def nodes(self) -> list[Node]:
        """Return both inputs, then each node that `output` depends on: depth first, which keeps tensors in cache."""
        ordered: dict[Node, None] = {self.window: None, self.present: None}
        pending = [self.output]
        while pending:
            missing = next((source for source in pending[-1].inputs if source not in ordered), None)
            if missing is None:
                ordered[pending.pop()] = None
            else:
                pending.append(missing)
        return list(ordered)


def constant(value: Any) -> Node:
    array = np.asarray(value, np.float32)
    return Node("constant", array.shape, options={"value": array})


def elementwise(kind: str, *operands: Node | float | np.ndarray) -> Node:
    """`kind` is add, subtract, multiply, divide, maximum, minimum, log, sqrt, tanh, sigmoid or softmax (last axis)."""
    inputs = tuple(operand if isinstance(operand, Node) else constant(operand) for operand in operands)
    non_negative = kind == "add" and all(source.non_negative for source in inputs)
    return Node(kind, np.broadcast_shapes(*(source.shape for source in inputs)), inputs, non_negative=non_negative)


def relu(source: Node) -> Node:
    """Return the ReLU of `source`, fused into a copy of it where the formats allow."""
    if source.non_negative:
        return source
    if source.kind in ("convolution", "dense", "add"):
        return Node(source.kind, source.shape, source.inputs, source.options, relu=True, non_negative=True)
    return replace(elementwise("maximum", source, 0.0), non_negative=True)


def convolution(
    source: Node,
    kernel: np.ndarray,
    bias: np.ndarray,
    stride: int,
    dilation: int,
    padding: tuple[int, int],
    is_sensitive: bool = False,
) -> Node:
    """Return `source` convolved along its second-last axis with the (taps, in, out) `kernel`."""
    span = (len(kernel) - 1) * dilation + 1
    step_count = (source.shape[-2] + sum(padding) - span) // stride + 1
    options = {"kernel": kernel, "bias": bias, "stride": stride, "dilation": dilation, "padding": padding}
    options["is_sensitive"] = is_sensitive
    return Node("convolution", (*source.shape[:-2], step_count, kernel.shape[-1]), (source,), options)


def dense(source: Node, kernel: np.ndarray, bias: np.ndarray | None = None, is_sensitive: bool = False) -> Node:
    """Return `source` times `kernel`, plus `bias`. With `is_sensitive`, `kernel` is never quantized to int8."""
    bias = np.zeros(kernel.shape[-1]) if bias is None else bias
    options = {"kernel": kernel.astype(np.float32), "bias": bias.astype(np.float32), "is_sensitive": is_sensitive}
    return Node("dense", (*source.shape[:-1], kernel.shape[-1]), (source,), options)


def matmul(left: Node, right: Node, transpose_right: bool = False) -> Node:
    shape = (*left.shape[:-1], right.shape[-2 if transpose_right else -1])
    return Node("matmul", shape, (left, right), {"transpose_right": transpose_right})


def pool(kind: str, source: Node, size: int, stride: int, is_padded: bool = False) -> Node:
    """`kind` is max_pool or average_pool, along the second-last axis. `is_padded` is Keras's "same" padding."""
    shape = (*source.shape[:-2], (source.shape[-2] - (1 if is_padded else size)) // stride + 1, source.shape[-1])
    return Node(
        kind,
        shape,
        (source,),
        {"size": size, "stride": stride, "is_padded": is_padded},
        non_negative=source.non_negative,
    )


def reduce(kind: str, source: Node, axis: int, keepdims: bool) -> Node:
    """`kind` is mean, sum or max."""
    axis %= len(source.shape)
    before, after = source.shape[:axis], source.shape[axis + 1 :]
    reduced = Node(kind, (*before, 1, *after), (source,), {"axis": axis - len(source.shape)})
    return reduced if keepdims else reshape(reduced, before + after)


def reshape(source: Node, shape: Shape) -> Node:
    if source.kind == "reshape":
        source = source.inputs[0]
    shape = np.empty(source.shape, bool).reshape(shape).shape
    return Node("reshape", shape, (source,), non_negative=source.non_negative)


def transpose(source: Node, axes: Shape) -> Node:
    added = 4 - len(axes)
    options = {"padded_axes": [*range(added), *(axis + added for axis in axes)]}
    return Node("transpose", tuple(source.shape[axis] for axis in axes), (source,), options)


def crop(source: Node, key: tuple[slice, ...]) -> Node:
    spans = [range(size)[part] for size, part in zip(source.shape, key + (slice(None),) * 4, strict=False)]
    options = {"padded_starts": [0] * (4 - len(spans)) + [span.start for span in spans]}
    return Node("crop", tuple(map(len, spans)), (source,), options)


def concatenate(sources: list[Node], axis: int) -> Node:
    shape = list(sources[0].shape)
    shape[axis] = sum(source.shape[axis] for source in sources)
    return Node("concatenate", tuple(shape), tuple(sources), {"axis": axis % len(shape) - len(shape)})

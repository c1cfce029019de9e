"""Arithmetic on short tuples of floats, each operation as one vector instruction.

numba vectorises only loops, and a loop over six numbers is too short for it. Arrays of such tuples
are flat, and are read and written by rows.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

Lanes = tuple[float, ...]


def _vector(builder: Any, lanes: Any) -> Any:
    vector = ir.VectorType(lanes.type.element, lanes.type.count)(ir.Undefined)
    for lane in range(lanes.type.count):
        item = builder.extract_value(lanes, lane)
        vector = builder.insert_element(vector, item, ir.IntType(32)(lane))
    return vector


def _tuple(builder: Any, vector: Any) -> Any:
    lanes = ir.ArrayType(vector.type.element, vector.type.count)(ir.Undefined)
    for lane in range(vector.type.count):
        item = builder.extract_element(vector, ir.IntType(32)(lane))
        lanes = builder.insert_value(lanes, item, lane)
    return lanes


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    rows, row, lanes = arguments
    data = context.make_array(signature.args[0])(context, builder, rows).data
    first = builder.gep(data, [builder.mul(row, row.type(lanes.type.count))])
    return builder.bitcast(first, ir.VectorType(lanes.type.element, lanes.type.count).as_pointer())


def _load(_: Any, rows: Any, row: Any, like: Any) -> Any:
    """rows[row], as a tuple that is as long as `like`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return _tuple(builder, builder.load(address, align=8))

    return like(rows, types.int64, like), generate


def _store(_: Any, rows: Any, row: Any, lanes: Any) -> Any:
    """rows[row] = lanes"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        builder.store(_vector(builder, arguments[2]), address, align=8)
        return context.get_dummy_value()

    return types.none(rows, types.int64, lanes), generate


def _lane_by_lane(instruction: str) -> Any:
    def operate(_: Any, one: Any, other: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            vectors = (_vector(builder, lanes) for lanes in arguments)
            return _tuple(builder, getattr(builder, instruction)(*vectors, flags=["contract"]))

        return one(one, other), generate

    return intrinsic(operate)


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
add = _lane_by_lane("fadd")
multiply = _lane_by_lane("fmul")
divide = _lane_by_lane("fdiv")

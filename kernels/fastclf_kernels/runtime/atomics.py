"""Access to a flat int64 array that is safe among threads.

Whoever reads a value also sees all that its writer had written before.
"""

import os
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

_YIELD = "SwitchToThread" if os.name == "nt" else "sched_yield"


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [args[1]])


def _update(operation: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.atomic_rmw(operation, address, args[2], "acq_rel")

    return extending.intrinsic(
        lambda _, array, at, x: (types.int64(array, types.intp, types.int64), emit)
    )


# Each takes an array, an offset and a value, and returns what was there.
add, raise_to = _update("add"), _update("max")


@extending.intrinsic  # type: ignore[untyped-decorator]
def read(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, args), "acquire", 8)

    return types.int64(array, types.intp), emit


@extending.intrinsic  # type: ignore[untyped-decorator]
def give_way(_: Any) -> Any:
    """Let another thread have this core, if one is waiting."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, _YIELD), [])

    return types.void(), emit

"""A hint, for compiled loops, that an array's element will soon be read."""

from typing import Any

import numba
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

READ, SECOND_LEVEL, DATA = (ir.IntType(32)(flag) for flag in (0, 2, 1))


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start to load `array[index]` of a contiguous array into the cache. It changes no value."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        hint = [address, READ, SECOND_LEVEL, DATA]
        kind = ir.FunctionType(ir.VoidType(), [part.type for part in hint])
        builder.call(get_or_insert_function(builder.module, kind, "llvm.prefetch"), hint)

    return numba.void(array, numba.intp), generate


prefetch = intrinsic(_prefetch)

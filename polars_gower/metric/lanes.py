"""A vector type for kernels: `LANES` values that stay in registers.

Spelling the vectors out makes their use certain, where the loop vectoriser would keep running
sums in memory, and it needs no fast-math. LLVM maps them to whatever the processor has.
Arithmetic and comparisons work lane by lane, and a scalar operand stands in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32

Lanes = Any  # Exists only inside compiled code.
_Emit = Callable[..., Any]


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


_FLOATS, _CODES, _MASK = _Vector(types.float64), _Vector(types.int32), _Vector(types.boolean)
_INDEX = ir.IntType(32)
_NUMBERED = ir.Constant(ir.VectorType(_INDEX, LANES), list(range(LANES)))


def _spread(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    first = builder.insert_element(empty, scalar, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.Constant(_NUMBERED.type, None))


def _as(context: Any, builder: Any, value: Any, source: Any, target: _Vector) -> Any:
    """Turn a scalar, a mask or whole numbers into the target's lanes."""
    if not isinstance(source, _Vector):
        return _spread(builder, context.cast(builder, value, source, target.element))
    if source == target:
        return value
    convert = builder.zext if target == _CODES else builder.sitofp
    return convert(value, context.get_value_type(target))


def _widest(*operands: Any) -> _Vector | None:
    return next((vector for vector in (_FLOATS, _CODES, _MASK) if vector in operands), None)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _math(name: str) -> _Emit:
    return lambda builder, *values: _call(
        builder, f"llvm.{name}.v{LANES}f64", values[0].type, *values
    )


def _compare(symbol: str) -> _Emit:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        whole = isinstance(a.type.element, ir.IntType)
        return (builder.icmp_signed if whole else builder.fcmp_ordered)(symbol, a, b)

    return emit


def _pick(symbol: str) -> _Emit:
    return lambda builder, a, b: builder.select(_compare(symbol)(builder, a, b), a, b)


def _arithmetic(name: str) -> _Emit:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, name if isinstance(a.type.element, ir.IntType) else f"f{name}")(
            a, b
        )

    return emit


def _lanewise(emit: _Emit) -> _Emit:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        common = _widest(*signature.args)
        assert common is not None
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_as(context, builder, *operand, common) for operand in operands))

    return lower


def _define(operation: Any, emit: _Emit, result: _Vector | None = None) -> None:
    type_callable(operation)(lambda _: lambda a, b: _widest(a, b) and (result or _widest(a, b)))
    for operands in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(operation, *operands)(_lanewise(emit))


_define(operator.add, _arithmetic("add"))
_define(operator.sub, _arithmetic("sub"))
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.pow, _math("pow"))
_define(max, _pick(">"))
_define(operator.and_, ir.IRBuilder.and_)
for _name, _symbol in {
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}.items():
    _define(getattr(operator, _name), _compare(_symbol), _MASK)


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(typer)  # type: ignore[no-any-return]


@_operation
def magnitude(_: Any, a: Any) -> Any:
    return a(a), _lanewise(_math("fabs"))


@_operation
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once on every processor. LLVM's `fmuladd` would leave that open."""
    return _FLOATS(a, b, c), _lanewise(_math("fma"))


@_operation
def lesser(_: Any, a: Any, b: Any) -> Any:
    """The minimum, or `b` where either is NaN."""
    return _widest(a, b)(a, b), _lanewise(_pick("<"))  # type: ignore[misc]


@_operation
def greater(_: Any, a: Any, b: Any) -> Any:
    """The maximum, or `b` where either is NaN."""
    return _widest(a, b)(a, b), _lanewise(_pick(">"))  # type: ignore[misc]


@_operation
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = _as(context, builder, values[1], a, _FLOATS)
        return builder.select(values[0], chosen, _as(context, builder, values[2], b, _FLOATS))

    return _FLOATS(mask, a, b), lower


def _converter(target: _Vector) -> Callable[..., Any]:
    def convert(_: Any, value: Any) -> Any:
        return target(value), lambda context, builder, _, values: _as(
            context, builder, values[0], value, target
        )

    return _operation(convert)


as_floats, as_counts = _converter(_FLOATS), _converter(_CODES)


def _address(context: Any, builder: Any, signature: Any, values: Any, reach: int) -> Any:
    """A vector pointer to `array[index]`. Bounds checking, when on, covers `reach` lanes."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    if isinstance(index_type, types.BaseTuple):
        given = list(zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True))
    else:
        given = [(values[1], index_type)]
    index = [context.cast(builder, *part, types.intp) for part in given]
    index += [cgutils.intp_t(0)] * (array_type.ndim - len(index))
    if context.enable_boundscheck and reach:
        last = [*index[:-1], builder.add(index[-1], cgutils.intp_t(reach - 1))]
        for end in (index, last):
            cgutils.get_item_pointer(context, builder, array_type, array, end, boundscheck=True)
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    element = context.get_data_type(array_type.dtype)
    return builder.bitcast(pointer, ir.VectorType(element, LANES).as_pointer())


@_operation
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes that start at `array[index]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _address(context, builder, signature, values, LANES)
        return builder.load(pointer, align=4, typ=context.get_value_type(signature.return_type))

    return _Vector(array.dtype)(array, index), lower


@_operation
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, LANES), align=8)

    return types.void(array, index, lanes), lower


@_operation
def gather(_: Any, array: Any, start: Any, offsets: Any) -> Any:
    """`array[start + offsets]`, for offsets that are whole floats."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _address(context, builder, signature, values, 1)
        base = builder.bitcast(pointer, ir.DoubleType().as_pointer())
        steps, lanes = builder.fptosi(values[2], _NUMBERED.type), values[2]
        for lane in map(_INDEX, range(LANES)):
            value = builder.load(builder.gep(base, [builder.extract_element(steps, lane)]))
            lanes = builder.insert_element(lanes, value, lane)
        return lanes

    return _FLOATS(array, start, offsets), lower


@_operation
def touch(_: Any, array: Any, index: Any) -> Any:
    """Bring `array[index]` into the cache. The processor would drop a long run of prefetches."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, 1)
        byte = builder.bitcast(address, cgutils.voidptr_t)
        builder.load_atomic(byte, "monotonic", 1, typ=cgutils.int8_t)  # Atomic, so it is kept.

    return types.void(array, index), lower


@_operation
def before(_: Any, count: Any) -> Any:
    """The mask of the first `count` lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.icmp_signed("<", _NUMBERED, _as(context, builder, values[0], count, _CODES))

    return _MASK(count), lower


@_operation
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, lane 0 in the lowest bit."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), cgutils.intp_t)

    return types.intp(mask), lower


@_operation
def lowest_bit(_: Any, number: Any) -> Any:
    return number(number), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


def _reduction(emit: _Emit) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = values[0]
        while (half := lanes.type.count // 2) > 0:
            halves = [
                ir.Constant(ir.VectorType(_INDEX, half), list(range(start, start + half)))
                for start in (0, half)
            ]
            lanes = emit(builder, *(builder.shuffle_vector(lanes, lanes, part) for part in halves))
        return builder.extract_element(lanes, _INDEX(0))

    def reduce(_: Any, lanes: Any) -> Any:
        return types.float64(lanes), lower

    return _operation(reduce)


total, smallest, largest = (
    _reduction(_arithmetic("add")),
    _reduction(_pick("<")),
    _reduction(_pick(">")),
)

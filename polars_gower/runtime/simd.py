"""A vector type for compiled code: some lanes of any number type, which stay in registers.

Spelling the vectors out makes their use certain, where the loop vectoriser would keep running
sums in memory, and it needs no fast-math. LLVM maps them to whatever the processor has.

Arithmetic and comparisons work lane by lane, and a comparison gives a mask. A scalar operand
stands in every lane. Of two vectors, floats outrank integers, and integers outrank masks.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32  # The usual width: four AVX-512 registers of floats, enough to hide their latency.

Lanes = Any  # Exists only inside compiled code.
_Emit = Callable[..., Any]  # Takes the IR builder and values, and returns a value.
_INDEX = ir.IntType(32)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"Lanes({element}, {width})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.element, types.Float)

    @property
    def is_signed(self) -> bool:
        return getattr(self.element, "signed", False)

    @property
    def rank(self) -> tuple[bool, int]:
        return self.is_float, getattr(self.element, "bitwidth", 1)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    """The typer takes Numba types, and returns a signature and the function that emits the code."""
    return intrinsic(typer)  # type: ignore[no-any-return]


# Conversions


def _counting(start: int, count: int) -> Any:
    return ir.Constant(ir.VectorType(_INDEX, count), list(range(start, start + count)))


def _convert(context: Any, builder: Any, value: Any, source: Any, target: _Vector) -> Any:
    result = context.get_value_type(target)
    if not isinstance(source, _Vector):
        scalar = context.cast(builder, value, source, target.element)
        first = builder.insert_element(ir.Constant(result, ir.Undefined), scalar, _INDEX(0))
        zeros = ir.Constant(ir.VectorType(_INDEX, target.width), None)
        return builder.shuffle_vector(first, first, zeros)
    if value.type == result:
        return value
    widens = target.rank > source.rank
    if source.is_float and target.is_float:
        instruction = builder.fpext if widens else builder.fptrunc
    elif source.is_float:
        instruction = builder.fptosi if target.is_signed else builder.fptoui
    elif target.is_float:
        instruction = builder.sitofp if source.is_signed else builder.uitofp
    elif widens:
        instruction = builder.sext if source.is_signed else builder.zext
    else:
        instruction = builder.trunc
    return instruction(value, result)


def converter(dtype: Any, width: int = LANES) -> Callable[..., Lanes]:
    """The function that turns a scalar, or a vector as wide, into lanes of this NumPy type."""
    target = _Vector(numba.from_dtype(np.dtype(dtype)), width)

    def convert(_: Any, value: Any) -> Any:
        def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return _convert(context, builder, values[0], value, target)

        return target(value), lower

    return _operation(convert)


as_floats, as_counts = converter(np.float64), converter(np.int32)


# Lane by lane


def _common(*operands: Any) -> Any:
    """The type that operands are brought to, or None if none is a vector."""
    vectors = [operand for operand in operands if isinstance(operand, _Vector)]
    return max(vectors, key=lambda vector: vector.rank, default=None)


def _lanewise(emit: _Emit) -> _Emit:
    """`emit` takes the builder, the common type, and the operands in that type."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        common = _common(*signature.args)
        operands = zip(values, signature.args, strict=True)
        return emit(builder, common, *(_convert(context, builder, *o, common) for o in operands))

    return lower


def _llvm(name: str) -> _Emit:
    def emit(builder: Any, vector: _Vector, *values: Any) -> Any:
        suffix = f"v{vector.width}{'f' if vector.is_float else 'i'}{vector.element.bitwidth}"
        signature = ir.FunctionType(values[0].type, [value.type for value in values])
        function = cgutils.get_or_insert_function(
            builder.module, signature, f"llvm.{name}.{suffix}"
        )
        return builder.call(function, values)

    return emit


def _instruction(name: str) -> _Emit:
    def emit(builder: Any, vector: _Vector, a: Any, b: Any) -> Any:
        return getattr(builder, f"f{name}" if vector.is_float else name)(a, b)

    return emit


def _comparison(symbol: str) -> _Emit:
    def emit(builder: Any, vector: _Vector, a: Any, b: Any) -> Any:
        if vector.is_float:
            return builder.fcmp_ordered(symbol, a, b)
        return (builder.icmp_signed if vector.is_signed else builder.icmp_unsigned)(symbol, a, b)

    return emit


def _first_if(symbol: str) -> _Emit:
    def emit(builder: Any, vector: _Vector, a: Any, b: Any) -> Any:
        return builder.select(_comparison(symbol)(builder, vector, a, b), a, b)

    return emit


def _define(operation: Any, emit: _Emit, gives_mask: bool = False) -> None:
    def result_of(a: Any, b: Any) -> Any:
        common = _common(a, b)
        return _Vector(types.boolean, common.width) if common and gives_mask else common

    type_callable(operation)(lambda _: result_of)
    for operands in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(operation, *operands)(_lanewise(emit))


_define(operator.add, _instruction("add"))
_define(operator.sub, _instruction("sub"))
_define(operator.mul, _instruction("mul"))
_define(operator.truediv, _instruction("div"))
_define(operator.and_, _instruction("and_"))
_define(operator.or_, _instruction("or_"))
_define(operator.xor, _instruction("xor"))
_define(operator.rshift, _instruction("lshr"))
_define(operator.pow, _llvm("pow"))
_define(min, _first_if("<"))
_define(max, _first_if(">"))
_define(operator.eq, _comparison("=="), gives_mask=True)
_define(operator.ne, _comparison("!="), gives_mask=True)
_define(operator.lt, _comparison("<"), gives_mask=True)
_define(operator.le, _comparison("<="), gives_mask=True)
_define(operator.gt, _comparison(">"), gives_mask=True)
_define(operator.ge, _comparison(">="), gives_mask=True)


@_operation
def magnitude(_: Any, floats: Any) -> Any:
    return floats(floats), _lanewise(_llvm("fabs"))


@_operation
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once on every processor. LLVM's `fmuladd` would leave that open."""
    return _common(a, b, c)(a, b, c), _lanewise(_llvm("fma"))


@_operation
def high_half(_: Any, a: Any, b: Any) -> Any:
    """The upper 16 bits of the product of two unsigned 16-bit vectors."""
    wide = _Vector(types.uint32, a.width)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        product = builder.mul(*(_convert(context, builder, value, a, wide) for value in values))
        shift = _convert(context, builder, _INDEX(16), types.uint32, wide)
        return _convert(context, builder, builder.lshr(product, shift), wide, a)

    return a(a, b), lower


@_operation
def lesser(_: Any, a: Any, b: Any) -> Any:
    """The minimum, or `b` where either is NaN."""
    return _common(a, b)(a, b), _lanewise(_first_if("<"))


@_operation
def greater(_: Any, a: Any, b: Any) -> Any:
    """The maximum, or `b` where either is NaN."""
    return _common(a, b)(a, b), _lanewise(_first_if(">"))


@_operation
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """`a` where the mask holds, and else `b`. Two scalars give floats."""
    result = _common(a, b) or _Vector(types.float64, mask.width)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        chosen = _convert(context, builder, values[1], a, result)
        return builder.select(values[0], chosen, _convert(context, builder, values[2], b, result))

    return result(mask, a, b), lower


# Memory


def _address(context: Any, builder: Any, signature: Any, values: Any, reach: int) -> Any:
    """A pointer to `array[index]`. Bounds checking, when on, covers `reach` elements from there."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    if isinstance(index_type, types.BaseTuple):
        given = list(zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True))
    else:
        given = [(values[1], index_type)]
    index = [context.cast(builder, *part, types.intp) for part in given]
    index += [cgutils.intp_t(0)] * (array_type.ndim - len(index))
    if context.enable_boundscheck:
        last = [*index[:-1], builder.add(index[-1], cgutils.intp_t(reach - 1))]
        for end in (index, last):
            cgutils.get_item_pointer(context, builder, array_type, array, end, boundscheck=True)
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def loader(width: int) -> Callable[..., Lanes]:
    """The function that gives so many lanes from `array[index]` on, in the array's type."""

    def load(_: Any, array: Any, index: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            lanes = context.get_value_type(signature.return_type)
            pointer = _address(context, builder, signature, values, width)
            return builder.load(builder.bitcast(pointer, lanes.as_pointer()), align=1, typ=lanes)

        return _Vector(array.dtype, width)(array, index), lower

    return _operation(load)


load = loader(LANES)


@_operation
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write the lanes from `array[index]` on, in the array's type."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        stored = _convert(context, builder, values[2], lanes, _Vector(array.dtype, lanes.width))
        pointer = _address(context, builder, signature, values, lanes.width)
        builder.store(stored, builder.bitcast(pointer, stored.type.as_pointer()), align=1)

    return types.void(array, index, lanes), lower


@_operation
def gather(_: Any, array: Any, start: Any, offsets: Any) -> Any:
    """`array[start + offsets]`."""
    result = _Vector(array.dtype, offsets.width)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        base = _address(context, builder, signature, values, 1)
        steps = _convert(context, builder, values[2], offsets, _Vector(types.int32, offsets.width))
        lanes = ir.Constant(context.get_value_type(result), ir.Undefined)
        for lane in map(_INDEX, range(offsets.width)):
            value = builder.load(builder.gep(base, [builder.extract_element(steps, lane)]))
            lanes = builder.insert_element(lanes, value, lane)
        return lanes

    return result(array, start, offsets), lower


@_operation
def touch(_: Any, array: Any, index: Any) -> Any:
    """Bring `array[index]` into the cache. The processor would drop a long run of prefetches."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        byte = builder.bitcast(_address(context, builder, signature, values, 1), cgutils.voidptr_t)
        builder.load_atomic(byte, "monotonic", 1, typ=cgutils.int8_t)  # Atomic, so it is kept.

    return types.void(array, index), lower


# Masks


@_operation
def first_lanes(_: Any, count: Any) -> Any:
    """The mask of the first `count` of `LANES` lanes."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        counts = _convert(context, builder, values[0], count, _Vector(types.int32, LANES))
        return builder.icmp_signed("<", _counting(0, LANES), counts)

    return _Vector(types.boolean, LANES)(count), lower


@_operation
def lane_numbers(_: Any) -> Any:
    """0, 1, 2 and so on."""
    return _Vector(types.uint32, LANES)(), lambda *_: _counting(0, LANES)


@_operation
def bits(_: Any, mask: Any) -> Any:
    """A mask of up to 64 lanes as an integer, lane 0 in the lowest bit."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.width)), cgutils.intp_t)

    return types.intp(mask), lower


@_operation
def blocks_with_any(_: Any, mask: Any) -> Any:
    """A bit for every `LANES` lanes of a mask, which is set if any of them is."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        blocks = builder.bitcast(values[0], ir.VectorType(ir.IntType(LANES), mask.width // LANES))
        has_any = builder.icmp_unsigned("!=", blocks, ir.Constant(blocks.type, None))
        return builder.zext(builder.bitcast(has_any, ir.IntType(blocks.type.count)), cgutils.intp_t)

    return types.intp(mask), lower


@_operation
def lowest_bit(_: Any, number: Any) -> Any:
    """The position of the lowest bit that is set. `number &= number - 1` clears it."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return number(number), lower


# Across the lanes


def _reduction(emit: _Emit) -> Callable[..., Any]:
    """Combines the two halves of a vector, again and again. The width must be a power of two."""

    def reduce(_: Any, vector: Any) -> Any:
        def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
            lanes = values[0]
            while (half := lanes.type.count // 2) > 0:
                low = builder.shuffle_vector(lanes, lanes, _counting(0, half))
                high = builder.shuffle_vector(lanes, lanes, _counting(half, half))
                lanes = emit(builder, vector, low, high)
            return builder.extract_element(lanes, _INDEX(0))

        return vector.element(vector), lower

    return _operation(reduce)


total = _reduction(_instruction("add"))
smallest = _reduction(_first_if("<"))
largest = _reduction(_first_if(">"))

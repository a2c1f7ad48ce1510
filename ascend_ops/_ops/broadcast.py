"""The shape and strides that torch gives the result of an elementwise operation."""

from collections.abc import Sequence

Layout = tuple[Sequence[int], Sequence[int]]  # shape and strides


def broadcast_shape(op: str, a: Sequence[int], b: Sequence[int]) -> list[int]:
    rank = max(len(a), len(b))
    shape = []
    for dim in range(-rank, 0):
        size_a = a[dim] if -dim <= len(a) else 1
        size_b = b[dim] if -dim <= len(b) else 1
        if size_a != 1 and size_b != 1 and size_a != size_b:
            raise RuntimeError(
                f"{op}: a of shape {tuple(a)} and b of shape {tuple(b)} must broadcast, but their "
                f"sizes in dimension {dim} are {size_a} and {size_b}"
            )
        shape.append(size_b if size_a == 1 else size_a)
    return shape


def own_dim(shape: Sequence[int], dim: int) -> int | None:
    """An operand's for the result's `dim`, which counts from the end. None if it is broadcast."""
    return len(shape) + dim if -dim <= len(shape) and shape[dim] != 1 else None


def result_strides(shape: Sequence[int], operands: Sequence[Layout]) -> list[int]:
    """Dense strides that order the dimensions as the operands do; the first has precedence."""
    rank = len(shape)
    layouts = [_broadcast_strides(shape, *operand) for operand in operands]

    def compare(inner: int, outer: int) -> int:
        for strides in layouts:
            if strides[inner] == 0 or strides[outer] == 0:
                continue
            if strides[inner] != strides[outer]:
                return 1 if strides[inner] > strides[outer] else -1
            if shape[inner] > shape[outer]:
                return 1
        return 0

    # Broadcast dimensions compare as undecided, so this is no total order and sorted() won't do.
    order = list(reversed(range(rank)))
    for start in range(1, rank):
        moving = start
        for place in reversed(range(start)):
            verdict = compare(order[place], order[moving])
            if verdict < 0:
                break
            if verdict > 0:
                order[place], order[moving] = order[moving], order[place]
                moving = place

    strides, step = [0] * rank, 1
    for dim in order:
        strides[dim] = step
        step *= shape[dim] if shape[dim] != 0 else 1
    return strides


def _broadcast_strides(
    shape: Sequence[int], sizes: Sequence[int], strides: Sequence[int]
) -> list[int]:
    missing = len(shape) - len(sizes)
    own = zip(sizes, strides, shape[missing:], strict=True)
    return [0] * missing + [0 if size == 1 and full != 1 else step for size, step, full in own]

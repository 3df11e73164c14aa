"""These decorators make kernels: functions that Numba compiles once, for the types that they declare.

A kernel cannot allocate, so its caller hands it every array, related ones grouped in a NamedTuple. A run
loads machine code and never imports Numba, which takes longer than a small search. With
`NUMBA_DISABLE_JIT=1` kernels run as plain Python, which suits a debugger and tiny tables.
"""

import os
import sys
import threading
from collections.abc import Callable
from functools import cached_property, update_wrapper, wraps
from itertools import product
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin

import numpy as np

from dodo.kernels.arrays import ArrayType
from dodo.kernels.builds import BUILDS, Build

Function = TypeVar("Function", bound=Callable[..., Any])

IS_COMPILED = os.environ.get("NUMBA_DISABLE_JIT", "0") in ("", "0")


class Kernel:
    """A function that runs as machine code. Other kernels can call it too."""

    def __init__(self, function: Callable[..., Any], is_inner: bool = False, keeps_gil: bool = False) -> None:
        update_wrapper(self, function)
        self.function, self.is_inner, self.keeps_gil = function, is_inner, keeps_gil
        self._loaded: dict[Any, Callable[[tuple[Any, ...]], Any]] = {}
        if not is_inner:
            BUILDS.declare([Build(self, variant) for variant in range(len(self.signatures))])

    @cached_property
    def signatures(self) -> list[tuple[Any, ...]]:
        """The types of the arguments, once for each choice among the unions that they declare."""
        declared = (kind for name, kind in self.function.__annotations__.items() if name != "return")
        return [*product(*map(_choices, declared))]

    def __call__(self, *arguments: Any) -> Any:
        form = _form(arguments)
        if (loaded := self._loaded.get(form)) is None:
            # Machine code would misread any other array without a word.
            forms = [_declared_form((tuple, signature)) for signature in self.signatures]
            if form not in forms:
                raise TypeError(f"{self.function.__name__} takes {forms}, not {form}")
            loaded = self._loaded[form] = BUILDS.load(Build(self, forms.index(form)))
        return loaded(arguments)

    @cached_property
    def _numba_type_(self) -> Any:  # Numba asks for this when it meets the kernel in another
        from dodo.kernels.compiler import callee_type

        return callee_type(self)


def _choices(declared: Any) -> list[Any]:
    """List the types that an annotation allows. A tuple's is its class with the types of its fields."""
    if get_origin(declared) is Annotated:
        return [declared.__metadata__[0]]
    if get_origin(declared) is Union:
        return [choice for one in get_args(declared) for choice in _choices(one)]
    if declared in (int, float):
        return [declared]
    fields = get_args(declared) or declared.__annotations__.values()
    return [(get_origin(declared) or declared, kinds) for kinds in product(*map(_choices, fields))]


def _declared_form(kind: Any) -> Any:
    if isinstance(kind, ArrayType):
        return np.dtype(kind.dtype), kind.dimensions
    return tuple(map(_declared_form, kind[1])) if isinstance(kind, tuple) else None


def _form(value: Any) -> Any:
    """Describe the arrays in a value, as far as machine code depends on them."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim if value.flags.c_contiguous else "not contiguous"
    return tuple(map(_form, value)) if isinstance(value, tuple) else None


def _compiled(function: Function, **options: bool) -> Function:
    if not IS_COMPILED:
        return np.errstate(over="ignore")(function)  # hashes overflow on purpose
    return cast(Function, Kernel(function, **options))


def kernel(function: Function) -> Function:
    """Compile a hot loop, which runs without the GIL."""
    return _compiled(function)


def inner_kernel(function: Function) -> Function:
    """Compile a piece of a hot loop. Only kernels can call it, and LLVM copies it into them."""
    return _compiled(function, is_inner=True)


def atomic_kernel(function: Function) -> Function:
    """Compile a short loop over a cache that tasks share, so that no two calls overlap.

    Machine code that keeps the GIL is never interrupted. Where that does not hold, a lock takes its place.
    """
    compiled = _compiled(function, keeps_gil=True)
    if IS_COMPILED and getattr(sys, "_is_gil_enabled", lambda: True)():
        return compiled
    lock = threading.Lock()

    @wraps(function)
    def locked(*arguments: Any) -> Any:
        with lock:
            return compiled(*arguments)

    return cast(Function, locked)


class _Intrinsic:
    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def _numba_type_(self) -> Any:
        from dodo.kernels.compiler import intrinsic_type

        return intrinsic_type(self._name)


def intrinsic(plain: Function) -> Function:
    """In compiled kernels, replace a plain function by the machine instructions of its name in `llvm.py`."""
    return cast(Function, _Intrinsic(plain.__name__)) if IS_COMPILED else plain

"""The decorators that make kernels: functions that Numba compiles once, for the types that they declare.

A kernel cannot allocate, so its caller hands it every array, related ones grouped in a NamedTuple. Numba is
slow to import, so that waits until a kernel is called. With `NUMBA_DISABLE_JIT=1` kernels run as plain Python,
which suits a debugger and tiny tables.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property, update_wrapper
from importlib import import_module
from itertools import product
from types import FunctionType
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin

import numpy as np

from dodo.kernels.arrays import ArrayType

Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: list["Kernel"] = []  # of the modules that have been imported
_inner_kernels: set[Callable[..., Any]] = set()
_intrinsics: set[Callable[..., Any]] = set()
_loading = threading.Lock()


class Kernel:
    """A function that runs as machine code. Other kernels can call it too."""

    def __init__(self, function: Callable[..., Any], is_atomic: bool = False) -> None:
        update_wrapper(self, function)
        self.function, self.is_atomic = function, is_atomic
        self._loaded: dict[Any, Callable[..., Any]] = {}
        KERNELS.append(self)

    @cached_property
    def signatures(self) -> list[tuple[Any, ...]]:
        """The types of the arguments, once for each choice among the unions that they declare."""
        declared = (kind for name, kind in self.function.__annotations__.items() if name != "return")
        return [*product(*map(_choices, declared))]

    def name(self, variant: int) -> str:
        """Return the name under which the code for one of the signatures is cached."""
        return f"{self.function.__module__}.{self.function.__name__}.{variant}"

    def __call__(self, *arguments: Any) -> Any:
        form = _form(arguments)
        if (loaded := self._loaded.get(form)) is None:
            # Machine code would misread any other array without a word.
            forms = [_declared_form((tuple, signature)) for signature in self.signatures]
            if form not in forms:
                raise TypeError(f"{self.function.__name__} takes {forms}, not {form}")
            with _loading:
                if form not in self._loaded:
                    self._loaded[form] = self.load(forms.index(form))
            loaded = self._loaded[form]
        return loaded(*arguments)

    def load(self, variant: int) -> Callable[..., Any]:
        """Return the code for one of the signatures, which is compiled unless the cache has it."""
        from dodo.kernels import jit

        if jit.is_disabled():
            loaded = np.errstate(over="ignore")(self.function)  # hashes overflow on purpose
        else:
            function, signature = _with_compiled_callees(self.function), self.signatures[variant]
            loaded = jit.compiled(function, signature, self.name(variant), nogil=not self.is_atomic)
        # Machine code that keeps the GIL is never interrupted. Where that does not hold, a lock does the same.
        if self.is_atomic and (jit.is_disabled() or not getattr(sys, "_is_gil_enabled", lambda: True)()):
            return _locked(loaded)
        return loaded


def kernel(function: Function) -> Function:
    """Compile a hot loop, which runs without the GIL."""
    return cast(Function, Kernel(function))


def atomic_kernel(function: Function) -> Function:
    """Compile a short loop over a cache that tasks share, so that no two calls overlap."""
    return cast(Function, Kernel(function, is_atomic=True))


def inner_kernel(function: Function) -> Function:
    """Let kernels call a function, which LLVM copies into them."""
    _inner_kernels.add(function)
    return function


def intrinsic(plain: Function) -> Function:
    """In compiled kernels, replace a plain function by the machine instructions of its name in `llvm.py`."""
    _intrinsics.add(plain)
    return plain


@contextmanager
def importing_numba() -> Iterator[None]:
    """Import Numba on another thread while the block runs."""

    def import_numba() -> None:
        with suppress(Exception):  # the first kernel imports it again, and shows the error
            import_module("dodo.kernels.jit")

    thread = threading.Thread(target=import_numba, name="dodo-import")
    thread.start()
    try:
        yield
    finally:
        thread.join()


def _with_compiled_callees(function: Callable[..., Any]) -> Callable[..., Any]:
    """Copy a function, with Numba's versions of the functions that it calls among its globals."""
    names = dict(function.__globals__)
    for name in function.__code__.co_names:
        if isinstance(names.get(name), Kernel | FunctionType):
            names[name] = _compiled_callee(names[name])
    return FunctionType(function.__code__, names, argdefs=function.__defaults__)


@cache
def _compiled_callee(callee: Callable[..., Any]) -> Any:
    from dodo.kernels import jit

    if isinstance(callee, Kernel):
        return jit.callee(_with_compiled_callees(callee.function), is_inlined=False)
    if callee in _inner_kernels:
        return jit.callee(_with_compiled_callees(callee), is_inlined=True)
    return jit.intrinsic(callee.__name__) if callee in _intrinsics else callee


def _locked(function: Callable[..., Any]) -> Callable[..., Any]:
    lock = threading.Lock()

    def locked(*arguments: Any) -> Any:
        with lock:
            return function(*arguments)

    return locked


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

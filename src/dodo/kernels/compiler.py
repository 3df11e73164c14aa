"""Numba compiles kernels here. As a program, this reads names of builds and writes their machine code.

Numba optimises each function and makes machine code for it, and again within every function that calls it. The
program has a process to itself, so it can turn that off, and do both once for a whole kernel.
"""

import gc
import os
import pickle
import queue
import sys
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numba
import numba.extending
from numba.core import callwrapper, codegen, registry, types

from dodo.kernels import llvm
from dodo.kernels.arrays import ArrayType
from dodo.kernels.builds import BUILDS
from dodo.kernels.linking import MachineCode

# Without Numba's runtime a kernel cannot allocate, and its calls count no references to their arrays.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_numba: Any = numba
_callees: list[Any] = []  # Numba's types refer to them only weakly


def callee_type(kernel: Any) -> Any:
    """Return the type that a kernel has within another."""
    _callees.append(
        _numba.njit(**_OPTIONS, forceinline=kernel.is_inner, no_cpython_wrapper=True)(kernel.function)
    )
    return _numba.typeof(_callees[-1])


def intrinsic_type(name: str) -> Any:
    """Return the type that one of the functions of `llvm.py` has within a kernel."""
    _callees.append(_numba.extending.intrinsic(getattr(llvm, name)))
    registry.cpu_target.typing_context.refresh()
    return registry.cpu_target.typing_context.resolve_value_type(_callees[-1])


def compiled_here(kernel: Any) -> Any:
    """Return Numba's function for a kernel, which compiles in this process when it is called."""
    return _numba.njit(**_OPTIONS, nogil=not kernel.keeps_gil)(kernel.function)


def _numba_type(kind: Any) -> Any:
    if isinstance(kind, ArrayType):
        element = getattr(types, kind.dtype.replace("bool", "boolean"))
        return types.Array(element, kind.dimensions, "C", readonly=kind.is_read_only)
    if isinstance(kind, tuple):
        return types.BaseTuple.from_types([*map(_numba_type, kind[1])], kind[0])
    return {int: types.int64, float: types.float64}[kind]


def _machine_code(name: str, optimise: Callable[[Any], None]) -> MachineCode:
    import_module(name.rsplit(".", 2)[0])
    kernel, variant = BUILDS.declared[name]
    function = compiled_here(kernel)
    function.compile(tuple(map(_numba_type, kernel.signatures[variant])))
    (result,) = function.overloads.values()
    module, entry = result.library._final_module, name.replace(".", "_")
    module.get_function(result.fndesc.llvm_cpython_wrapper_name).name = entry
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != entry and not value.name.startswith("llvm."):
            value.linkage = "internal"
    optimise(result.library)
    code = result.library.codegen._tm.emit_object(module)
    declared = (value.name for value in (*module.functions, *module.global_variables) if value.is_declaration)
    return MachineCode(code, entry, tuple(symbol for symbol in declared if not symbol.startswith("llvm.")))


def _serve() -> None:
    library: Any = codegen.JITCodeLibrary
    optimise = library._optimize_final_module
    for step in ("_optimize_functions", "_optimize_final_module", "_finalize_specific"):
        setattr(library, step, lambda *_: None)
    # Callees are linked in as usual. Nothing is called here, so any address will do.
    library.get_pointer_to_function = lambda self, _: self._ensure_finalized() or 1
    # An environment has the Python objects that a function returns, and kernels return only numbers.
    for owner, step in ((codegen.JITCPUCodegen, "set_env"), (codegen.JITCPUCodegen, "_add_module")):
        setattr(owner, step, lambda *_: None)
    setattr(callwrapper.PyCallWrapper, "get_env", lambda *_: None)  # noqa: B010 (mypy refuses to assign it)
    names: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            names.put(line.strip())
        os._exit(0)  # nobody waits for the build in hand

    threading.Thread(target=listen, daemon=True).start()
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # nothing that a library prints may get between the results
    while True:
        try:
            code = _machine_code(names.get(), optimise)
        except Exception:  # the run compiles it again by itself, and so shows the error
            code = None
        pickle.dump(code, output)
        output.flush()


if __name__ == "__main__":
    gc.disable()  # a third of the time would go to looking for garbage
    _serve()

"""Machine code is linked into the process here, by llvmlite alone."""

import builtins
import ctypes
import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm

# Numba wraps each kernel in a C function that takes a module, the arguments and the keywords.
_WRAPPER = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)


class MachineCode(NamedTuple):
    object_file: bytes
    entry: str  # the symbol of the wrapper
    imports: tuple[str, ...]  # the symbols that it needs


def link(code: MachineCode) -> Callable[[tuple[Any, ...]], Any] | None:
    """Return a function that calls the code, or None if it needs a symbol that this process lacks."""
    engine, own = _engine(), _numba_symbols()
    for name in code.imports:
        if name in own:
            llvm.add_symbol(name, own[name])
        elif not llvm.address_of_symbol(name):  # LLVM would abort the process
            return None
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    wrapper = _WRAPPER(engine.get_function_address(code.entry))
    return lambda arguments: wrapper(None, arguments, None)


def numba_folder() -> Path:
    """Return where Numba is installed, without importing it."""
    spec = importlib.util.find_spec("numba")
    assert spec and spec.origin
    return Path(spec.origin).parent


def processor() -> str:
    """Describe the instructions that this machine has."""
    features = ""
    with suppress(RuntimeError):
        features = llvm.get_host_cpu_features().flatten()
    return f"{llvm.get_process_triple()} {llvm.get_host_cpu_name()} {features}"


@cache
def _engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)


@cache
def _numba_symbols() -> dict[str, int]:
    """Return the addresses that Numba gives to the symbols of its wrappers."""
    name = "numba._helperlib"
    if (helpers := sys.modules.get(name)) is None:
        spec = importlib.machinery.PathFinder.find_spec(name, [str(numba_folder())])
        assert spec
        helpers = importlib.util.module_from_spec(spec)
        sys.modules.pop(name, None)  # or a later import of Numba would not make it an attribute
    errors = {f"PyExc_{name}": id(value) for name, value in vars(builtins).items() if isinstance(value, type)}
    return (
        errors | {"_Py_NoneStruct": id(None)} | {f"numba_{name}": at for name, at in helpers.c_helpers.items()}
    )

"""The decorators that compile code. This is the one module that uses Numba's private names.

`@kernel` marks an entry point that Python calls, `@inline` a helper that compiled code calls, and
`@compiled_methods` a NamedTuple whose methods compiled code calls. Compiled code releases the GIL,
follows IEEE arithmetic and cannot allocate: its driver passes every buffer in.
"""

import functools
import inspect
import os
import pickle
import threading
import time
from annotationlib import Format
from collections.abc import Callable
from concurrent.futures import Future
from types import SimpleNamespace
from typing import Any, cast, overload

import numba
from numba import extending, types
from numba.core import (
    caching,
    codegen,
    compiler,
    compiler_machinery,
    ir,
    ir_utils,
    registry,
    runtime,
    serialize,
    typed_passes,
)
from numba.core.compiler_lock import global_compiler_lock

from fastclf_kernels.runtime import cache

# Without the reference-counting runtime, passing arrays to a helper is free.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
# Enough to vectorise a sum. The full fast-math set would also delete tests for NaN.
_REASSOCIATE = {"reassoc", "contract"}


class _HelperLibrary(codegen.JITCodeLibrary):
    """Code that only runs inlined in a kernel, and is optimised and translated there.

    Numba would do both for each helper too, and again for each helper that calls it.
    """

    codegen = SimpleNamespace(set_env=lambda *_: None)  # there is no machine code to patch

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(compiler_machinery.FunctionPass):
    """Only a constant index may be negative. Testing every other bloats loops, and stops SIMD."""

    _name = "fastclf_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for step, signature in list(state.calltypes.items()):
            is_access = isinstance(step, ir.SetItem) or getattr(step, "op", None) == "getitem"
            if is_access and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del state.calltypes[step]
                index = _unsigned(index, step.index, state.func_ir)
                state.calltypes[step] = signature.replace(args=(array, index, *value))
        return True


def _unsigned(kind: Any, index: Any, function: Any) -> Any:
    source = ir_utils.guard(ir_utils.get_definition, function, index)
    if getattr(source, "op", None) == "build_tuple":
        parts = (_unsigned(*part, function) for part in zip(kind, source.items, strict=True))
        return types.BaseTuple.from_types(list(parts))
    is_variable = isinstance(kind, types.Integer) and not isinstance(source, ir.Const | ir.Global)
    return types.uintp if is_variable else kind


class _KernelCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        (passes,) = super().define_pipelines()
        passes.add_pass_after(_UnsignedIndices, typed_passes.NopythonRewrites)
        passes.finalize()
        return [passes]


class _HelperCompiler(_KernelCompiler):
    def __init__(self, typing: Any, target: Any, _: Any, *args: Any) -> None:
        super().__init__(typing, target, _HelperLibrary(target.codegen(), "helper"), *args)


_HELPER_OPTIONS = {"fastmath": False, "forceinline": True, "pipeline_class": _HelperCompiler}
_HELPER = {"jit_options": _OPTIONS | _HELPER_OPTIONS, "strict": False}

if hasattr(os, "register_at_fork"):  # a child forked in mid-compilation would inherit a held lock
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](
    *, reassociate: bool
) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, reassociate: bool = False) -> Any:
    """Compile a function at its first call for each set of types, and cache the result on disk.

    `reassociate` lets the compiler reorder this function's own sums, so that they vectorise.
    """
    if function is None:
        return lambda function: _Kernel(function, _REASSOCIATE if reassociate else False)
    return _Kernel(function, fastmath=False)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Let compiled code call a function, at no cost. From Python it stays plain Python."""
    extending.overload(function, **_HELPER)(functools.wraps(function)(lambda *_: function))
    return function


def compiled_methods[Class: type](cls: Class) -> Class:
    """Let compiled code call the methods of a NamedTuple.

    A kernel is compiled for each class that it meets, so it can be generic at no cost.
    """
    if not getattr(cls, "_fields", None):
        raise TypeError(f"{cls.__name__} needs a field: Numba drops an empty tuple from its calls.")
    # Numba tells NamedTuples apart by name and fields, and would silently run a namesake's code.
    if _classes.setdefault(cls.__name__, cls.__module__) != cls.__module__:
        raise TypeError(f"{_classes[cls.__name__]} already has a compiled class {cls.__name__}.")
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            # Its annotations may name the class, which is not bound yet.
            _dispatch_on_class(name, inspect.signature(member, annotation_format=Format.STRING))
    return cls


def compile_seconds() -> float:
    """How long this process has spent compiling kernels, or loading them from the cache."""
    return sum(_durations)


def cpu_features() -> frozenset[str]:
    """The instruction-set extensions that compiled code may use, as LLVM names them."""
    listed = numba.config.CPU_FEATURES
    listed = codegen.get_host_cpu_features() if listed is None else listed
    return frozenset(name[1:] for name in listed.split(",") if name.startswith("+"))


def allow_vector_width(llvm_function: Any, bits: int) -> None:
    """Stop LLVM from halving 512-bit vectors, as it does by default on Intel processors."""
    for name in ("prefer-vector-width", "min-legal-vector-width"):
        set.add(llvm_function.attributes, f'"{name}"="{bits}"')  # llvmlite refuses string keys


_durations: list[float] = []
_classes: dict[str, str] = {}
_methods: dict[str, inspect.Signature] = {}


def _dispatch_on_class(name: str, signature: inspect.Signature) -> None:
    if name not in _methods:
        _methods[name] = signature
        resolve: Any = lambda self, *_: getattr(self.instance_class, name, None)  # noqa: E731
        resolve.__signature__ = signature
        extending.overload_method(types.BaseNamedTuple, name, **_HELPER)(resolve)
    elif list(signature.parameters) != list(_methods[name].parameters):
        raise TypeError(f"Every compiled method called {name} must take {_methods[name]}.")


class _Kernel(registry.CPUDispatcher):
    def __init__(self, function: Callable[..., Any], fastmath: set[str] | bool) -> None:
        options = {**_OPTIONS, "nopython": True, "nogil": True, "fastmath": fastmath}
        super().__init__(function, targetoptions=options, pipeline_class=_KernelCompiler)
        self._cache = _DiskCache(f"{function.__module__}.{function.__qualname__}")
        self._aliases: set[tuple[Any, ...]] = set()

    def _compile_for_args(self, *args: Any) -> Callable[..., Any]:
        given = tuple(self.typeof_pyval(arg) for arg in args)
        self._types_active_call.clear()
        return cast(Callable[..., Any], _shielded(lambda: self._entry_point(given)))

    def _entry_point(self, given: tuple[Any, ...]) -> Any:
        """Compile for writable arrays, and let read-only ones share that code."""
        signature = tuple(_writable(kind) for kind in given)
        with global_compiler_lock:
            start = time.perf_counter()
            entry_point = self.compile(signature)
            _durations.append(time.perf_counter() - start)
            if given != signature and given not in self._aliases:
                self._aliases.add(given)
                self._insert([kind._code for kind in given], entry_point, False)
        return entry_point


def _writable(kind: Any) -> Any:
    if isinstance(kind, types.Array):
        return types.Array(kind.dtype, kind.ndim, kind.layout, aligned=kind.aligned)
    if isinstance(kind, types.BaseTuple):
        members = [_writable(member) for member in kind]
        return types.BaseTuple.from_types(members, getattr(kind, "instance_class", None))
    return kind


def _shielded(action: Callable[[], Any]) -> Any:
    """Run `action` on a thread of its own: Ctrl-C inside the compiler is lost, or crashes it."""
    outcome: Future[Any] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(action())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, name="fastclf-compiler").start()
    return outcome.result()


class _DiskCache(caching.NullCache):
    def __init__(self, name: str) -> None:
        self._name = name

    def _key(self, signature: Any, generator: Any) -> str:
        settings = numba.config.BOUNDSCHECK, numba.config.OPT
        return repr((self._name, signature, generator.magic_tuple(), settings))

    def load_overload(self, signature: Any, context: Any) -> Any:
        payload = cache.read(self._key(signature, context.codegen()))
        if payload is None:
            return None
        runtime.rtsys.initialize(context)  # all that loading needs of the slow `context.refresh()`
        return compiler.CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:
            cache.write(self._key(signature, result.codegen), serialize.dumps(result._reduce()))

"""Calls from compiled code to marked functions and methods. Numba treats unmarked code as it always does.

Numba's own `overload` compiles a function once for each set of types, whatever changes afterwards, and never
lets go of it. Here each call gets the code that belongs to its current fingerprint.
"""

from types import FunctionType
from typing import Any

from numba import njit, types
from numba.core import imputils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.errors import NumbaError, TypingError
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.core.typing.typeof import Purpose
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import models, overload, register_model, typeof_impl

from rl_envs.jit.fingerprints import Fingerprint, fingerprint
from rl_envs.jit.marks import is_marked, is_ours, methods, replaced

OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
INLINED = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}
_callees: dict[Any, "_Callee"] = {}
_compiling: set[Any] = set()


def dispatcher(function: Any, source: Fingerprint, **options: Any) -> Any:
    """A Numba dispatcher for one version of a function."""
    # The linker goes by name, so it could take one version for another that came from the disk cache.
    copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    copy.__defaults__, copy.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    copy.__qualname__ = f"{function.__qualname__}_{source.digest[:16]}"
    return njit(copy, fastmath=getattr(function, "fastmath", False), **OPTIONS, **options)


def inline_generator(result: Any) -> None:
    """Numba forces only a generator's start inline. Calling the rest for each item can triple the time."""
    if isinstance(kind := result.signature.return_type, types.Generator) and result.fndesc.inline:
        name = result.target_context.get_generator_desc(kind).llvm_func_name
        for function in result.library.get_defined_functions():
            if function.name == name:
                function.add_function_attribute("alwaysinline")


class _ForInlining(JITCodeLibrary):
    """Code that only ever runs inside a kernel, so optimising and assembling it alone would be wasted."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Callee:
    """A function compiled for one set of arguments, to be inlined where it is called."""

    def __init__(self, function: Any, source: Fingerprint, args: Any, keywords: Any) -> None:
        # A wrong index in a user's own rule raises IndexError instead of corrupting memory.
        compiler = dispatcher(function, source, **INLINED, boundscheck=not is_ours(function))
        parameters, folded = compiler.fold_argument_types(args, keywords)
        target, flags = compiler.targetdescr, Flags()
        target.options.parse_as_flags(flags, compiler.targetoptions)
        # A user's function may print, which works only if it is also compiled on its own.
        flags.no_compile = is_ours(function)
        library = (
            _ForInlining(target.target_context.codegen(), function.__name__) if flags.no_compile else None
        )
        contexts = target.typing_context, target.target_context
        self.result = compile_extra(*contexts, compiler.py_func, tuple(folded), None, flags, {}, library)
        inline_generator(self.result)
        self.signature = self.result.signature.replace(pysig=parameters)
        compiler.targetctx.insert_func_defn([(self.lower, self, self.signature.args)])

    def lower(self, context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if len(args) < len(signature.args):
            # Numba tests a method's receiver for truth, and so leaves out that of a class with no fields.
            args = [context.get_constant_null(signature.args[0]), *args]
        context.add_linking_libs([self.result.library])
        return imputils.user_function(self.result.fndesc, ())(context, builder, signature, args)


class _Function(types.Callable, types.Opaque):
    """The Numba type of a marked function."""

    def __init__(self, function: FunctionType) -> None:
        self.function = function
        self.chosen: dict[Any, _Callee] = {}  # by typing, for the lowering that follows it
        types.Opaque.__init__(self, f"compiled({function.__qualname__})")

    @property
    def key(self) -> Any:
        return self.function

    def get_call_type(self, context: Any, args: Any, keywords: Any) -> Any:
        args, keywords = tuple(args), dict(keywords)
        general = tuple(map(types.unliteral, args)), {k: types.unliteral(v) for k, v in keywords.items()}
        try:
            return self._choose(*general)
        except NumbaError:
            if general == (args, keywords):
                raise
        return self._choose(args, keywords)  # an index into a mixed tuple, say, has to stay a constant

    def _choose(self, args: Any, keywords: Any) -> Any:
        given = args, tuple(keywords.items())
        source = fingerprint(self.function, given)
        key = source, source.classes, given  # to Numba, a class that is defined again is another type
        if key in _compiling:
            raise TypingError(f"{self.function.__qualname__} calls itself: use a loop instead")
        if key not in _callees:
            _compiling.add(key)
            try:
                _callees[key] = _Callee(self.function, source, args, keywords)
            finally:
                _compiling.remove(key)
        callee = self.chosen[_callees[key].signature.args] = _callees[key]
        return callee.signature

    def get_impl_key(self, signature: Any) -> _Callee:
        return self.chosen[signature.args]

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True


def callee(function: FunctionType, *args: Any) -> _Callee:
    """A marked function, compiled for these types."""
    kind = _Function(function)
    return kind.get_impl_key(kind.get_call_type(None, args, {}))


class _Method(_Function, types.BoundFunction):
    """The Numba type of a method of a marked class, bound to a receiver of type `this`."""

    def __init__(self, function: FunctionType, this: Any) -> None:
        self.this, self.typing_key = this, function
        super().__init__(function)

    @property
    def key(self) -> Any:
        return self.function, self.this

    def get_call_type(self, context: Any, args: Any, keywords: Any) -> Any:
        return super().get_call_type(context, (self.this, *args), keywords).as_method()


register_model(_Function)(models.OpaqueModel)
register_model(_Method)(lambda manager, kind: manager[kind.this])
imputils.lower_constant(_Function)(lambda context, builder, kind, value: context.get_dummy_value())
_type_unmarked = typeof_impl.dispatch(FunctionType)


@typeof_impl.register(FunctionType)
def _type_function(function: FunctionType, context: Any) -> Any:
    if is_marked(function) and context.purpose is Purpose.constant:
        return _Function(function)
    return _type_unmarked(function, context)


@overload(replaced, jit_options=INLINED)
def _replaced(values, place, value):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    return lambda values, place, value: tuple_setitem(values, place, value)


@infer_getattr
class _Methods(AttributeTemplate):
    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        method = methods(owner.instance_class).get(name)
        return _Method(method, owner) if method else None

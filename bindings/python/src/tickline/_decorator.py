"""tickline.zone as a decorator. It is imported at its first use, since inspect is slow to load.

A wrapper is of the same kind as its function, because frameworks ask inspect which that is.
"""

from __future__ import annotations

import functools
import inspect
import sys
import types
from typing import Any, AsyncGenerator, Callable, Generator

from ._native import Channel, Timed

Function = Callable[..., Any]

# A class makes class methods of these by itself, but only if they are plain functions.
_IMPLICIT_CLASS_METHODS = ("__init_subclass__", "__class_getitem__")


def decorate(
    function: Any, name: str | None, text: str | None, color: int, channel: Channel | None
) -> Any:
    if isinstance(function, (classmethod, staticmethod)):
        return type(function)(decorate(function.__func__, name, text, color, channel))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"tickline.zone decorates functions, not {function!r}")
    place = _place_of(function)

    def timed(target: Function) -> Timed:
        return Timed(target, place[0] if name is None else name, text, color, channel, place)

    # inspect does not look at the __call__ of an object.
    forms = (function, type(function).__call__)
    if any(map(inspect.iscoroutinefunction, forms)):
        wrapper = _wrap_coroutine(function, timed(function))
    elif any(map(inspect.isasyncgenfunction, forms)):
        wrapper = _wrap_async_generator(function, timed(function))
    elif any(map(inspect.isgeneratorfunction, forms)):
        wrapper = _wrap_generator(function, timed(_apply))
    elif getattr(function, "__name__", None) in _IMPLICIT_CLASS_METHODS:
        wrapper = _wrap_plainly(timed(function))
    else:
        wrapper = timed(function)
    return functools.update_wrapper(wrapper, function)


def _place_of(function: Function) -> tuple[str, str, int]:
    """The name, file and line of the function under any other decorators."""
    while isinstance(function, functools.partial):
        function = function.func
    name = getattr(function, "__qualname__", type(function).__qualname__)
    code = getattr(inspect.unwrap(function), "__code__", None)
    if isinstance(code, types.CodeType):
        return name, code.co_filename, code.co_firstlineno
    return name, "", 0


def _wrap_plainly(timed: Timed) -> Function:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return timed(*args, **kwargs)

    return wrapper


def _wrap_coroutine(function: Function, timed: Timed) -> Function:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        with timed._async_zone():
            return await function(*args, **kwargs)

    return wrapper


def _apply(method: Function, *args: Any) -> Any:
    return method(*args)


class _Resumptions:
    """What `yield from` needs of a generator, with a zone around each time that it runs."""

    def __init__(self, generator: Generator[Any, Any, Any], timed_apply: Timed) -> None:
        self.send = functools.partial(timed_apply, generator.send)
        self.throw = functools.partial(timed_apply, generator.throw)
        self.close = functools.partial(timed_apply, generator.close)

    def __iter__(self) -> _Resumptions:
        return self

    def __next__(self) -> Any:
        return self.send(None)


def _wrap_generator(function: Function, timed_apply: Timed) -> Function:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return (yield from _Resumptions(function(*args, **kwargs), timed_apply))

    code = getattr(function, "__code__", None)
    is_awaitable = code is not None and code.co_flags & inspect.CO_ITERABLE_COROUTINE
    return types.coroutine(wrapper) if is_awaitable else wrapper


def _first_step(generator: AsyncGenerator[Any, Any]) -> Any:
    """Starts it unknown to the event loop, which would else close it and its wrapper at once."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=_leave_to_wrapper)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _leave_to_wrapper(generator: AsyncGenerator[Any, Any]) -> None:
    """With no finalizer, collecting a cycle would close it before the loop closes its wrapper."""


def _wrap_async_generator(function: Function, timed: Timed) -> Function:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*args, **kwargs)
        step = _first_step(generator)
        while True:
            try:
                with timed._async_zone():
                    value = await step
            except StopAsyncIteration:
                return
            try:
                step = generator.asend((yield value))
            except GeneratorExit:
                with timed._async_zone():
                    await generator.aclose()
                raise
            except BaseException as error:
                step = generator.athrow(error)

    return wrapper

"""Predictions for a Dask array are a Dask array."""

import functools
from collections.abc import Callable
from typing import Any, cast

from fastclf._boundary.chunks import is_dask_array


def blockwise[Method: Callable[..., Any]](method: Method) -> Method:
    """For a method whose result has a row for each row of `X`, and depends on that row alone."""
    owner_name, name = method.__qualname__.split(".")

    @functools.wraps(method)
    def dispatch(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_dask_array(X):
            return method(self, X, *args, **kwargs)
        from fastclf._dask import by_block

        # The last of that name: a subclass of the user's has already had its turn.
        owner = next(cls for cls in type(self).__mro__[::-1] if cls.__name__ == owner_name)
        return by_block(owner, name, self, X, *args, **kwargs)

    return cast(Method, dispatch)

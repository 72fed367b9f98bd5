"""Models that score a row by a weighted sum of its features."""

from typing import TYPE_CHECKING

from fastclf.linear_model._logistic import LogisticRegression

__all__ = ["LogisticRegression", "LogisticRegressionCV"]

if TYPE_CHECKING:
    from fastclf.linear_model._logistic_cv import LogisticRegressionCV
else:

    def __getattr__(name):
        if name != "LogisticRegressionCV":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        # It needs all of `model_selection`, which a plain fit should not wait for.
        from fastclf.linear_model._logistic_cv import LogisticRegressionCV

        return LogisticRegressionCV

    def __dir__():
        return __all__

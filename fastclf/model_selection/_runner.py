"""The one loop over folds and candidates, in this process or on a joblib back end."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import joblib
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from fastclf._progress import progress_bar
from fastclf.model_selection._candidates import Candidate, grouped
from fastclf.model_selection._folds import Dataset, Fold
from fastclf.model_selection._sharing import Fitted, fit_candidates
from fastclf_kernels.runtime import thread_limit

type Split = tuple[Any, Any]


class Examiner(Protocol):
    """What is done with each fit. It is sent to the workers, and what it gives is sent back."""

    raises: bool  # or else a failed fit is passed on, with its error
    reuses_inputs: bool  # it reads the training rows after the fit, or any rows twice
    is_native: bool  # it runs no code of the user's, and keeps no model

    def fits(self, candidates: list[Candidate], fold: Fold) -> Iterator[Fitted]: ...

    def examine(self, fitted: Fitted, fold: Fold) -> Any: ...


class PlainFits:
    raises: bool

    def fits(self, candidates: list[Candidate], fold: Fold) -> Iterator[Fitted]:
        return fit_candidates(candidates, fold, self.raises)


@dataclass(frozen=True)
class Runner:
    title: str
    n_jobs: int | None = None
    pre_dispatch: Any = "2*n_jobs"
    verbose: int = 0

    def run(
        self,
        data: Dataset,
        candidates: list[Candidate],
        splits: Iterable[Split],
        count_splits: Callable[[], int],
        examiner: Examiner,
        is_native: bool,
    ) -> list[list[Any]]:
        """What the examiner makes of each candidate (a row) on each split."""
        # Our kernels use every core by themselves, and starting workers takes seconds.
        stays_here = is_native and not _is_backend_chosen()
        n_workers = 1 if stays_here else joblib.effective_n_jobs(self.n_jobs)
        is_serial = stays_here or (n_workers == 1 and not _is_backend_chosen())
        n_splits = count_splits() if self.verbose or not is_serial else 0
        batches = _batches(candidates, n_workers, n_splits)
        tasks = ((data, batch, split, examiner) for split in splits for batch in batches)

        results: list[list[Any]] = [[] for _ in candidates]
        with (
            progress_bar(self.title, n_splits * len(candidates), self.verbose) as advance,
            thread_limit(self.n_jobs if is_serial else None),
        ):
            parts = itertools.starmap(_examined, tasks) if is_serial else self._on_backend(tasks)
            for number, result in itertools.chain.from_iterable(parts):
                results[number].append(result)
                advance()
        return results

    def _on_backend(self, tasks: Iterable[tuple[Any, ...]]) -> Any:
        is_streamed = self.verbose and get_active_backend()[0].supports_return_generator
        return_as = "generator" if is_streamed else "list"
        parallel = Parallel(self.n_jobs, pre_dispatch=self.pre_dispatch, return_as=return_as)
        return parallel(delayed(_examined_at_once)(*task) for task in tasks)


def _is_backend_chosen() -> bool:
    """Whether the caller has set one. If not, joblib follows each preference in turn."""
    kinds = {type(get_active_backend(prefer=kind)[0]) for kind in ("threads", "processes")}
    return len(kinds) == 1


def _batches(candidates: list[Candidate], n_workers: int, n_splits: int) -> list[list[Candidate]]:
    """Candidates that share work stay together, unless that would leave workers idle."""
    groups = grouped(candidates, lambda candidate: candidate.key(0 if n_workers == 1 else 1))
    n_parts = max(n_workers // max(len(groups) * n_splits, 1), 1)
    batches = []
    for families in (grouped(group, Candidate.key) for group in groups):
        parts = (families[at::n_parts] for at in range(min(n_parts, len(families))))
        batches += [[candidate for family in part for candidate in family] for part in parts]
    return batches


def _examined(
    data: Dataset, batch: list[Candidate], split: Split, examiner: Examiner
) -> Iterator[tuple[int, Any]]:
    fold = Fold(data, split, batch[0].is_pairwise, len(batch) > 1 or examiner.reuses_inputs)
    for fitted in examiner.fits(batch, fold):
        yield fitted.candidate.number, examiner.examine(fitted, fold)


def _examined_at_once(*task: Any) -> list[tuple[int, Any]]:
    return list(_examined(*task))

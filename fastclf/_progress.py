"""The progress bar that `verbose` turns on."""

import contextlib
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(title: str, total: int | None, verbose: int) -> Iterator[Callable[..., None]]:
    """Gives a function to call after each step, with any figures to show as keywords."""
    if not verbose:
        yield lambda **figures: None
        return

    from tqdm.auto import tqdm  # slow to import, and seldom needed

    with tqdm(desc=title, total=total) as bar:

        def advance(**figures: float) -> None:
            bar.set_postfix(
                {name: f"{value:.8g}" for name, value in figures.items()}, refresh=False
            )
            bar.update()

        yield advance

"""The progress bar that `verbose` turns on."""

import contextlib
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def loss_bar(title: str, total: int, verbose: int) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the loss after each iteration."""
    if not verbose:
        yield lambda loss: None
        return

    from tqdm.auto import tqdm  # slow to import, and seldom needed

    with tqdm(desc=title, total=total) as bar:

        def report(loss: float) -> None:
            bar.set_postfix(loss=f"{loss:.8g}", refresh=False)
            bar.update()

        yield report

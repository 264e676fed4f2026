"""A progress bar on standard error."""

import contextlib
import threading
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(title: str, shown: bool, delay: float = 0.0) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done, from 0 to 1. The bar appears after `delay` seconds."""
    if not shown:
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), redirect_stdout=False)
    task, timer = bar.add_task(title, total=1), threading.Timer(delay, bar.start)
    timer.start() if delay else bar.start()
    try:
        yield lambda share: bar.update(task, completed=max(share, bar.tasks[0].completed))
        bar.update(task, completed=1)
    finally:
        timer.cancel()
        if delay:
            timer.join()
        if bar.live.is_started:
            bar.stop()

"""Running jobs on threads or on a Dask cluster, with results that do not depend on which."""

import os
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

_JOBS_AHEAD = 4  # for each thread: enough to keep it busy, and few enough to bound memory
_RECOUNT_SECONDS = 1.0  # how often a cluster is asked for its size


class Workers:
    """A pool of threads; with one thread, the caller's own."""

    def __init__(self, threads: int | None = None) -> None:
        self.count = threads or os.process_cpu_count() or 1
        self._pool: Any = ThreadPoolExecutor(self.count) if self.count > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def share(self, value: Any) -> Any:
        """Stand in for a large argument that many jobs will take."""
        return value

    def map[Result](
        self, function: Callable[..., Result], jobs: Iterable[Any], *common: Any
    ) -> Iterator[Result]:
        """Yield function(*common, job) in order, drawing the jobs only a little ahead."""
        if self._pool is None:
            yield from (function(*common, job) for job in jobs)
            return
        pending: deque[Any] = deque()
        for job in jobs:
            pending.append(self._submit(function, *common, job))
            while len(pending) > _JOBS_AHEAD * self.count:
                if self._wait_for(pending[0]):
                    yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._pool.submit(function, *arguments)

    def _wait_for(self, future: Any) -> bool:
        """Wait until a job has ended (True), or until `count` may have changed (False)."""
        future.exception()
        return True


class Cluster(Workers):
    """The workers of a `distributed.Client`, those that join later included."""

    def __init__(self, client: Any) -> None:
        self._pool = client
        self._count_threads()

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    def share(self, value: Any) -> Any:
        # Unlike scattered data, a task's result is made again if its worker dies.
        return self._submit(pickle.loads, pickle.dumps(value))

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._pool.submit(function, *arguments, pure=False)

    def _wait_for(self, future: Any) -> bool:
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            self._count_threads()
            return False
        try:
            future.exception(timeout=_RECOUNT_SECONDS)
        except TimeoutError:
            return False
        return True

    def _count_threads(self) -> None:
        # Jobs are sent even to a cluster that is still empty.
        self.count = max(sum(self._pool.nthreads().values()), 2)
        self._counted_at = time.monotonic()

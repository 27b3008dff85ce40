"""Handing batches to Ray, and getting each one's result, or the news of its loss, once."""

import collections
import contextlib
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

try:
    import ray
except ModuleNotFoundError as missing:
    missing.add_note("pip install 'strategy-runtime[ray]'")
    raise

T = TypeVar("T")
R = TypeVar("R")

_RETRY_OPTIONS = ("max_retries", "retry_exceptions")
_LOSSES = (
    ray.exceptions.WorkerCrashedError,
    ray.exceptions.NodeDiedError,
    ray.exceptions.LocalRayletDiedError,
    ray.exceptions.ObjectLostError,
    ray.exceptions.OutOfMemoryError,
)


class _Stopped(NamedTuple):
    """A batch that raised part of the way through, with what it had done by then."""

    done: list[Any]
    error: Exception


def gathered(results: Iterable[Any]) -> Any:
    """A worker's results as a list. If it raises, those so far still reach the driver."""
    done: list[Any] = []
    try:
        for result in results:
            done.append(result)
    except Exception as error:
        if not done:
            raise
        return _Stopped(done, error)
    return done


@ray.remote
def _task(work: Callable[[Any], Any], batch: Any) -> Any:
    return work(batch)


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    if size < 1:
        raise ValueError("batch_size must be at least 1")
    stream = iter(items)
    return iter(lambda: list(itertools.islice(stream, size)), [])


def cpus() -> int:
    if not ray.is_initialized():
        raise RuntimeError("call ray.init() first, with the address of your cluster")
    return max(1, int(ray.cluster_resources().get("CPU", 1)))


def spread(
    work: Callable[[T], R],
    parts: Iterable[T],
    receive: Callable[[Any], R],
    *,
    repeatable: bool,
    remote: Mapping[str, Any],
) -> Generator[tuple[T, R | Exception], None, None]:
    """Each part in order, with what `receive` makes of its result, or with why that is lost."""
    if not repeatable and any(remote.get(name) for name in _RETRY_OPTIONS):
        raise ValueError("this work may write, so it is retried only with idempotent=True")
    # More than the cluster can run at once, so that an autoscaler sees demand.
    window = max(64, 4 * cpus())
    task = _task.options(**remote if repeatable else {**remote, "max_retries": 0})
    shared, queue = ray.put(work), iter(parts)
    flying: collections.deque[tuple[T, Any]] = collections.deque()
    try:
        while True:
            for part in itertools.islice(queue, window - len(flying)):
                flying.append((part, task.remote(shared, part)))
            if not flying:
                return
            result = _collect(flying[0][1])
            part, _ = flying.popleft()
            if isinstance(result, _Stopped):
                receive(result.done)
                raise result.error
            yield part, result if isinstance(result, Exception) else receive(result)
    finally:
        # What may have written is waited for, so that its record is not lost.
        for _, pending in flying:
            if repeatable:
                ray.cancel(pending)
            else:
                with contextlib.suppress(ray.exceptions.RayError):
                    result = ray.get(pending)
                    receive(result.done if isinstance(result, _Stopped) else result)


def _collect(pending: Any) -> Any:
    try:
        return ray.get(pending)
    except ray.exceptions.RayTaskError as raised:
        raise raised.cause from raised
    except _LOSSES as loss:
        return loss

"""Gather the pictures that cameras' threads ask about, so that a GPU gets several at a time."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import Empty, SimpleQueue

from crowdbaro.core.arrays import Array, Picture

MAX_BATCH = 4  # TensorRT plans for this many of the largest picture, and no tensor may pass 2³¹ values
WAIT_S = 0.001  # for each further picture


class Batcher:
    """A batch is pictures of one size. It leaves when it is full, or when no other picture comes in time."""

    def __init__(self, run: Callable[[list[Picture]], Array]) -> None:
        """`run` is only ever called from one thread."""
        self._run, self._runner = run, ThreadPoolExecutor(1, "batches")
        self._arrived: SimpleQueue[tuple[Picture, Future[Array]]] = SimpleQueue()
        self._waiting: list[tuple[Picture, Future[Array]]] = []

    def __call__(self, picture: Picture) -> Array:
        answer: Future[Array] = Future()
        self._arrived.put((picture, answer))
        self._runner.submit(self._next_batch)
        return answer.result()

    def _next_batch(self) -> None:
        while not self._arrived.empty():
            self._waiting.append(self._arrived.get())
        if not self._waiting:
            return  # its picture left with an earlier batch
        shape = self._waiting[0][0].shape
        while len(self._waiting) < MAX_BATCH:
            try:
                self._waiting.append(self._arrived.get(timeout=WAIT_S))
            except Empty:
                break
        batch = [each for each in self._waiting if each[0].shape == shape][:MAX_BATCH]
        answers = [answer for _, answer in batch]
        self._waiting = [each for each in self._waiting if each[1] not in answers]
        try:
            for answer, people in zip(answers, list(self._run([picture for picture, _ in batch])), strict=True):
                answer.set_result(people)
        except Exception as error:  # it belongs to the cameras that asked
            for answer in answers:
                if not answer.done():
                    answer.set_exception(error)

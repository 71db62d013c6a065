"""Checked batches, kept so that a source is parsed once and may then change or vanish."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator
from typing import IO

import numpy as np

from onlinelin.evaluation.batch import Batch

IN_MEMORY = 1 << 27  # Bytes: five million plain rows. The rest go to disk.


class Spool:
    """Pickle is safe here: the file has no name, and holds only what this object wrote."""

    def __init__(self) -> None:
        self._size = 0
        self._held: list[Batch] = []
        self._file: IO[bytes] | None = None
        self._spans: list[tuple[int, int]] = []

    def append(self, batch: Batch) -> None:
        packed = pickle.dumps(batch, protocol=5)
        self._size += len(packed)
        if self._size <= IN_MEMORY:
            self._held.append(batch)
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._spans.append((self._file.tell(), len(packed)))
        self._file.write(packed)
        self._file.flush()

    def __iter__(self) -> Iterator[Batch]:
        yield from self._held
        if self._file is not None:
            # Mapping uses no file position, so threads and forked processes can read side by side.
            for offset, size in self._spans:
                yield pickle.loads(np.memmap(self._file, mode="r", offset=offset, shape=size).data)

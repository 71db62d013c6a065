from tests.algorithms.conftest import uncompiled

__all__ = ["uncompiled"]

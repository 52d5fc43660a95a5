"""Annotations that say what a kernel's arrays hold."""

from typing import Any, Protocol, TypeVar

Item = TypeVar("Item")


class Items(Protocol[Item]):
    """The address of some items. It has no length, and indexing it is unchecked."""

    def __getitem__(self, index: int, /) -> Item: ...

    def __setitem__(self, index: int, value: Item, /) -> None: ...


class Array(Protocol[Item]):
    """A contiguous NumPy array. A kernel reaches structs in it through `item` and `items`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def size(self) -> int: ...

    def __len__(self) -> int: ...

    def __getitem__(self, index: Any, /) -> Item: ...

    def __setitem__(self, index: Any, value: Item, /) -> None: ...

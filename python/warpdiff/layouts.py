"""The layouts that a tensor may be drawn with. Combine them with `|`."""

from warpdiff._engine import LAYOUTS, Layouts

__all__ = ["Layouts", "any", "broadcast", "column_major", "contiguous", "padded", "permuted", "sliced", "stepped"]

contiguous = LAYOUTS["contiguous"]
padded = LAYOUTS["padded"]  # gaps between rows, between planes, and so on
stepped = LAYOUTS["stepped"]  # gaps between the elements of a row, as in x[:, ::2]
permuted = LAYOUTS["permuted"]  # the dimensions lie in memory in any order
sliced = LAYOUTS["sliced"]  # the first element lies past an aligned address
broadcast = LAYOUTS["broadcast"]  # any dimension may have the stride 0
any = LAYOUTS["any"]
column_major = LAYOUTS["column_major"]  # the first dimension is the innermost

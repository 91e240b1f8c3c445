"""The little of torch that the probe's script uses, over NumPy."""

import os

import numpy as np

float16 = np.dtype("float16")
if os.environ["MOCK_QUIRK"] != "old_torch":
    uint64 = np.dtype("uint64")


class Tensor:
    def __init__(self, array, device="cpu"):
        self.array, self.device = array, device

    @property
    def T(self):
        return Tensor(self.array.T, self.device)

    def reshape(self, *shape):
        return Tensor(self.array.reshape(shape), self.device)

    def to(self, target):
        if isinstance(target, np.dtype):
            return Tensor(self.array.astype(target), self.device)
        if self.array.dtype == np.uint64:
            raise RuntimeError("only int64 is known to move to the card; cast it there")
        return Tensor(self.array, target)

    def cpu(self):
        return self.to("cpu")

    def numpy(self):
        if self.device != "cpu":
            raise TypeError(f"can't convert a tensor on {self.device} to NumPy")
        return self.array


from_numpy = Tensor

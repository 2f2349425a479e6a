"""Reads Megatron's .bin and .idx files, without any of lexarray's code."""

import struct


def read_shard(path):
    """The name of the ids' type, and each document's ids."""
    data, index = path.read_bytes(), path.with_suffix(".idx").read_bytes()
    assert index[:17] == b"MMIDIDX\0\0" + (1).to_bytes(8, "little")
    dtype, code = {8: ("uint16", "H"), 4: ("int32", "i")}[index[17]]
    n, n_boundaries = struct.unpack("<2Q", index[18:34])
    numbers = struct.unpack(f"<{n}i{n}q{n_boundaries}q", index[34:])
    lengths, offsets, boundaries = numbers[:n], numbers[n : 2 * n], numbers[2 * n :]
    assert boundaries == tuple(range(n + 1))
    assert len(data) == sum(lengths) * struct.calcsize(code)
    return dtype, [
        list(struct.unpack_from(f"<{size}{code}", data, at)) for size, at in zip(lengths, offsets, strict=True)
    ]

"""python shard_peers.py PEER TOKENIZER INPUT FOLDER: writes FOLDER/00000_tokens.bin and .idx with another library."""

import struct
import sys
from pathlib import Path

import numpy as np

END = "<|endoftext|>"


def with_datatrove(tokenizer: str, source: Path, folder: Path) -> None:
    """It runs one task for each file, and its tokenizer uses all cores."""
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.tokens import MegatronDocumentTokenizer

    reader = JsonlReader(str(source.parent), glob_pattern=source.name)
    writer = MegatronDocumentTokenizer(str(folder), tokenizer_name_or_path=tokenizer, eos_token=END)
    LocalPipelineExecutor([reader, writer], logging_dir=str(folder / "logs"), skip_completed=False).run()


def with_gigatoken(tokenizer: str, source: Path, folder: Path) -> None:
    """Its own file source inflates, parses and encodes. It returns the whole file's ids at once."""
    import gigatoken

    encoder = gigatoken.Tokenizer(tokenizer)
    rows = encoder.encode_files(gigatoken.JsonlFileSource([source])).layout
    ids, offsets = rows.content.data, rows.offsets.data.astype(np.int64)
    end = encoder.encode(END)[0]
    with (folder / "00000_tokens.bin").open("wb") as file:
        for first in range(0, len(rows), 1000):  # a part that fits in the cache is faster than all at once
            bounds = offsets[first : first + 1001]
            file.write(np.insert(ids[bounds[0] : bounds[-1]].astype(np.uint16), bounds[1:] - bounds[0], end))
    numbers = np.arange(len(offsets), dtype=np.int64)
    with (folder / "00000_tokens.idx").open("wb") as file:
        file.write(struct.pack("<9sQBQQ", b"MMIDIDX", 1, 8, len(rows), len(numbers)))
        file.writelines([(np.diff(offsets) + 1).astype(np.int32), 2 * (offsets + numbers)[:-1], numbers])


if __name__ == "__main__":
    peer, tokenizer, source, folder = sys.argv[1:]
    {"datatrove": with_datatrove, "gigatoken": with_gigatoken}[peer](tokenizer, Path(source), Path(folder))

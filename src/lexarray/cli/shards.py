"""The part of `lexarray vectorize` that writes .bin and .idx files."""

import glob
from pathlib import Path
from typing import Any

import lexarray as lx
from lexarray.arrays.estimator import model_of
from lexarray.base.atomic_write import AtomicFiles
from lexarray.base.errors import InputError
from lexarray.base.printable import printable
from lexarray.cli.terminal import print_message, read_texts_with_progress
from lexarray.files.corpus import reader_of
from lexarray.files.writing.shards import Shard, ShardSize, id_type, write_shard


def name_shards(output: Path, n_files: int, on_cluster: bool) -> list[Shard]:
    """One shard, or on a cluster a numbered one for each file."""
    if not on_cluster:
        return [Shard(output, output.with_suffix(".idx"))]
    paths = [output.with_stem(f"{output.stem}-{number:05}") for number in range(n_files)]
    numbered = output.parent.glob(f"{glob.escape(output.stem)}-{'[0-9]' * 5}{output.suffix}")
    if others := sorted(set(numbered) - set(paths)):
        raise InputError(f"{others[0]} would look like a shard of this run. Remove it, or choose another name.")
    return [Shard(path, path.with_suffix(".idx")) for path in paths]


def write_shards(
    encoder: lx.Encoder, corpus: lx.Corpus, shards: list[Shard], outputs: AtomicFiles, needs_fit: bool, client: Any
) -> dict[Shard, ShardSize]:
    """Returns the shards that have ids. The others are left out, since an empty file cannot be memory-mapped."""
    temporary = [Shard(*map(outputs.new, shard)) for shard in shards]
    if client is not None:
        from lexarray import dask

        sizes = dask.write_shards(client, dask.fit(encoder, corpus) if needs_fit else encoder, corpus, temporary)
    else:
        if needs_fit:
            with read_texts_with_progress("Counting", corpus) as batches:
                encoder.fit(text for batch in batches for text in batch)
        with read_texts_with_progress("Writing", corpus) as batches:
            sizes = [write_shard(encoder, batches, temporary[0])]
    if not any(size.ids for size in sizes):
        raise InputError("There are no ids to write: the files have no texts, or only empty ones.")
    for shard, size, source in zip(shards, sizes, reader_of(corpus).sources, strict=False):
        if not size.ids:
            print_message(f"Note: {source.name} gives no ids, so there is no {shard.ids}.")
            outputs.remove(shard.ids)
            outputs.remove(shard.idx)
    if not any(model_of(encoder).start_and_end):
        print_message("Note: no token separates the texts. For a language model, add one with --end.")
    return {shard: size for shard, size in zip(shards, sizes, strict=True) if size.ids}


def print_how_to_open(path: Path, encoder: lx.Encoder) -> None:
    print(printable(f"Open the ids with numpy.memmap({str(path)!r}, dtype={id_type(encoder)!r}, mode='r')"))

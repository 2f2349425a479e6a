"""The limits in docs/limits.md, each tested in a process with little memory to spare."""

import gzip
import struct
import zipfile

import numpy as np
import pytest
from support import needs_own_memory, run_python

import lexarray as lx

pytestmark = needs_own_memory


def run_capped(call, *arguments, megabytes=600):
    code = f"""
        import resource, sys, numpy as np, lexarray as lx, lexarray.keras, openpyxl, safetensors, scipy.sparse
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + {megabytes} * 2**20,) * 2)
        try:
            {call}
        except (ValueError, MemoryError) as error:
            print(type(error).__name__, error)
        assert lx.Analyzer().tokens(["Still working"]) == [["still", "working"]]
    """
    return run_python(code, *arguments)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("lx.Analyzer(ngrams=(1, 33))", "from 1 to 32"),
        ("lx.Encoder(max_tokens=2**31)", "2,147,483,647"),
        ("lx.Vectorizer(buckets=2**26 + 1)", "67,108,864"),
        ("lx.Counts.of(['a' * 350_000_001])", "350,000,000"),
        ("lx.train_vectors(['a b'], dim=100_001)", "100,000"),
        ("lx.train_vectors(['a b'], window=1001)", "1,000"),
        ("lx.Classifier().fit(['a'] * 20_002, list(range(10_001)) * 2)", "10,000 classes"),
        ("lx.Classifier('mlp', hidden=[65_537])", "65,536"),
        ("lx.Sequences.from_lists([[1]] * 9999).pad(2**31 - 1)", "GB"),
    ],
)
def test_a_value_beyond_its_limit_is_rejected(call, message):
    assert message in run_capped(call)


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 4])
def test_running_out_of_memory_in_the_core_raises_memory_error(threads):
    call = f"lx.Counts.of((f'{{n}} ' * 3 + 'x' * 999 + str(n) for n in range(10**9)), threads={threads})"
    assert run_capped(call, megabytes=300).startswith("MemoryError")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "start", "call", "message"),
    [
        ("t.txt.gz", b"", "list(lx.read(sys.argv[1]))", "134,217,728 characters"),
        ("t.csv.gz", b'text,n\n"', "list(lx.read(sys.argv[1]))", "134,217,728 characters"),
        ("t.json.gz", b'["', "list(lx.read(sys.argv[1]))", "134,217,728 characters"),
        ("v.gz", b"1 2\n", "lx.read_vectors(sys.argv[1])", "4,194,304 bytes"),
    ],
)
def test_a_line_that_decompresses_to_gigabytes_is_rejected(tmp_path, name, start, call, message):
    (tmp_path / name).write_bytes(gzip.compress(start) + gzip.compress(b"a" * 2**22) * 1000)
    assert message in run_capped(call, tmp_path / name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "call", "message"),
    [
        (struct.pack("<Q", 2**40) + b"{}", "lx.load", "damaged"),
        (b"99999999999 99999\nword " + bytes(99), "lx.read_vectors", "cut off"),
        (
            struct.pack("<14id3i2q", 793712314, 12, 300, *[5] * 7, 2**31 - 1, 3, 6, 1, 0, 2**31 - 1, 9, 0, 0, -1),
            "lx.read_vectors",
            "cut off",
        ),
        (b"\x80\x04\x8d" + struct.pack("<Q", 2**40), "lx.keras.load_tokenizer", "cannot be opened"),
    ],
    ids=["model", "word2vec", "fasttext", "pickle"],
)
def test_a_huge_size_in_a_header_is_not_allocated(tmp_path, content, call, message):
    (tmp_path / "f").write_bytes(content)
    assert message in run_capped(f"{call}(sys.argv[1])", tmp_path / "f")


@pytest.mark.slow
def test_a_workbook_that_declares_gigabytes_is_rejected(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "small")
        archive.filelist[0].file_size = 2**33
    assert "unpacks to more than" in run_capped("lx.read(sys.argv[1])", tmp_path / "t.xlsx")


@pytest.mark.slow
@pytest.mark.parametrize("line", [b"\n", "가\n".encode(), b"a,b\r\n"])
def test_a_cell_of_millions_of_lines_is_rejected_in_bounded_memory(tmp_path, line):
    lines = gzip.compress(line * 2**22, 1) * (2**5 // len(line.decode()) + 1)
    (tmp_path / "t.gz").write_bytes(gzip.compress(b'text,label\n"') + lines + gzip.compress(b'",a\n'))
    assert "134,217,728 characters" in run_capped("list(lx.read(sys.argv[1]))", tmp_path / "t.gz", megabytes=1000)


MANY_CLASSES = "lx.Classifier(threads=1).fit([f'item {n}' for n in range(300)] * 2, [*range(300)] * 2)"
WIDE_VECTORS = "lx.WordVectors(['a'], np.ones((1, 300)))"


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        f"{MANY_CLASSES}.predict_proba",
        f"{MANY_CLASSES}.decision_function",
        f"{WIDE_VECTORS}.embed",
        f"lx.Embedder({WIDE_VECTORS}).transform",
    ],
)
def test_a_result_that_cannot_fit_is_refused_before_it_is_computed(method):
    assert "shape (5000000, 300) would take" in run_capped(f"{method}(['a' * 20] * 5_000_000)")


SMALL_MODEL = "lx.Classifier(threads=1).fit(['good film', 'bad film', 'good play', 'bad play'], [1, 0, 1, 0])"


@pytest.mark.slow
def test_the_names_of_billions_of_buckets_are_never_listed():
    assert 0 < int(run_capped(f"print(len({SMALL_MODEL}.front_.get_feature_names_out()))")) < 200
    for name in "get_feature_names_out()", "vocabulary_":
        assert "fewer buckets" in run_capped(f"lx.Vectorizer(buckets=2**30, weighting='count').{name}")


@pytest.mark.slow
@pytest.mark.parametrize(
    "method", [f"{SMALL_MODEL}.predict", f"{SMALL_MODEL}.front_.transform"], ids=["predict", "transform"]
)
def test_one_long_text_takes_memory_for_its_ids_alone(method):
    peak = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) * 1024"
    call = f"run, text = {method}, 'a good film, ' * 400_000; before = {peak}; run([text]); print({peak} - before)"
    assert (
        int(run_capped(call, megabytes=2000)) < 45 * 5_200_000
    )  # four n-grams of four bytes, and a span, for each letter


@pytest.mark.slow
@pytest.mark.parametrize("megabytes", [10, 60])
def test_a_model_that_does_not_fit_in_memory_is_not_reported_as_damaged(tmp_path, megabytes):
    lx.WordVectors(map(str, range(10_000)), np.ones((10_000, 2000))).save(tmp_path / "m")
    error = run_capped("lx.load(sys.argv[1])", tmp_path / "m", megabytes=megabytes)
    assert error.startswith("MemoryError There is not enough memory to load")

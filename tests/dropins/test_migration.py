"""Moving to the drop-ins: the old import paths, pickled Keras tokenizers, and fitted scikit-learn vectorizers."""

import collections
import importlib
import pickle

import dill
import joblib
import numpy as np
import pytest
from keras.src.legacy.preprocessing.text import Tokenizer as Original
from sklearn.feature_extraction import text as original
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import CAT, DOG, KO, assert_same_matrix, run_python

from lexarray import keras, sklearn

TEXTS = CAT + DOG + KO


@pytest.mark.parametrize(
    ("module", "name", "source"),
    [
        ("keras.preprocessing.text", "Tokenizer", keras),
        ("keras.preprocessing.sequence", "pad_sequences", keras),
        ("keras.utils", "to_categorical", keras),
        ("keras_preprocessing.text", "tokenizer_from_json", keras),
        ("tensorflow.keras.preprocessing.text", "one_hot", keras),
        ("tensorflow.keras.utils", "pad_sequences", keras),
        ("sklearn.feature_extraction.text", "TfidfVectorizer", sklearn),
        ("sklearn.feature_extraction.text", "TfidfTransformer", original),
    ],
)
def test_an_old_import_works_with_the_lexarray_prefix(module, name, source):
    assert getattr(importlib.import_module(f"lexarray.{module}"), name) is getattr(source, name)


def test_the_keras_imports_do_not_load_keras():
    code = "import sys, lexarray.tensorflow.keras.preprocessing.text; print({'keras', 'tensorflow'} & set(sys.modules))"
    assert run_python(code) == "set()"


SAVERS = {
    "dill": lambda tokenizer, path: path.write_bytes(dill.dumps(tokenizer)),
    **{
        f"protocol {protocol}": lambda tokenizer, path, protocol=protocol: path.write_bytes(
            pickle.dumps(tokenizer, protocol)
        )
        for protocol in (0, 2, 5)
    },
    **{
        f"joblib {compression}": lambda tokenizer, path, compression=compression: joblib.dump(
            tokenizer, path, compress=compression
        )
        for compression in (0, 3, "gzip", "bz2", "xz", "lzma")
    },
}


@pytest.mark.parametrize("saver", SAVERS)
def test_a_tokenizer_loads_however_it_was_pickled(tmp_path, saver):
    tokenizer = Original(num_words=np.int64(200), oov_token=np.str_("?"), lower=np.True_)
    tokenizer.fit_on_texts(TEXTS)
    tokenizer.word_index = {word: np.int32(index) for word, index in tokenizer.word_index.items()}
    SAVERS[saver](tokenizer, tmp_path / "t")
    loaded = keras.load_tokenizer(tmp_path / "t")
    assert (loaded.num_words, loaded.texts_to_sequences(TEXTS)) == (200, tokenizer.texts_to_sequences(TEXTS))


@pytest.mark.parametrize("word", [b"S'\\xec\\xb0\\xa8'\n", b"U\x03\xec\xb0\xa8"], ids=["text", "binary"])
def test_python_2_strings_are_decoded_as_utf8(write, word):
    start = b"ccopy_reg\n_reconstructor\n(ckeras.preprocessing.text\nTokenizer\nc__builtin__\nobject\nNtR"
    assert keras.load_tokenizer(write("t", start + b"(dS'word_index'\n(d" + word + b"I1\nssb.")).word_index == {"차": 1}


@pytest.mark.parametrize("dump", [dill.dump, lambda value, file: joblib.dump(value, file, compress=3)])
@pytest.mark.parametrize("extra_object", [print, collections.deque(), np.datetime64("2020")])
def test_other_objects_in_dill_and_joblib_files_are_rejected(tmp_path, dump, extra_object):
    tokenizer = Original()
    tokenizer.analyzer = extra_object
    with (tmp_path / "t").open("wb") as file:
        dump(tokenizer, file)
    with pytest.raises(ValueError, match=r"refers to|neither a number"):
        keras.load_tokenizer(tmp_path / "t")


@pytest.mark.parametrize("name", ["CountVectorizer", "TfidfVectorizer", "HashingVectorizer"])
def test_from_original_keeps_the_fit(name):
    theirs = getattr(original, name)(ngram_range=(1, 2)).fit(TEXTS)
    ours = sklearn.from_original(theirs)
    assert (type(ours), type(theirs)) == (getattr(sklearn, name), getattr(original, name))
    for converted in ours, ours.to_native():
        assert_same_matrix(converted.transform(TEXTS), theirs.transform(TEXTS), 1e-12)
    with pytest.raises(TypeError, match="contains no"):
        sklearn.from_original(LogisticRegression())


def test_to_original_lets_a_pipeline_export_to_onnx():
    import onnxruntime
    from skl2onnx import to_onnx
    from skl2onnx.common.data_types import StringTensorType

    pipeline = make_pipeline(sklearn.TfidfVectorizer(), LogisticRegression()).fit(CAT + DOG, [0, 0, 1, 1])
    settings = {"zipmap": False}
    model = to_onnx(
        sklearn.to_original(pipeline),
        initial_types=[("texts", StringTensorType([None, 1]))],
        options={LogisticRegression: settings, original.TfidfVectorizer: {"locale": "C"}},
    )
    _, probabilities = onnxruntime.InferenceSession(model.SerializeToString()).run(
        None, {"texts": np.array(DOG)[:, None]}
    )
    np.testing.assert_allclose(probabilities, pipeline.predict_proba(DOG), atol=1e-5)

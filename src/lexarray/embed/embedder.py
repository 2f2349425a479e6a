"""Texts in, a pretrained model's vector for each out."""

import copy
import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from typing import Any, Self

import numpy as np

from lexarray.arrays.conventions import accepts_xy
from lexarray.arrays.dense_rows import concatenate_batches, row_norms
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import Estimator, Params, adopt_loaded, changed, model_of, option, threads_option
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError, LoadError
from lexarray.base.machine import thread_count
from lexarray.base.progress import progress_bar
from lexarray.base.state import State
from lexarray.base.types import Array, Floats, Texts
from lexarray.embed.backend import POOLINGS, Backend, Request, check_prompts
from lexarray.embed.model_files import ModelFiles
from lexarray.embed.modules import Module, modules_of
from lexarray.embed.pretrained import Pretrained
from lexarray.embed.static import Static
from lexarray.embed.transformer import Transformer
from lexarray.embed.wrappers import ObjectBackend, WordVectorsBackend
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.columns import iter_chunks, open_texts

_PORTION = 32_000_000  # characters
# The names under which models state their prompts. A model that has none embeds both alike.
_ROLES = {"query": ("query",), "document": ("document", "passage", "corpus")}


@dataclasses.dataclass(frozen=True, eq=False)
class EmbedderModel:
    """An opened model with the options that it was opened with."""

    params: Params
    backend: Backend
    cache: dict[str, Floats] | None = None  # of every text's vector

    @classmethod
    def open(cls, params: Params, previous: "EmbedderModel | None") -> Self:
        """The files of `previous` are used again if they are the same: they may have come from a saved file."""
        files = ("model", "quantized", "revision")
        if (
            previous
            and isinstance(previous.backend, Pretrained)
            and all(getattr(params, name) == getattr(previous.params, name) for name in files)
        ):
            return cls(params, _pretrained(previous.backend.files, params))
        if isinstance(params.model, str | os.PathLike):
            return cls(params, _pretrained(ModelFiles(params.model, params.revision), params))
        if params.revision is not None or params.providers is not None:
            raise InputError("revision and providers are for a model that is named. Leave them out.")
        return cls(
            params,
            (WordVectorsBackend if isinstance(params.model, WordVectors) else ObjectBackend)(params.model, params),
        )

    def embed(
        self,
        texts: Texts,
        threads: int,
        report: Callable[[float], None] = lambda done: None,
        prompt_name: str | None = None,
    ) -> Floats:
        """`report` gets the number of texts that are done."""
        whole = concatenate_batches(self._batches(texts, threads, report, prompt_name), texts)
        return np.empty((0, self.backend.dim), np.float32) if whole is None else whole

    def _batches(
        self, texts: Texts, threads: int, report: Callable[[float], None], prompt_name: str | None
    ) -> Iterator[Floats]:
        backend = self.backend
        prompt = self._prompt(backend, prompt_name)
        for first, portion in iter_chunks(texts, _PORTION):
            rows = list(portion)

            def report_share(share: float, first: int = first, rows: Sized = rows) -> None:
                report(first + share * len(rows))

            call = Request(prompt, prompt_name, threads, report_share)
            vectors = self._once_each(backend, rows, call) if backend.is_slow else backend.embed(rows, call)
            if not np.isfinite(lengths := row_norms(vectors)).all():
                row = first + int(np.isfinite(lengths).argmin())
                raise InputError(f"{backend.name} gave numbers that are not finite for row {row}. Check its weights.")
            if backend.normalizes if self.params.normalize is None else self.params.normalize:
                vectors /= lengths[:, np.newaxis]
            yield vectors
            report_share(1)

    def _once_each(self, backend: Backend, rows: list[Any], call: Request) -> Floats:
        known: dict[str, Floats] = {} if self.cache is None or call.prompt_name else self.cache
        keys = [row if isinstance(row, str) else " ".join(row) for row in rows]
        if new := [key for key in dict.fromkeys(keys) if key not in known]:
            known.update(zip(new, backend.embed(new, call), strict=True))
        return np.array([known[key] for key in keys])

    def _prompt(self, backend: Backend, name: str | None) -> str:
        usual = backend.usual_prompt if self.params.prompt is None else self.params.prompt
        if name is None:
            return usual
        prompts = {**backend.prompts, **(self.params.prompts or {})}
        names = _ROLES.get(options.check_choice("prompt_name", name, {**prompts, **_ROLES}), (name,))
        return next((prompts[one] for one in names if prompts.get(one)), usual if name in _ROLES else "")

    def state(self) -> State:
        state = State({})
        state.put("model", self.backend.state())
        return state

    @classmethod
    def restore(cls, state: State, params_with: Callable[..., Params]) -> Self:
        backend = _restored(state.part("model"), params := params_with(model=""))
        if isinstance(backend, Pretrained):
            revision = backend.files.revision if backend.files.is_remote else None
            return cls(changed(params, model=backend.name, revision=revision), backend)
        return cls(changed(params, model=backend.model), backend)


def _check_model(name: str, model: Any) -> Any:
    """Without opening it."""
    if isinstance(model, Encoder):
        raise InputTypeError("An Encoder gives ids, not vectors. Pass the model's name or folder.")
    if not isinstance(model, str | os.PathLike | WordVectors) and not callable(getattr(model, "encode", None)):
        raise InputTypeError(
            "An embedding model is a hub name, a folder, WordVectors or an object with .encode, not "
            f"{options.short_repr(model)}."
        )
    return model


def _check_prompt(name: str, prompt: object) -> str:
    if not isinstance(prompt, str):
        raise InputTypeError(f"prompt must be the text to put before each text, not {options.short_repr(prompt)}.")
    return prompt


@dataclasses.dataclass(eq=False, repr=False)
class Embedder(Estimator[EmbedderModel]):
    """Gives each text a pretrained model's vector. It needs no fitting, and runs no code or pickle from a model.

    Args:
        model: a name on the Hugging Face hub or a folder, with ONNX weights or a static model; WordVectors; or any
            object whose `.encode` takes a list of strings.
        long_texts: for a text beyond the model's window, "average" its windows, or "cut" it as other libraries do.
        max_length: the window, in tokens. This and the next three are by default the model's own.
        pooling: "mean", "cls", "max", "lasttoken", "weightedmean" or "mean_sqrt_len_tokens".
        normalize: whether each vector has length 1.
        prompt: what is put before each text.
        prompts: further prompts by name, such as {"query": "query: ", "document": "passage: "}.
        quantized: use the model's 8-bit weights, which are faster and give slightly other vectors.
        revision: a branch, tag or commit on the hub.
        providers: onnxruntime's, such as ["CUDAExecutionProvider"]; by default the CPU.
        progress: whether to show a bar; by default on a terminal.

    >>> Embedder(WordVectors(["cat", "dog"], [[1, 0], [0, 1]])).transform(["A cat and a dog", "Cat!"]).tolist()
    [[0.5, 0.5], [1.0, 0.0]]
    """

    _model_type = EmbedderModel
    _in_state = *Estimator._in_state, "model"

    model: Any = option(dataclasses.MISSING, _check_model, saved=False)
    _: dataclasses.KW_ONLY
    long_texts: str = option("average", options.check_choice, ("average", "cut"))
    max_length: int | None = option(None, options.check_int)
    pooling: str | None = option(None, options.check_choice, POOLINGS)
    normalize: bool | None = option(None, options.check_bool)
    prompt: str | None = option(None, _check_prompt)
    prompts: Mapping[str, str] | None = option(None, lambda name, prompts: check_prompts(prompts or {}) or None)
    quantized: bool = option(False, options.check_bool)
    revision: str | None = option(None, saved=False)
    providers: Sequence[Any] | None = option(
        None, lambda name, one: [one] if isinstance(one, str) else list(one) or None, saved=False
    )
    threads: int | None = threads_option()
    progress: bool | None = option(None, saved=False, live=True)

    def __post_init__(self) -> None:
        self._fitted()

    def _needs_texts(self, params: Params) -> bool:
        return False

    def _updated_model(self) -> EmbedderModel:
        return EmbedderModel.open(self._params(), self._model)

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self._fitted().backend.dim

    @accepts_xy
    def fit(self, texts: Texts = None, y: object = None) -> Self:
        """Learns nothing. It is here for scikit-learn's pipelines."""
        self._params()
        self._fitted()
        return self

    @accepts_xy
    def fit_transform(self, texts: Texts, y: object = None) -> Floats:
        """The same as `transform`."""
        return self.transform(texts)

    @accepts_xy
    def transform(self, texts: Texts, *, prompt_name: str | None = None) -> Floats:
        """A float32 row for each text. `prompt_name` picks a prompt, such as "query" or "document"."""
        rows = open_texts(texts)
        with progress_bar("Embedding", len(rows) if isinstance(rows, list | tuple) else None, self.progress) as update:
            return self._fitted().embed(
                rows, thread_count(self.threads), lambda done: update(done, f"{int(done):,} texts"), prompt_name
            )

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """A name for each column, as scikit-learn asks for."""
        return np.array([f"embedder{at}" for at in range(self.dim)], object)

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def _pickled(self) -> dict[str, Any]:
        return {"model": self._state().pickled()}  # its options alone would not pin the weights

    def _unpickle(self, contents: dict[str, Any]) -> None:
        state = State.unpickled(contents["model"])
        model = self._restored_model(state, providers=self.providers, threads=self.threads, progress=self.progress)
        adopt_loaded(self, model)


def check_embedder(name: str, value: Any) -> Any:
    """For an `embedder=` option: an Embedder, or what one takes."""
    return value if isinstance(value, Embedder) else _check_model(name, value)


def as_embedder(model: Any) -> Embedder:
    """A copy, which later changes to the options do not reach."""
    return copy.copy(model).fit() if isinstance(model, Embedder) else Embedder(model)


def _pretrained(files: ModelFiles, params: Params) -> Pretrained:
    try:
        first, *rest = modules_of(files) or [_only_module(files)]
        if first.kind == "Transformer":
            return Transformer(first, rest, params)
        if first.kind != "StaticEmbedding":
            raise first.unsupported(f"the module {options.short_repr(first.kind)}")
        if params.providers is not None:
            raise InputError("A static model runs on the CPU, without onnxruntime. Leave out providers.")
        return Static(first, rest, params)
    except (TypeError, LookupError, AttributeError) as error:
        raise InputError(
            f"The settings or weights of {files.name} are damaged ({options.short_repr(error)}). Copy or download it "
            "again."
        ) from None


def _only_module(files: ModelFiles) -> Module:
    config = files.json("config.json")
    is_static = config.get("model_type") == "model2vec" or (
        "model_type" not in config and files.has("model.safetensors")
    )
    return Module("StaticEmbedding" if is_static else "Transformer", "", files)


def _restored(state: State, params: Params) -> Pretrained | ObjectBackend | WordVectorsBackend:
    kind = options.check_choice("The embedder's kind", state.get("kind"), ("files", "vectors", "object"))
    if kind == "vectors":
        return WordVectorsBackend(state.restore("vectors", WordVectors), params)
    given = state.embedders.pop() if state.embedders else None
    given = given.model if isinstance(given, Embedder) else given
    if kind == "files":
        if not isinstance(given, str | os.PathLike | None):
            raise LoadError(f"This was made with {options.short_repr(state.get('name'))}. Pass its folder or name.")
        try:
            return _pretrained(ModelFiles.restore(state, given), params)
        except OSError as error:
            raise LoadError(f"{error} For a folder, use lx.load(path, embedder=folder) or --embedder.") from None
    if isinstance(given, str) or not hasattr(given, "encode"):
        raise LoadError(
            f"This was made with a {options.short_repr(state.get('name'))} as its embedder, and no code is saved. "
            "Pass that again: lx.load(path, embedder=model)."
        )
    (backend := ObjectBackend(given, params)).verify(state)
    return backend


def with_cache(embedder: Embedder) -> Embedder:
    """A copy that keeps every vector, for a command that embeds its texts several times."""
    return adopt_loaded(copy.copy(embedder), dataclasses.replace(model_of(embedder), cache={}))

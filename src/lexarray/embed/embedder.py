"""lx.Embedder: a pretrained model's vector for each text."""

import copy
import dataclasses
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from lexarray.arrays.conventions import accepts_xy
from lexarray.arrays.dense_rows import concatenate_batches, row_norms
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import Estimator, Params, adopt_loaded, model_of, option, replace_params, threads_option
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError, LoadError
from lexarray.base.machine import thread_count
from lexarray.base.progress import progress_bar
from lexarray.base.state import State
from lexarray.base.types import Array, Floats, Texts
from lexarray.embed.backend import POOLINGS, Backend, Request, as_texts, check_prompts
from lexarray.embed.model_files import ModelFiles, modules_of
from lexarray.embed.pretrained import Pretrained
from lexarray.embed.static import Static
from lexarray.embed.transformer import Transformer
from lexarray.embed.wrappers import ObjectBackend, WordVectorsBackend
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.columns import iter_chunks, open_texts

_CHUNK_CHARS = 32_000_000
# The names that models give their prompts for each role. A model without them embeds queries and documents alike.
_ROLES = {"query": ("query",), "document": ("document", "passage", "corpus")}
_Report: TypeAlias = Callable[[float], None]  # takes the number of texts that are done


@dataclasses.dataclass(frozen=True, eq=False)
class EmbedderModel:
    """An opened model with the options that it was opened with."""

    params: Params
    backend: Backend
    cache: dict[str, Floats] | None = None  # vectors by text; see `with_cache`

    @classmethod
    def open(cls, params: Params, previous: "EmbedderModel | None") -> Self:
        """Reuses the files of `previous` if the options name the same ones, as they may exist only in a saved file."""
        if previous and isinstance(previous.backend, Pretrained):
            file_options = operator.attrgetter("model", "quantized", "revision")
            if file_options(params) == file_options(previous.params):
                return cls(params, _open_pretrained(previous.backend.files, params))
        if isinstance(params.model, str | os.PathLike):
            return cls(params, _open_pretrained(ModelFiles(params.model, params.revision), params))
        if params.revision is not None or params.providers is not None:
            raise InputError("revision and providers apply only to a hub name or a folder. Leave them out.")
        backend_type = WordVectorsBackend if isinstance(params.model, WordVectors) else ObjectBackend
        return cls(params, backend_type(params.model, params))

    def embed(
        self, texts: Texts, threads: int, report: _Report = lambda done: None, prompt_name: str | None = None
    ) -> Floats:
        vectors = concatenate_batches(self._batches(texts, threads, report, prompt_name), texts)
        return np.empty((0, self.backend.dim), np.float32) if vectors is None else vectors

    def _batches(self, texts: Texts, threads: int, report: _Report, prompt_name: str | None) -> Iterator[Floats]:
        backend, prompt = self.backend, self._prompt(prompt_name)
        for start, chunk in iter_chunks(texts, _CHUNK_CHARS):
            rows = list(chunk)

            def report_fraction(fraction: float, start: int = start, count: int = len(rows)) -> None:
                report(start + fraction * count)

            request = Request(prompt, prompt_name, threads, report_fraction)
            vectors = self._embed_distinct(rows, request) if backend.is_slow else backend.embed(rows, request)
            if not np.isfinite(norms := row_norms(vectors)).all():
                row = start + int(np.isfinite(norms).argmin())
                raise InputError(f"{backend.name} gave numbers that are not finite for row {row}. Check its weights.")
            if backend.normalizes if self.params.normalize is None else self.params.normalize:
                vectors /= norms[:, np.newaxis]
            yield vectors
            report_fraction(1)

    def _embed_distinct(self, rows: list[Any], request: Request) -> Floats:
        known: dict[str, Floats] = {} if self.cache is None or request.prompt_name else self.cache
        texts = as_texts(rows, "")
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, self.backend.embed(new, request), strict=True))
        return np.array([known[text] for text in texts])

    def _prompt(self, name: str | None) -> str:
        default = self.backend.default_prompt if self.params.prompt is None else self.params.prompt
        if name is None:
            return default
        prompts = {**self.backend.prompts, **(self.params.prompts or {})}
        aliases = _ROLES.get(options.check_choice("prompt_name", name, {**prompts, **_ROLES}), (name,))
        return next((prompts[alias] for alias in aliases if prompts.get(alias)), default if name in _ROLES else "")

    def state(self) -> State:
        state = State({})
        state.put("model", self.backend.state())
        return state

    @classmethod
    def restore(cls, state: State, params_with: Callable[..., Params]) -> Self:
        params = params_with(model="")
        backend = _restore_backend(state.part("model"), params)
        if isinstance(backend, Pretrained):
            revision = backend.files.revision if backend.files.is_remote else None
            return cls(replace_params(params, model=backend.name, revision=revision), backend)
        return cls(replace_params(params, model=backend.model), backend)


def _check_model(name: str, model: Any) -> Any:
    """Checks the type, without opening the model."""
    if isinstance(model, Encoder):
        raise InputTypeError("An Encoder gives ids, not vectors. Pass the model's name or folder.")
    if not isinstance(model, str | os.PathLike | WordVectors) and not callable(getattr(model, "encode", None)):
        expected = "a hub name, a folder, WordVectors or an object with .encode"
        raise InputTypeError(f"An embedding model is {expected}, not {options.short_repr(model)}.")
    return model


def _check_prompt(name: str, prompt: object) -> str:
    if not isinstance(prompt, str):
        raise InputTypeError(f"prompt must be the text to put before each text, not {options.short_repr(prompt)}.")
    return prompt


def _check_providers(name: str, value: object) -> list[Any] | None:
    """Each provider is a name, or a pair of a name and its options."""
    providers = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(item, str) or (isinstance(item, tuple | list) and item) for item in providers):
        raise InputTypeError(f'providers must be like ["CUDAExecutionProvider"], not {options.short_repr(value)}.')
    return providers or None


@dataclasses.dataclass(eq=False, repr=False)
class Embedder(Estimator[EmbedderModel]):
    """Gives each text a pretrained model's vector. It needs no fitting, and runs no code or pickle from a model.

    Args:
        model: a name on the Hugging Face hub or a folder, with ONNX weights or a static model; WordVectors; or any
            object whose `.encode` takes a list of strings.
        long_texts: what to do with a text longer than `max_length`: "average" the vectors of its windows, or "cut" to
            truncate it, as other libraries do.
        max_length: the number of tokens in a window; by default the model's own.
        pooling: "mean", "cls", "max", "lasttoken", "weightedmean" or "mean_sqrt_len_tokens"; by default the model's.
        normalize: whether to scale each vector to length 1; by default the model's own setting.
        prompt: a prefix for each text; by default the model's own.
        prompts: more prompts by name, such as {"query": "query: ", "document": "passage: "}.
        quantized: use the model's 8-bit weights, which are faster and give slightly different vectors.
        revision: a branch, tag or commit on the hub.
        providers: onnxruntime's execution providers, such as ["CUDAExecutionProvider"]; by default the CPU.
        threads: the number of threads; by default all cores.
        progress: whether to show a progress bar; by default only on a terminal.

    Raises:
        InputError: if the model is damaged or needs something that lexarray lacks, or an option does not apply to it.
        NotFoundError: if the model, or a file that it needs, does not exist.
        DownloadError: if the hub cannot be reached.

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
    providers: Sequence[Any] | None = option(None, _check_providers, saved=False)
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
        """The number of dimensions."""
        return self._fitted().backend.dim

    @accepts_xy
    def fit(self, texts: Texts = None, y: object = None) -> Self:
        """Checks the options and learns nothing. It exists for scikit-learn's pipelines.

        Args:
            texts: ignored.
            y: ignored.

        Returns:
            The embedder itself.
        """
        if self._params().prompts != self._fitted().params.prompts:  # the dict was modified in place
            self._has_changed = True
        return self

    @accepts_xy
    def fit_transform(self, texts: Texts, y: object = None) -> Floats:
        """The same as `transform`.

        Args:
            texts: the texts to embed.
            y: ignored.

        Returns:
            A float32 row for each text.
        """
        return self.transform(texts)

    @accepts_xy
    def transform(self, texts: Texts, *, prompt_name: str | None = None) -> Floats:
        """Embeds texts.

        Args:
            texts: strings or token lists.
            prompt_name: the prompt to use instead of the default one, such as "query" or "document".

        Returns:
            A float32 array of shape (texts, `dim`).

        Raises:
            InputError: if there is no such prompt, or the model fails on a text.
        """
        rows = open_texts(texts)
        with progress_bar("Embedding", len(rows) if isinstance(rows, list | tuple) else None, self.progress) as update:
            return self._fitted().embed(
                rows, thread_count(self.threads), lambda done: update(done, f"{int(done):,} texts"), prompt_name
            )

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Names the columns, for scikit-learn.

        Args:
            input_features: ignored.

        Returns:
            The names "embedder0", "embedder1" and so on.
        """
        return np.array([f"embedder{column}" for column in range(self.dim)], object)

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
    """Checks an `embedder=` option, which is an Embedder or the `model` of one."""
    return value if isinstance(value, Embedder) else _check_model(name, value)


def as_embedder(model: Any) -> Embedder:
    """An Embedder is copied, so that later changes to its options have no effect."""
    return copy.copy(model).fit() if isinstance(model, Embedder) else Embedder(model)


def _open_pretrained(files: ModelFiles, params: Params) -> Pretrained:
    first, *rest = modules_of(files)
    if first.kind == "Transformer":
        return Transformer(first, rest, params)
    if first.kind != "StaticEmbedding":
        raise files.unsupported(f"the module {options.short_repr(first.kind)}")
    if params.providers is not None:
        raise InputError("A static model runs on the CPU, without onnxruntime. Leave out providers.")
    return Static(first, rest, params)


def _restore_backend(state: State, params: Params) -> Pretrained | ObjectBackend | WordVectorsBackend:
    kind = options.check_choice("The embedder's kind", state.get("kind"), ("files", "vectors", "object"))
    if kind == "vectors":
        return WordVectorsBackend(state.restore("vectors", WordVectors), params)
    model = state.embedders.pop() if state.embedders else None  # as passed to lx.load, or from a pickle
    model = model.model if isinstance(model, Embedder) else model
    name = options.short_repr(state.get("name"))
    if kind == "files":
        if not isinstance(model, str | os.PathLike | None):
            raise LoadError(f"This was made with the model {name}. Pass its folder or name as embedder=.")
        try:
            return _open_pretrained(ModelFiles.restore(state, model), params)
        except OSError as error:
            raise LoadError(f"{error} For a folder, use lx.load(path, embedder=folder) or --embedder.") from None
    if isinstance(model, str) or not hasattr(model, "encode"):
        raise LoadError(f"The embedder object, {name}, was not saved. Pass that again: lx.load(path, embedder=...).")
    backend = ObjectBackend(model, params)
    backend.verify(state)
    return backend


def with_cache(embedder: Embedder) -> Embedder:
    """A copy that caches every vector, for a command that embeds its texts several times."""
    return adopt_loaded(copy.copy(embedder), dataclasses.replace(model_of(embedder), cache={}))

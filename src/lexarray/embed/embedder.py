"""Texts in, a pretrained model's vector for each out."""

import copy
import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from typing import Any, NamedTuple, Self

import numpy as np

from lexarray.arrays.conventions import accepts_xy
from lexarray.arrays.dense_rows import concatenate_batches, row_norms
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import MayEmbed
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError, LoadError
from lexarray.base.machine import thread_count
from lexarray.base.progress import progress_bar
from lexarray.base.state import State
from lexarray.base.types import Array, Floats, Texts
from lexarray.embed.backend import Backend, Call, Choices
from lexarray.embed.given import FromObject, FromWordVectors
from lexarray.embed.model_files import ModelFiles
from lexarray.embed.modules import Module, modules_of
from lexarray.embed.pretrained import Pretrained
from lexarray.embed.static import Static
from lexarray.embed.transformer import Transformer
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.columns import iter_chunks, open_texts

_PORTION = 32_000_000  # characters
# The names under which models state their prompts. A model that has none embeds both alike.
_ROLES = {"query": ("query",), "document": ("document", "passage", "corpus")}


class _Loaded(NamedTuple):
    model: Any
    settings: tuple[Choices, str | None, Any]
    backend: Backend


@dataclasses.dataclass(eq=False, repr=False)
class Embedder(MayEmbed):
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

    _kind = "Embedder"
    _in_state = "_loaded", "_memory", "model"

    model: Any
    _: dataclasses.KW_ONLY
    long_texts: str = "average"
    max_length: int | None = None
    pooling: str | None = None
    normalize: bool | None = None
    prompt: str | None = None
    prompts: Mapping[str, str] | None = None
    quantized: bool = False
    revision: str | None = None
    providers: Sequence[Any] | None = None
    threads: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        self._loaded: _Loaded | None = None
        self._memory: dict[Any, Floats] | None = None
        self._check()

    def _check(self) -> None:
        thread_count(self.threads)
        self._load()

    def _note_loaded(self) -> None:
        """Every option takes effect at once."""

    def _settings(self) -> tuple[Choices, str | None, Any]:
        providers = [self.providers] if isinstance(self.providers, str) else self.providers
        return Choices.checked(vars(self)), self.revision, list(providers) if providers else None

    def _load(self) -> Backend:
        """The model is opened again only once an option has changed."""
        choices, revision, providers = settings = self._settings()
        loaded = self._loaded if self._loaded is not None and self._loaded.model is self.model else None
        if loaded is not None and loaded.settings == settings:
            return loaded.backend
        same_files = loaded and (loaded.settings[0].quantized, loaded.settings[1]) == (choices.quantized, revision)
        if loaded and same_files and isinstance(loaded.backend, Pretrained):
            backend: Backend = _pretrained(loaded.backend.files, choices, providers)
        elif isinstance(self.model, str | os.PathLike):
            backend = _pretrained(ModelFiles(self.model, revision), choices, providers)
        elif revision is not None or providers is not None:
            raise InputError("revision and providers are for a model that is named. Leave them out.")
        else:
            check_model(self.model)
            backend = (FromWordVectors if isinstance(self.model, WordVectors) else FromObject)(self.model, choices)
        self._loaded = _Loaded(self.model, settings, backend)
        return backend

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self._load().dim

    @accepts_xy
    def fit(self, texts: Texts = None, y: object = None) -> Self:
        """Learns nothing. It is here for scikit-learn's pipelines."""
        self._check()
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
            return self._embedded(
                rows, thread_count(self.threads), lambda done: update(done, f"{int(done):,} texts"), prompt_name
            )

    def _embedded(
        self,
        texts: Texts,
        threads: int,
        report: Callable[[float], None] = lambda done: None,
        prompt_name: str | None = None,
    ) -> Floats:
        """`report` gets the number of texts that are done."""
        whole = concatenate_batches(self._batches(texts, threads, report, prompt_name), texts)
        return np.empty((0, self.dim), np.float32) if whole is None else whole

    def _batches(
        self, texts: Texts, threads: int, report: Callable[[float], None], prompt_name: str | None
    ) -> Iterator[Floats]:
        backend = self._load()
        prompt = self._prompt(backend, prompt_name)
        for first, portion in iter_chunks(texts, _PORTION):
            rows = list(portion)

            def report_share(share: float, first: int = first, rows: Sized = rows) -> None:
                report(first + share * len(rows))

            call = Call(prompt, prompt_name, threads, report_share)
            vectors = self._once_each(backend, rows, call) if backend.is_slow else backend.embed(rows, call)
            if not np.isfinite(lengths := row_norms(vectors)).all():
                row = first + int(np.isfinite(lengths).argmin())
                raise InputError(f"{backend.name} gave numbers that are not finite for row {row}. Check its weights.")
            if backend.normalizes if self.normalize is None else self.normalize:
                vectors /= lengths[:, np.newaxis]
            yield vectors
            report_share(1)

    def _once_each(self, backend: Backend, rows: list[Any], call: Call) -> Floats:
        known = {} if self._memory is None or call.prompt_name else self._memory
        keys = [row if isinstance(row, str) else " ".join(row) for row in rows]
        if new := [key for key in dict.fromkeys(keys) if key not in known]:
            known.update(zip(new, backend.embed(new, call), strict=True))
        return np.array([known[key] for key in keys])

    def _prompt(self, backend: Backend, name: str | None) -> str:
        usual = backend.usual_prompt if self.prompt is None else self.prompt
        if name is None:
            return usual
        prompts = {**backend.prompts, **(self.prompts or {})}
        names = _ROLES.get(options.check_choice("prompt_name", name, {**prompts, **_ROLES}), (name,))
        return next((prompts[one] for one in names if prompts.get(one)), usual if name in _ROLES else "")

    def _remembering(self) -> Self:
        """A copy that keeps every vector, for a command that meets its texts several times."""
        twin = copy.copy(self)
        twin._memory = {}
        return twin

    def _on(self, threads: int) -> Self:
        return copy.copy(self).set_params(threads=threads, progress=False)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """A name for each column, as scikit-learn asks for."""
        return np.array([f"embedder{at}" for at in range(self.dim)], object)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)

    def __deepcopy__(self, memo: object) -> Self:
        return copy.copy(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def _state(self) -> State:
        state = State({"options": dataclasses.asdict(self._settings()[0])})
        state.put("model", self._load().state())
        return state

    def _restore(self, state: State) -> None:
        # Those of a pickle are set already. A file has none, since they are the next machine's business.
        own = {name: default for name, default in self._defaults().items() if name != "model"} | vars(self)
        choices, saved = Choices.checked(state.part("options").pick(Choices.__dataclass_fields__)), state.part("model")
        vars(self).update(own, **vars(choices) | {"prompts": choices.prompts or None}, _memory=None)
        backend = _restored(saved, choices, self._settings()[2])
        if isinstance(backend, Pretrained):
            self.model, self.revision = backend.name, backend.files.revision if backend.files.is_remote else None
        else:
            self.model = backend.model
        self._loaded = _Loaded(self.model, self._settings(), backend)


def check_model(model: Any) -> None:
    """Without opening it."""
    if isinstance(model, Encoder):
        raise InputTypeError("An Encoder gives ids, not vectors. Pass the model's name or folder.")
    if not isinstance(model, str | os.PathLike | WordVectors) and not callable(getattr(model, "encode", None)):
        raise InputTypeError(
            "An embedding model is a hub name, a folder, WordVectors or an object with .encode, "
            f"not {options.short_repr(model)}."
        )


def as_embedder(model: Any) -> Embedder:
    """A copy, which later changes to the options do not reach."""
    return copy.copy(model).fit() if isinstance(model, Embedder) else Embedder(model)


def _pretrained(files: ModelFiles, choices: Choices, providers: list[Any] | None) -> Pretrained:
    try:
        first, *rest = modules_of(files) or [_only_module(files)]
        if first.kind == "Transformer":
            return Transformer(first, rest, choices, providers)
        if first.kind != "StaticEmbedding":
            raise first.unsupported(f"the module {options.short_repr(first.kind)}")
        if providers is not None:
            raise InputError("A static model runs on the CPU, without onnxruntime. Leave out providers.")
        return Static(first, rest, choices)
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


def _restored(state: State, choices: Choices, providers: list[Any] | None) -> Pretrained | FromObject | FromWordVectors:
    kind = options.check_choice("The embedder's kind", state.get("kind"), ("files", "vectors", "object"))
    if kind == "vectors":
        return FromWordVectors(state.restore("vectors", WordVectors), choices)
    given = state.embedders.pop() if state.embedders else None
    given = given.model if isinstance(given, Embedder) else given
    if kind == "files":
        if not isinstance(given, str | os.PathLike | None):
            raise LoadError(f"This was made with {options.short_repr(state.get('name'))}. Pass its folder or name.")
        try:
            return _pretrained(ModelFiles.restore(state, given), choices, providers)
        except OSError as error:
            raise LoadError(f"{error} For a folder, use lx.load(path, embedder=folder) or --embedder.") from None
    if isinstance(given, str) or not hasattr(given, "encode"):
        raise LoadError(
            f"This was made with a {options.short_repr(state.get('name'))} as its embedder, and no code is saved. "
            "Pass that again: lx.load(path, embedder=model)."
        )
    (backend := FromObject(given, choices)).verify(state)
    return backend

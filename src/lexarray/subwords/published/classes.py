"""The tokenizer classes of transformers: the stages, tokens and templates that each adds to a vocabulary."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from lexarray.subwords.published import components
from lexarray.subwords.published.components import byte_level, component, metaspace, split, stages
from lexarray.subwords.published.files import Format
from lexarray.subwords.published.settings import Settings
from lexarray.subwords.scheme_to_json import Json

_CLIP_PATTERN = r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"
_QWEN2_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


@dataclass(frozen=True)
class TokenizerClass:
    """What a class fixes, given its settings.

    Attributes:
        file: the name of its vocabulary file, which has the `format` and holds a `model` of that type.
        stages: builds the normalizer, pre-tokenizer and decoder. It also gets the file's Precompiled step, if any.
        replaces: the steps of a tokenizer.json that those stages stand for. A file with other steps keeps its own.
        tokens: the default token of each role.
        template: for a pair, in roles and "$A" and "$B", with type ids after colons. If it is empty, the tokens
            around a text are the file's, or those that add_bos_token and add_eos_token ask for.
    """

    name: str
    file: str
    format: Format
    model: str
    stages: Callable[[Settings, list[Json]], Json]
    replaces: str
    tokens: Json
    template: str = ""
    model_options: Json = field(default_factory=dict)
    takes_type_ids: bool = False


def _bert_stages(settings: Settings, charsmap: list[Json]) -> Json:
    normalizer = component(
        "BertNormalizer",
        clean_text=True,
        handle_chinese_chars=settings.flag("tokenize_chinese_chars") is not False,
        strip_accents=settings.flag("strip_accents"),
        lowercase=settings.flag("do_lower_case") is not False,
    )
    return stages([normalizer], [component("BertPreTokenizer")], [component("WordPiece", prefix="##", cleanup=True)])


def _gpt2_stages(settings: Settings, charsmap: list[Json]) -> Json:
    return stages([], [byte_level(bool(settings.flag("add_prefix_space")))], [byte_level()])


def _clip_stages(settings: Settings, charsmap: list[Json]) -> Json:
    return stages(
        [component("NFC"), components.replace(" ", Regex=r"\s+"), component("Lowercase")],
        [split(_CLIP_PATTERN, keeps_only_matches=True), byte_level()],
        [byte_level(), components.replace(" ", String="</w>"), component("Strip", content=" ", start=0, stop=1)],
    )


def _qwen2_stages(settings: Settings, charsmap: list[Json]) -> Json:
    to_bytes = byte_level(bool(settings.flag("add_prefix_space")), use_regex=False)
    return stages([component("NFC")], [split(_QWEN2_PATTERN), to_bytes], [byte_level()])


def _t5_stages(settings: Settings, normalizers: list[Json], scheme: str = "always") -> Json:
    return stages(normalizers, [component("WhitespaceSplit"), metaspace(scheme)], [metaspace(scheme)])


def _xlm_roberta_stages(settings: Settings, normalizers: list[Json]) -> Json:
    return _t5_stages(settings, normalizers, "never" if settings.flag("add_prefix_space") is False else "always")


def _albert_stages(settings: Settings, charsmap: list[Json]) -> Json:
    steps = [components.replace('"', String=quotes) for quotes in ("``", "''")]
    steps += [] if settings.flag("keep_accents") else [component("NFKD"), component("StripAccents")]
    steps += [] if settings.flag("do_lower_case") is False else [component("Lowercase")]
    return _xlm_roberta_stages(settings, steps + charsmap)


def _llama_stages(settings: Settings, charsmap: list[Json]) -> Json:
    has_prefix = settings.flag("add_prefix_space") is not False
    scheme = "never" if not has_prefix else "always" if settings.flag("legacy") else "first"
    return stages([], [metaspace(scheme, splits=False)], components.marker_decoder(has_prefix))


def _tokens(**by_role: str) -> Json:
    return {f"{role}_token": token for role, token in by_role.items()}


_END_OF_TEXT = "<|endoftext|>"
_BERT_TOKENS = _tokens(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
_ROBERTA_TOKENS = _tokens(bos="<s>", eos="</s>", unk="<unk>", sep="</s>", pad="<pad>", cls="<s>", mask="<mask>")
_BERT_TEMPLATE, _ROBERTA_TEMPLATE = "cls $A sep $B:1 sep:1", "cls $A sep sep $B sep"

BERT = TokenizerClass(
    name="Bert",
    file="vocab.txt",
    format=Format.VOCAB_TXT,
    model="WordPiece",
    stages=_bert_stages,
    replaces="BertNormalizer BertPreTokenizer",
    tokens=_BERT_TOKENS,
    template=_BERT_TEMPLATE,
    takes_type_ids=True,
)
DISTILBERT = replace(BERT, name="DistilBert", takes_type_ids=False)
MPNET = replace(
    DISTILBERT,
    name="MPNet",
    tokens=_ROBERTA_TOKENS | {"unk_token": "[UNK]", "mask_token": {"content": "<mask>", "lstrip": True}},
    template=_ROBERTA_TEMPLATE,
)
GPT2 = TokenizerClass(
    name="GPT2",
    file="vocab.json",
    format=Format.VOCAB_JSON,
    model="BPE",
    stages=_gpt2_stages,
    replaces="ByteLevel",
    tokens=_tokens(bos=_END_OF_TEXT, eos=_END_OF_TEXT, unk=_END_OF_TEXT),
)
ROBERTA = replace(GPT2, name="Roberta", tokens=_ROBERTA_TOKENS, template=_ROBERTA_TEMPLATE)
CLIP = replace(
    GPT2,
    name="CLIP",
    stages=_clip_stages,
    replaces="NFC Replace Lowercase Split ByteLevel",
    tokens=_tokens(bos="<|startoftext|>", eos=_END_OF_TEXT, unk=_END_OF_TEXT, pad=_END_OF_TEXT),
    template="bos $A eos eos $B eos",
    model_options={"end_of_word_suffix": "</w>"},
)
QWEN2 = replace(
    GPT2,
    name="Qwen2",
    stages=_qwen2_stages,
    replaces="",  # later models name this class but have other patterns
    tokens=_tokens(eos=_END_OF_TEXT, unk=_END_OF_TEXT, pad=_END_OF_TEXT),
)
T5 = TokenizerClass(
    name="T5",
    file="spiece.model",
    format=Format.SENTENCEPIECE,
    model="Unigram",
    stages=_t5_stages,
    replaces="Precompiled Replace Strip WhitespaceSplit Metaspace",
    tokens=_tokens(eos="</s>", unk="<unk>", pad="<pad>"),
    template="$A eos $B eos",
)
ALBERT = replace(
    T5,
    name="Albert",
    stages=_albert_stages,
    replaces=f"{T5.replaces} NFKD StripAccents Lowercase",
    tokens=_BERT_TOKENS | _tokens(bos="[CLS]", eos="[SEP]", unk="<unk>", pad="<pad>"),
    template=_BERT_TEMPLATE,
    takes_type_ids=True,
)
XLM_ROBERTA = replace(
    T5,
    name="XLMRoberta",
    file="sentencepiece.bpe.model",
    stages=_xlm_roberta_stages,
    tokens=_ROBERTA_TOKENS,
    template="bos $A eos eos $B eos",
)
LLAMA = TokenizerClass(
    name="Llama",
    file="tokenizer.model",
    format=Format.SENTENCEPIECE,
    model="BPE",
    stages=_llama_stages,
    replaces="Prepend Replace Metaspace",
    tokens=_tokens(bos="<s>", eos="</s>", unk="<unk>"),
)

# Each class, the other names that it has, and the model types that use it unless their files name another.
CLASSES = [
    (
        BERT,
        "Electra ConvBert MobileBert SqueezeBert LayoutLM Lxmert DPRQuestionEncoder DPRContextEncoder",
        "bert electra convbert mobilebert squeezebert layoutlm lxmert dpr ernie megatron-bert nomic_bert chinese_clip",
    ),
    (DISTILBERT, "", "distilbert"),
    (MPNET, "", "mpnet"),
    (GPT2, "CodeGen", "gpt2 gpt_neo gptj opt phi codegen starcoder2"),
    (ROBERTA, "Bart Longformer LED Mvp", "roberta bart longformer led mvp data2vec-text ibert clap"),
    (CLIP, "", "clip clip_text_model clipseg owlvit owlv2 xclip"),
    (QWEN2, "", "qwen2 qwen2_moe qwen2_vl qwen2_5_vl qwen3 qwen3_moe"),
    (T5, "MT5", "t5 mt5 switch_transformers"),
    (ALBERT, "", "albert"),
    (XLM_ROBERTA, "", "xlm-roberta xmod"),
    (LLAMA, "", ""),
]
_BY_NAME = {f"{name}Tokenizer": known for known, others, _ in CLASSES for name in (known.name, *others.split())}
_BY_MODEL_TYPE = {model_type: known for known, _, types in CLASSES for model_type in types.split()}
GENERIC_NAMES = "PreTrainedTokenizer", "TokenizersBackend"
# For these, transformers takes the tokenizer.json as it is, whichever class the files name.
_GENERIC_MODEL_TYPES = """
    modernbert mistral mixtral ministral phi3 phimoe granite granitemoe olmo2 olmo3 stablelm gpt_bigcode deepseek_v2
    deepseek_v3 jamba nemotron internlm2 llava llava_next umt5 xlm-roberta-xl
""".split()


def is_generic(settings: Settings) -> bool:
    """Whether the model has no class that could change its tokenizer.json."""
    return settings.class_name in GENERIC_NAMES or settings.model_type in _GENERIC_MODEL_TYPES


def class_of_model(settings: Settings) -> TokenizerClass | None:
    return _BY_MODEL_TYPE.get(settings.model_type)


def class_of(settings: Settings) -> TokenizerClass | None:
    if not settings.class_name or (settings.model_type, settings.class_name) == ("qwen2", "LlamaTokenizer"):
        return class_of_model(settings)  # distilled Qwen2 models name the wrong class
    return _BY_NAME.get(settings.class_name)

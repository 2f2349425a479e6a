"""Infers from a model's settings how its inputs are padded and truncated, and whether they include type ids."""

from lexarray.subwords.conventions import Conventions
from lexarray.subwords.published import classes
from lexarray.subwords.published.settings import Settings
from lexarray.subwords.scheme_to_json import Json

_PADDED_ON_THE_LEFT = [f"{name}Tokenizer" for name in ("Llama", "CodeLlama", "Gemma", "Cohere", "XLNet")]
_MODEL_TYPES_PADDED_ON_THE_LEFT = "gemma", "gemma2", "gemma3", "gemma3_text", "cohere", "cohere2", "xlnet"


def conventions_of(settings: Settings, known: classes.TokenizerClass | None, spec: Json) -> Conventions:
    if settings.class_name:
        is_left = settings.class_name in _PADDED_ON_THE_LEFT and not classes.is_generic(settings)
    else:
        is_left = settings.model_type in _MODEL_TYPES_PADDED_ON_THE_LEFT
    side = _side(settings, "padding_side", spec.get("padding"), "left" if is_left else "right")
    keep = "end" if _side(settings, "truncation_side", spec.get("truncation"), "right") == "left" else "start"
    if not 0 <= (pad_type_id := settings.get("pad_token_type_id", int, 3 if _is_xlnet(settings) else 0)) < 256:
        raise settings.invalid("pad_token_type_id", pad_type_id)
    return Conventions(side, keep, _takes_type_ids(settings, known), pad_type_id)


def _side(settings: Settings, key: str, in_file: object, default: str) -> str:
    if isinstance(in_file, dict) and in_file.get("direction") in ("Left", "Right"):
        default = in_file["direction"].lower()
    if (side := settings.get(key, str, default)) not in ("left", "right"):
        raise settings.invalid(key, side)
    return side


def _is_xlnet(settings: Settings) -> bool:
    return settings.class_name == "XLNetTokenizer" or settings.model_type == "xlnet"


def _takes_type_ids(settings: Settings, known: classes.TokenizerClass | None) -> bool | None:
    """The model counts for more than its tokenizer's class, since many a RoBERTa or DistilBERT uses BERT's."""
    if (names := settings.get("model_input_names", list, None)) is not None:
        return "token_type_ids" in names
    n_types = settings.model.get("type_vocab_size")
    if type(n_types) is int and n_types < 2:
        return False
    if type(n_types) is int and known is not None and known.takes_type_ids and settings.model_type != "distilbert":
        return True
    if (deciding := classes.class_of_model(settings) or known) is not None:
        return deciding.takes_type_ids
    if type(n_types) is int or _is_xlnet(settings) or settings.model_type == "funnel":
        return True
    return False if settings.model_type else None

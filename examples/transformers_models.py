"""Runs three models from transformers on lexarray's inputs, and checks each answer with the model's own tokenizer.

It needs `pip install transformers torch`, and downloads about 800 MB.
"""

import numpy as np
import torch
import transformers

import lexarray as lx

torch.set_grad_enabled(False)


def load(kind, name):
    return kind.from_pretrained(name).eval(), lx.read_tokenizer(name), transformers.AutoTokenizer.from_pretrained(name)


def rerank():
    """Pairs: a cross-encoder scores each passage for a query."""
    model, encoder, own = load(transformers.AutoModelForSequenceClassification, "cross-encoder/ms-marco-MiniLM-L6-v2")
    passages = ["Seoul has about 9.6 million residents.", "Seoul is known for its palaces.", "Tea is a drink. " * 200]
    queries = ["How many people live in Seoul?"] * len(passages)

    ids = encoder.transform(queries, passages).truncate(512)
    scores = model(**lx.torch.inputs(ids)).logits[:, 0]
    print("scores:", scores.numpy().round(2))

    expected = model(**own(queries, passages, padding=True, truncation=True, return_tensors="pt")).logits[:, 0]
    assert torch.equal(scores, expected)


def find_entities():
    """Offsets: each token's tag is mapped back to the text."""
    model, encoder, own = load(transformers.AutoModelForTokenClassification, "dslim/bert-base-NER")
    text = "Zoë Müller flew from São Paulo to Samsung's office in Suwon."

    ids = encoder.transform([text], spans=True)
    tags = model(**lx.torch.inputs(ids)).logits[0].argmax(1).tolist()
    found = []
    for word in range(ids.word_ids.max() + 1):
        pieces = np.flatnonzero(ids.word_ids == word)
        if (tag := model.config.id2label[tags[pieces[0]]]) != "O":
            found.append((tag, int(ids.spans[pieces[0], 0]), int(ids.spans[pieces[-1], 1])))
    print("entities:", [(text[start:end], tag) for tag, start, end in found])

    batch = own(text, return_tensors="pt")
    own_tags = model(**batch).logits[0].argmax(1).tolist()
    words = sorted(set(batch.word_ids()) - {None})
    expected = [
        (model.config.id2label[own_tags[batch.word_to_tokens(i).start]], *batch.word_to_chars(i)) for i in words
    ]
    assert found == [entity for entity in expected if entity[0] != "O"]


def best_span(output, is_context, spans):
    """The characters of the likeliest answer in any window."""
    starts, ends = (logits.masked_fill(~torch.tensor(is_context), -1e4) for logits in output.to_tuple())
    scores = starts[:, :, None] + ends[:, None, :]
    scores = scores.masked_fill(~torch.ones(scores.shape[1:], dtype=torch.bool).triu().tril(30), -1e4)
    window, first, last = map(int, np.unravel_index(int(scores.argmax()), scores.shape))
    return int(spans[window][first][0]), int(spans[window][last][1])


def answer():
    """Windows: the question is repeated beside each part of a long text."""
    name = "distilbert/distilbert-base-cased-distilled-squad"
    model, encoder, own = load(transformers.AutoModelForQuestionAnswering, name)
    question = "When was the library founded?"
    context = (
        "The town has a market every week. " * 30 + "Its library was founded in 1887. " + "Trains run hourly. " * 30
    )

    windows = encoder.transform([question], [context], spans=True).windows(128, overlap=32)
    is_context = np.zeros(windows.mask().shape, bool)
    is_context[windows.mask()] = windows.sequence_ids == 1
    spans = np.split(windows.spans, windows.offsets[1:-1])
    start, end = best_span(model(**lx.torch.inputs(windows)), is_context, spans)
    print(f"answer, from {len(windows)} windows:", context[start:end])

    options = {"truncation": "only_second", "max_length": 128, "stride": 32, "return_overflowing_tokens": True}
    batch = own(question, context, padding=True, return_offsets_mapping=True, return_tensors="pt", **options)
    output = model(batch["input_ids"], batch["attention_mask"])
    is_context = [[sequence == 1 for sequence in batch.sequence_ids(i)] for i in range(len(windows))]
    assert (start, end) == best_span(output, is_context, batch["offset_mapping"])


if __name__ == "__main__":
    rerank()
    find_entities()
    answer()

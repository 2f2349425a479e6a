"""Your own PyTorch network, on batches of padded ids."""

from pathlib import Path

import numpy as np
import torch

import lexarray as lx

corpus = lx.read(Path(__file__).with_name("reviews.csv"))
encoder = lx.Encoder()
loader = lx.torch.batches(encoder.fit_transform(corpus), np.array(corpus.labels) == "positive", batch_size=16)

torch.manual_seed(0)
model = torch.nn.EmbeddingBag(len(encoder.vocabulary_), 2, padding_idx=0)
optimizer = torch.optim.Adam(model.parameters(), 0.1)
for _ in range(30):
    for ids, _lengths, labels in loader:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(ids), labels).backward()
        optimizer.step()
scores = model(torch.from_numpy(encoder.transform(["a wonderful film", "an awful film"]).pad()))
print("positive:", (scores.argmax(1) == 1).tolist())

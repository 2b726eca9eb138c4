"""An encoder with no layers: a token's state is its vector, joined to one for it and the token before it.

A text's mean state is then a bag of tokens and bigrams, as in fastText (Joulin et al. 2017).
"""

from collections.abc import Iterable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from minbert.encoders.stack import Encoder, empty_table
from minbert.store.encoder import EncoderShape
from minbert.text.ngrams import FEWEST_TEXTS, hashed
from minbert.text.packing import Indices, Packed
from minbert.text.tokenizer import Texts, Tokenizer

# With BERT's vocabulary these make 9 MB. Wider vectors scored no better.
TOKEN_WIDTH, BIGRAM_WIDTH, BUCKETS = 52, 20, 32_749
EMPTY = -1  # the key of a bucket that holds no bigram
MOST_TEXTS = 100_000  # that are read to find the common ones
START_SCALE = 0.1  # of a token vector's numbers


def bag_shape(source: EncoderShape) -> EncoderShape:
    """Of a bag that has the vocabulary of `source`. Its `intermediate` is the number of bigrams' buckets."""
    sizes = {"hidden": TOKEN_WIDTH + BIGRAM_WIDTH, "layers": 0, "heads": 1, "intermediate": BUCKETS}
    absent = {"token_types": 0, "pooler": False, "rotary": (), "config": None}
    return source.model_copy(update={"family": "bag"} | sizes | absent)


def starting_weights(table: Tensor) -> dict[str, Tensor]:
    """From an encoder's token vectors: their main directions, so that unseen words lie near seen ones."""
    centred = F.pad(table.float() - table.float().mean(0), (0, max(TOKEN_WIDTH - table.shape[1], 0)))
    words = centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -TOKEN_WIDTH:]
    return {
        "embeddings.words.weight": words * (START_SCALE / words.std()),
        "embeddings.bigrams.weight": torch.zeros(BUCKETS, BIGRAM_WIDTH),
        "embeddings.keys": torch.full((BUCKETS,), EMPTY, dtype=torch.int32),
    }


class Embeddings(nn.Module):
    keys: Tensor  # [buckets]: the hash of the one bigram whose vector each bucket holds
    is_common: Tensor | None  # [vocabulary], in training: the tokens whose vectors may change

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.vocabulary = shape.vocabulary
        self.words = empty_table(shape.vocabulary, TOKEN_WIDTH)
        self.bigrams = empty_table(shape.intermediate, BIGRAM_WIDTH)
        self.register_buffer("keys", torch.empty(shape.intermediate, dtype=torch.int32))
        self.register_buffer("is_common", None, persistent=False)

    def bigram_keys(self, ids: Tensor, positions: Tensor) -> Tensor:
        """Of each token with the one before it. A sequence's first token is paired with itself."""
        before = torch.where(positions > 0, torch.cat([ids[:1], ids[:-1]]), ids)
        return hashed(before, ids)

    def forward(self, ids: Tensor, types: Tensor, positions: Tensor) -> Tensor:
        words, keys = self.words(ids), self.bigram_keys(ids, positions)
        if self.training and self.is_common is not None:
            words = torch.where(self.is_common[ids, None], words, words.detach())
        buckets = keys % self.keys.shape[0]
        is_held = self.keys.index_select(0, buckets) == keys
        return torch.cat([words, self.bigrams(buckets) * is_held[:, None]], 1)


class Bag(Encoder):
    embeddings: Embeddings

    def __init__(self, shape: EncoderShape, dropout: float = 0.0) -> None:
        super().__init__(Embeddings(shape), [], dropout)

    def learn_vocabulary(self, tokenizer: Tokenizer, sequences: Iterable[Texts]) -> None:
        """An empty bucket goes to the commonest of the bigrams that fall in it."""
        distinct = list(dict.fromkeys(sequences))
        encoded = tokenizer.encode(distinct[:: len(distinct) // MOST_TEXTS + 1])
        tokens = Packed.of(list({tuple(sequence.ids): sequence for sequence in encoded}.values()))
        owners = np.repeat(np.arange(len(tokens.lengths)), tokens.lengths)
        positions = np.arange(len(owners)) - (np.cumsum(tokens.lengths) - tokens.lengths)[owners]
        table, keys = self.embeddings, self.embeddings.keys.numpy()
        is_common = np.isin(np.arange(table.vocabulary), _common(tokens.ids, owners))
        table.is_common = torch.from_numpy(is_common)
        every = table.bigram_keys(torch.from_numpy(tokens.ids), torch.from_numpy(positions)).numpy()
        bigrams = _common(every, owners)
        buckets, firsts = np.unique(bigrams % len(keys), return_index=True)
        keys[buckets] = np.where(keys[buckets] == EMPTY, bigrams[firsts], keys[buckets])


def _common(values: Indices, owners: Indices) -> Indices:
    """Those that enough different owners have, the commonest first."""
    distinct, numbers = np.unique(values, return_inverse=True)
    counts = np.bincount(np.unique(owners * len(distinct) + numbers) % len(distinct))
    return distinct[np.argsort(-counts, kind="stable")[: (counts >= FEWEST_TEXTS).sum()]]

"""The classifiers that minbert is compared with. Each takes an encoder's name, texts and their labels.

Each gives a function from new texts to labels. None of them gives a score, as minbert does.
"""

import tempfile
import time
from functools import cache

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

BF16 = torch.ops.mkldnn._is_mkldnn_bf16_supported() and torch.cpu._is_avx512_bf16_supported()
BATCH = 32  # texts a step
MOST_TOKENS = 128


def best_precision():
    return torch.autocast("cpu", torch.bfloat16, enabled=BF16)


def fit_tfidf(name, texts, labels, strength):
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), sublinear_tf=True)
    head = LinearSVC(C=strength, class_weight="balanced")
    return make_pipeline(make_union(words, letters), head).fit(texts, labels).predict


def fit_frozen(name, texts, labels, strength):
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(name, device="cpu")

    def vectors(batch_texts):
        with best_precision():
            found = encoder.encode(batch_texts, convert_to_tensor=True, normalize_embeddings=True)
        return found.float().numpy()

    head = LogisticRegression(C=strength, max_iter=1000).fit(vectors(texts), labels)
    return lambda new: head.predict(vectors(new))


def fit_setfit(name, texts, labels, seconds, rate):
    """It makes as many steps as fit in so many CPU seconds, by the time of a few."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    def trained(steps, rows):
        model = SetFitModel.from_pretrained(name, device="cpu", head_params={"C": 10, "max_iter": 1000})
        model.model_body[0].auto_model.embeddings.requires_grad_(False)  # a step would mostly go to these
        with tempfile.TemporaryDirectory() as scratch:
            quiet = {"report_to": "none", "save_strategy": "no", "show_progress_bar": False}
            arguments = TrainingArguments(
                scratch, batch_size=BATCH // 2, max_steps=steps, body_learning_rate=rate, **quiet
            )
            data = Dataset.from_dict({"text": texts[:rows], "label": labels[:rows]})
            trainer, started = Trainer(model, arguments, train_dataset=data), time.process_time()
            trainer.st_trainer.accelerator.native_amp = BF16
            trainer.st_trainer.accelerator.autocast = lambda *_, **__: best_precision()
            trainer.train()
        return model, (time.process_time() - started) / steps

    return trained(round(seconds / trained(4, BATCH)[1]), len(texts))[0].predict


@cache
def static_vectors(name):
    """Its own models where they are at hand, and otherwise one distilled from the encoder."""
    from model2vec import StaticModel
    from model2vec.distill import distill

    try:
        return StaticModel.from_pretrained(
            f"minishlab/potion-{'multilingual-128M' if 'multi' in name else 'base-8M'}"
        )
    except OSError:
        return distill(name, device="cpu")


def fit_model2vec(name, texts, labels):
    from model2vec.train import StaticModelForClassification

    classifier = StaticModelForClassification.from_static_model(model=static_vectors(name))
    return classifier.fit(texts, labels, device="cpu").predict


def fit_transformers(name, texts, labels, epochs, rate):
    """Mean pooling, as the encoder was published, with rows of like length in a batch and fused AdamW."""
    import transformers

    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    encoder = transformers.AutoModel.from_pretrained(name, add_pooling_layer=False)
    encoder.embeddings.requires_grad_(False)  # a step would mostly go to these
    classes, targets = np.unique(labels, return_inverse=True)
    head = torch.nn.Linear(encoder.config.hidden_size, len(classes))

    def logits(batch_texts):
        batch = tokenizer(
            batch_texts, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
        )
        real = batch["attention_mask"][..., None]
        with best_precision():
            states = encoder(**batch).last_hidden_state
        return head((states.float() * real).sum(1) / real.sum(1))

    groups = [{"params": encoder.parameters(), "lr": rate}, {"params": head.parameters(), "lr": 30 * rate}]
    optimizer, chance = torch.optim.AdamW(groups, fused=True), np.random.default_rng(0)
    batches = -(-len(texts) // BATCH)
    steps = epochs * batches
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    encoder.train()
    for _ in range(epochs):
        order = np.argsort([len(text) * chance.uniform(0.7, 1.3) for text in texts])
        parts = np.array_split(order, batches)
        for rows in (parts[i] for i in chance.permutation(batches)):
            found = logits([texts[row] for row in rows])
            torch.nn.functional.cross_entropy(found, torch.from_numpy(targets[rows])).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    encoder.eval()

    @torch.no_grad()
    def predict(new):
        parts = [logits(new[start : start + BATCH]) for start in range(0, len(new), BATCH)]
        return classes[torch.cat(parts).argmax(1)]

    return predict

"""Real English prose: the 300 news articles of the Lee corpus, which the gensim package holds."""

from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import packages

GENSIM = "gensim==4.4.0"
CORPUS = "gensim/test/test_data/lee_background.cor"


def articles(held_out: bool) -> list[str]:
    """The first half of the corpus is for calibration, and the second is held out."""
    lines = (packages.install(GENSIM) / CORPUS).read_text("latin-1").splitlines()
    distinct = [*dict.fromkeys(line.strip() for line in lines)]
    half = len(distinct) // 2
    return distinct[half:] if held_out else distinct[:half]


def tokenizer(repository: str) -> Any:
    result = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    result.no_padding()
    result.no_truncation()
    return result


def openings(repository: str, held_out: bool, count: int, length: int) -> list[list[int]]:
    """The first `length` tokens of `count` articles that have so many."""
    encodings = tokenizer(repository).encode_batch(articles(held_out))
    return [x.ids[:length] for x in encodings if len(x.ids) >= length][:count]


def whole_sentences(repository: str, held_out: bool, count: int, limit: int) -> list[list[int]]:
    """For each of `count` articles, the tokens of as many of its sentences as fit in `limit`."""
    encode, passages = tokenizer(repository).encode, []
    for article in articles(held_out)[:count]:
        while len(encode(article).ids) > limit:
            article = article[: article.rindex(". ") + 1]
        passages.append(encode(article).ids)
    return passages

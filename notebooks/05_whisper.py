# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 5. From a typed request to an item
#
# A new customer has no history, but she can tell us what she wants: "something long and floaty for
# a beach wedding". The catalogue says "maxi, chiffon". The two have no word in common, so a keyword
# search finds nothing.
#
# [Sevegnani and others (2022)](https://arxiv.org/abs/2207.12033), in *Contrastive Learning for
# Interactive Recommendation in Fashion*,
# propose two models that learn the link from past requests and the items that answered them. They
# call them **Whisper** and **WhisperLite**; neither is related to the speech model of that name.
# We build both, and then try to do better.
#
# **You will learn to**
#
# - write BM25, the baseline for any text search, and turn texts into vectors with a transformer;
# - train a two-tower model with in-batch negatives and the InfoNCE loss;
# - see how the length of the candidate list changes what a result seems to say.
#
# **You need** [dot products](../book/appendix/maths.md#vectors-and-the-dot-product) and [the
# softmax](../book/appendix/maths.md#from-scores-to-probabilities), and to have trained a small
# network in PyTorch. **Time:** about two hours.
#
# ## Set-up

# %% tags=["parameters"]
data: str = "fashion-iq,amazon-clothing"  # names or folders; the first is walked through
seed: int = 0  # fixes the split and the first model
n_seeds: int = 3  # how many times each model is trained, unless it fine-tunes the encoder
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/05_whisper"  # where the results and the export go
encoder: str = "auto"  # a hub name or a folder; auto takes a small one that suits your language
epochs: int = 20  # passes of the library's WhisperLite over the training pairs
query: str = "a long floaty dress with flowers for a beach wedding"  # a request of your own
ks: list[int] = [10]  # lengths of list to score on the whole catalogue, beside 10
models: str = ""  # classes of your own to add to the comparison, such as mine.py:Mine
export_model: str = ""  # answers a shop's open requests; empty takes the best on validation
whisper_encoder: str = ""  # if that is whisper: what it fine-tunes; empty takes `encoder`
whisper_epochs: int = 2  # if that is whisper: its passes over the training pairs
keywords: str = ""  # if that is whisper: the words that it highlights; empty takes ours

# %% tags=["hide-input"]
from copy import deepcopy
from textwrap import shorten

import matplotlib.pyplot as plt
import seaborn as sns

from stylerec.book import chapter, insight, page, plots, yours
from stylerec.book.exercises import check
from stylerec.chapters import request_lessons, whisper
from stylerec.data import load_all
from stylerec.evaluation import ranking
from stylerec.pretrained import model_label
from stylerec.whisper import full, lite, protocols, serving
from stylerec.whisper.bm25 import bm25_scores
from stylerec.words import stems as library_stems

results = chapter.start(globals())
settings = results.settings
shop, *other_shops = load_all(data, whisper.TABLES)

# %% tags=["build"]
import re

import numpy as np
import pandas as pd
import torch
from gensim.parsing.porter import PorterStemmer
from gensim.parsing.preprocessing import STOPWORDS
from rank_bm25 import BM25Okapi
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from torch import nn
from torch.nn import functional as F
from transformers import AutoModel, AutoTokenizer, logging

logging.disable_progress_bar()
_ = torch.manual_seed(seed)

# %% [markdown]
# ## The problem
#
# The data is a table of **pairs**: a request, and an item that answered it. In our own words, one
# might pair "is darker, with shorter sleeves" with an item described as "shirt cotton crew logo".
# In the language of search, a request is a **query**, an item's text is a **document**, and finding
# the best documents is **retrieval**. Our package, which we call *the library*, loads the `shop`
# and puts away the pairs of the final test. After that, we need it only to check and to judge what
# we build.

# %% tags=["data"]
prepared = whisper.prepare(shop, settings)
lesson = request_lessons.paired(prepared)
pairs, encoder_name = lesson.pairs, lesson.encoder  # a table of request, item_id and text
names = insight.item_names(lesson.catalogue)[pairs["item_id"]].to_numpy()  # one for each row

# %% tags=["hide-input"]
page.introduce(
    lesson.prepared.shop,
    lesson.note,
    f"The lesson has {len(pairs):,} pairs, and {pairs['item_id'].nunique():,} different items. We",
    "call an item that has no title by its first keyword and its three rarest, such as",
    f"“{names[0]}”.",
)
both = zip(pairs["request"], pairs["text"], strict=True)
overlap = np.array([len({*library_stems(a)} & {*library_stems(b)}) for a, b in both])
_, axes = plt.subplots(figsize=(plots.WIDTH, 2.3))
sns.histplot(overlap, discrete=True, binrange=(0, min(10, overlap.max())), stat="percent", ax=axes)
axes.set(xlabel="words that a request shares with its item", ylabel="% of pairs")
axes.locator_params(axis="x", integer=True)
page.figure(
    axes,
    f"In {(overlap == 0).mean():.0%} of the pairs, the request and its item have no word in common, "
    "apart from words such as “the”. No keyword search can find those.",
    alt="A histogram of the number of words that requests share with their items.",
)

# %% [markdown]
# ## The idea, on a toy
#
# Suppose that she asks for "a red dress for a party", and that we could place any text by how red it
# is and how formal. Her request is at (0.8, 0.6).
#
# | Item | Shared words | Its place | Dot product with hers |
# |---|---|---|---|
# | scarlet evening gown | none | (0.6, 0.8) | **0.96** |
# | red cotton socks | **red** | (0.8, −0.6) | 0.28 |
# | blue denim jacket | none | (−0.8, −0.6) | −1.00 |
#
# Keywords choose the socks, and the vectors choose the gown. So we want a function from texts to
# vectors. Shoppers and catalogues write differently, so each side gets a network of its own, called
# a **tower**. The item tower never sees the request. A shop can therefore run it over the catalogue
# at night, and answer a request by day with one matrix product.
#
# ## Build it
#
# ### Step 1: split by wording
#
# We hold some pairs out as **validation**, to measure on. Many shoppers type the same thing, and if
# one wording were on both sides, a model could pass by remembering it. So we split the *wordings*.
# The validation requests search a catalogue of the items that they name. `np.unique` makes it: if
# they name the items [9, 4, 9], the catalogue is [4, 9], and their `answers` are its places [1, 0,
# 1].

# %% tags=["build"]
requests, texts = pairs["request"].to_numpy(), pairs["text"].to_numpy()  # one for each row
ids = pd.factorize(pairs["item_id"])[0]  # each row's item, as a number

wording = pairs["request"].str.casefold().str.split().str.join(" ")  # "Red  Dress" is "red dress"
is_held = wording.isin(wording.drop_duplicates().sample(frac=0.15, random_state=seed))
train, valid = np.flatnonzero(~is_held), np.flatnonzero(is_held)  # row numbers

_, first_rows, answers = np.unique(ids[valid], return_index=True, return_inverse=True)
catalogue = valid[first_rows]  # one row number for each item
print(f"{len(train):,} pairs train; {len(valid):,} requests search {len(catalogue):,} items")

# %% [markdown]
# Every model will give a matrix of scores, requests × items. **Recall@10** is the share of requests
# whose own item is among their ten best scores.


# %% tags=["build"]
def recall_at_10(scores):  # validation requests × catalogue
    top = torch.as_tensor(scores).topk(10).indices.numpy()  # requests × 10 places
    return (top == answers[:, None]).any(axis=1).mean()


print(f"by luck: {recall_at_10(torch.rand(len(valid), len(catalogue))):.3f}")

# %% [markdown]
# ### Step 2: the baseline, BM25
#
# A keyword search first drops **stop words** such as "the", and cuts the rest to their **stems**, so
# that "sleeve" and "sleeves" match. Read any list of stop words before you use it: gensim's would
# throw away "top".

# %% tags=["build"]
stop_words = STOPWORDS - {"top", "bottom", "front", "back", "side", "full", "thick", "thin"}
stem = PorterStemmer().stem


def stems(text):
    return [stem(word) for word in re.findall(r"\w+", text.lower()) if word not in stop_words]


print(stems("A top with longer sleeves, and no stripes"))

# %% [markdown]
# **BM25** gives a document $d$ points for each stem $w$ of the query. Say that the stem comes $f$
# times in $d$, and is in $n$ of the $N$ documents:
#
# $$\text{points}(w, d) = \underbrace{\log \frac{N - n + 0.5}{n + 0.5}}_{\text{IDF}}
# \cdot \frac{f \, (k_1 + 1)}{f + k_1 (1 - b + b \, \ell)}$$
#
# The **inverse document frequency** (IDF) pays more for a rare stem. The second factor pays for
# repeats, but less each time, up to a limit that $k_1$ sets. And $\ell$ is the document's length
# over the average, so that a long text cannot win just by mentioning everything; $b$ says how much
# that counts. One mention in a text of average length earns exactly the IDF.


# %% tags=["build"]
def bm25(queries, documents, stems=stems, k1=1.5, b=0.75):
    counter = CountVectorizer(analyzer=stems, dtype=float)
    counts = counter.fit_transform(documents).tocoo()  # lists each non-zero: .row, .col, .data
    n = np.bincount(counts.col)  # a row is a document, and a column is a stem
    idf = np.log((len(documents) - n + 0.5) / (n + 0.5))
    idf[idf < 0] = 0.25 * idf.mean()  # a stem that is in most documents must not cost points
    lengths = np.bincount(counts.row, counts.data, minlength=len(documents))
    f, length = counts.data, (lengths / lengths.mean())[counts.row]  # one for each non-zero count
    counts.data = idf[counts.col] * f * (k1 + 1) / (f + k1 * (1 - b + b * length))  # now points
    return (counter.transform(queries) @ counts.T).toarray()  # queries × documents


by_keywords = bm25(requests[valid], texts[catalogue])
print(f"BM25: {recall_at_10(by_keywords):.3f}")

index = BM25Okapi([stems(text) for text in texts[catalogue]])  # from the rank-bm25 package
np.testing.assert_allclose(
    by_keywords[:20], [index.get_scores(stems(r)) for r in requests[valid[:20]]]
)

# %% [markdown]
# The last lines compare our scores with those of a published package, and would raise an error
# if they differed.
#
# ### Step 3: from a text to tokens
#
# An **encoder** is a pre-trained language model, here a small transformer. It reads **tokens**: words
# or pieces of words, each with a number. A batch must be a rectangle, so shorter texts are filled up
# with **padding**, and a **mask** has 1 for a real token and 0 for padding.

# %% tags=["build"]
tokenizer = AutoTokenizer.from_pretrained(encoder_name, padding_side="right")
transformer = AutoModel.from_pretrained(encoder_name, dtype=torch.float32).eval()


def tokenise(texts, limit=256):
    return tokenizer(
        list(texts), padding=True, truncation=True, max_length=limit, return_tensors="pt"
    )


tokens = tokenise(["a floaty maxi dress", "red socks"])
for numbers, mask in zip(tokens["input_ids"], tokens["attention_mask"], strict=True):
    print(*tokenizer.convert_ids_to_tokens(numbers), mask.tolist())

# %% [markdown]
# The tokenizer adds a mark at each end, and `##` shows a piece that continues a word.
#
# ### Step 4: from tokens to one vector
#
# The encoder gives a vector for each token, in the light of the others. **Mean pooling** averages
# them into the text's **embedding**. The padding gets vectors too, so we must mask them out, or a
# text's embedding would depend on the other texts in its batch. We scale the mean to length 1, which
# makes a dot product a cosine.


# %% tags=["build"]
@torch.no_grad()
def embed(texts):
    tokens = tokenise(texts)
    states = transformer(**tokens).last_hidden_state  # texts × tokens × width
    mask = tokens["attention_mask"][..., None]  # texts × tokens × 1
    return F.normalize((states * mask).sum(dim=1) / mask.sum(dim=1))  # texts × width


toy = ["scarlet evening gown", "red cotton socks", "blue denim jacket"]
party = ["a red dress for a party"]
found = {"BM25": bm25(party, toy)[0], "encoder": (embed(party) @ embed(toy).T)[0].tolist()}
pd.DataFrame(found, toy).round(2)

# %% [markdown]
# That is our toy again. BM25 can see only the socks. The encoder gives the gown credit for what its
# words mean, though a shared word still counts for a lot.
#
# Embedding is the slow step, and its result never changes. So run `embed` over your texts once, a
# few dozen at a time, and store what it gives. Ours are in the book's cache.

# %% tags=["data"]
request_vectors, item_vectors = lesson.embeddings("request"), lesson.embeddings("text")

# %% tags=["build"]
np.testing.assert_allclose(request_vectors[:5], embed(requests[:5]), atol=1e-4)  # as promised
width = item_vectors.shape[1]  # both are rows × width

zero_shot = request_vectors[valid] @ item_vectors[catalogue].T
print(f"the encoder alone: {recall_at_10(zero_shot):.3f}")

# %% [markdown]
# Using a model with no training on the task is called **zero-shot**. It knows English, but not what
# these shoppers mean by it. That is for the towers to learn.
#
# ### Step 5: WhisperLite's two towers
#
# WhisperLite keeps the encoder **frozen**: training never changes it. Each tower is a **multi-layer
# perceptron** (MLP), which is linear layers with a bend between them.

# %% tags=["hide-input"]
boxes = {"request": (0, 1), "item's text": (0, 0), "one encoder,\non each alone": (1.05, 0.5)}
boxes |= {f"embedding\n({width})": (2.15, 1), f"embedding\n({width}) ": (2.15, 0)}
boxes |= {
    "request tower\n(128)": (3.3, 1),
    "item tower\n(128)": (3.3, 0),
    "dot\nproduct": (4.35, 0.5),
}
arrows = [(0, 2), (1, 2), (2, 3), (2, 4), (3, 5), (4, 6), (5, 7), (6, 7)]
page.figure(
    plots.diagram(boxes, arrows, learnt=[5, 6]),
    "WhisperLite, with the length of each vector. Only the blue boxes are trained. The paper's encoder "
    f"is the text half of a model named CLIP; this lesson's is {model_label(encoder_name)}.",
    alt="A request and an item's text pass through one encoder, then through a tower each, and the "
    "two outputs meet in a dot product.",
)


# %% tags=["build"]
def tower():
    return nn.Sequential(
        nn.BatchNorm1d(width, affine=False),  # gives each input a mean of 0 and a spread of 1
        nn.Dropout(0.3),  # in training, blanks some inputs at random, against overfitting
        *(nn.Linear(width, 512), nn.ReLU(), nn.Dropout(0.3)),
        nn.Linear(512, 128),
    )


def match(towers, queries, documents):  # queries × width, and documents × width
    return towers[0](queries) @ towers[1](documents).T  # queries × documents


towers = nn.ModuleList([tower(), tower()])  # for requests, and for items
print(f"{sum(weights.numel() for weights in towers.parameters()):,} weights")

# %% [markdown]
# ### Step 6: wrong answers for free
#
# The data holds only right answers, or **positives**. A model that called everything a match would
# fit them perfectly, so it needs wrong ones, or **negatives**, too.
#
# Take a batch of pairs, and score *every* request against *every* item. These raw scores are
# **logits**. Row $i$ and column $i$ came from one pair, so the positives lie on the diagonal, and
# everything else in the square can serve as a negative. With these **in-batch negatives**, 256 pairs
# give each request 255 wrong answers, and the towers do no extra work.
#
# There is one catch. If two requests in a batch want the same item, each would be told that its own
# item is wrong. Those are **false negatives**, and we mark them.


# %% tags=["build"]
def false_negatives(ids):  # batch × batch: the same item, off the diagonal
    ids = torch.as_tensor(ids)
    return (ids[:, None] == ids) & ~torch.eye(len(ids), dtype=torch.bool)


print(false_negatives([7, 8, 7]).int())

# %% [markdown]
# ### Step 7: the loss
#
# WhisperLite's loss has two terms. **Binary cross-entropy** asks a yes-or-no question of one logit
# $s$ at a time. The sigmoid $\sigma$ turns $s$ into a probability, and the loss is
# $-\log \sigma(s)$ for a positive and $-\log(1 - \sigma(s))$ for a negative. To keep the two
# balanced, we ask about each request's own item and one other.
#
# The **contrastive** term asks a multiple-choice question of each row: which of these items is mine?
# The paper does not give its form, so we take the usual one, **InfoNCE**. It is a softmax along the
# row, whose right answer is the diagonal:
#
# $$\text{InfoNCE}_i = -\log \frac{e^{s_{ii} / \tau}}{\sum_j e^{s_{ij} / \tau}}$$
#
# The **temperature** $\tau$ sets how sharp the softmax is. Logits of (1, 0, 0) give the first item a
# share of 0.58 at $\tau = 1$, and of 0.9999 at $\tau = 0.1$. Cosines lie between −1 and 1, so they
# need a low temperature. These towers can lengthen their own outputs, so they need none. A false
# negative gets a logit of $-\infty$, whose share is 0.


# %% tags=["build"]
def contrastive(logits, is_copy, temperature=1.0):  # both batch × batch
    logits = logits.masked_fill(is_copy, -torch.inf) / temperature
    return F.cross_entropy(logits, torch.arange(len(logits)))  # row i's answer is column i


def lite_loss(logits, is_copy):
    own = torch.arange(len(logits))
    other = (own + 1) % len(logits)  # the batch is shuffled, so the next item is a random one
    asked = torch.cat([logits[own, own], logits[own, other]])
    truth = torch.cat([torch.ones(len(own)), is_copy[own, other].float()])
    return F.binary_cross_entropy_with_logits(asked, truth) + contrastive(logits, is_copy)


rows = train[:256]
blank, is_copy = torch.zeros(len(rows), len(rows)), false_negatives(ids[rows])
print(f"with no opinion: {lite_loss(blank, is_copy):.2f}")
print(f"log 2 + log {len(rows)}: {np.log(2) + np.log(len(rows)):.2f}")

# %% [markdown]
# That is a check by hand. A model with no opinion faces a coin toss, and then a choice among all the
# batch's items.
#
# ### Step 8: train, and retrieve
#
# An **epoch** is one pass over the training pairs, in a new random order, so each request meets new
# negatives. The learning rate rises and then falls, on a *one-cycle* schedule.


# %% tags=["build"]
def fit(towers, loss_of, queries, documents, epochs, rate):  # an input for each row, on each side
    n_batches = max(20, len(train) // 256)
    optimiser = torch.optim.AdamW(towers.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, epochs * n_batches)
    for epoch in range(1, epochs + 1):
        towers.train()  # dropout on
        for rows in np.array_split(train[torch.randperm(len(train))], n_batches):
            logits = match(towers, queries[rows], documents[rows])  # batch × batch
            optimiser.zero_grad()
            loss_of(logits, false_negatives(ids[rows])).backward()
            optimiser.step()
            schedule.step()
        scores = match(towers.eval(), queries[valid], documents[catalogue]).detach()
        if epoch % 3 == 0:
            print(f"epoch {epoch}: validation recall@10 {recall_at_10(scores):.3f}")
    return scores


by_lite = fit(towers, lite_loss, request_vectors, item_vectors, epochs=15, rate=1e-3)

# %% tags=["hide-input"]
rows = catalogue[torch.randperm(len(catalogue))[:12]]
figure, panels = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.3))
stages = {"untrained towers": nn.ModuleList([tower(), tower()]), "trained towers": towers}
for panel, (title, its) in zip(panels, stages.items(), strict=True):
    shares = match(its, request_vectors[rows], item_vectors[rows]).softmax(dim=1).detach()
    drawn = panel.imshow(shares.numpy(), cmap="Blues", vmin=0, vmax=1)
    panel.plot([-0.5, len(rows) - 0.5], [-0.5, len(rows) - 0.5], color=plots.ORANGE, linewidth=1)
    panel.set(title=title, xlabel="item", ylabel="request", xticks=[], yticks=[])
figure.colorbar(drawn, ax=panels, label="share of its row", shrink=0.8)
page.figure(
    figure,
    f"The softmax of each row of the logits, for a batch of {len(rows)} validation pairs. Training "
    "moves the shares towards the orange diagonal. A dark square off it is a wrong guess.",
    alt="Two square grids. The first has no pattern, and the second is darker along its diagonal.",
)

# %% [markdown]
# To serve, run the item tower over the catalogue once. A new request then costs one pass through the
# encoder, one through its tower, and a matrix product.

# %% tags=["build"]
shelf = towers[1](item_vectors[catalogue]).detach()  # items × 128, computed at night


def search(request, k=5):
    scores = shelf @ towers[0](embed([request]))[0]  # one for each item
    return names[catalogue[scores.topk(k).indices]]


print(*search("is a long floral dress with no sleeves"), sep="\n")

# %% [markdown]
# Do not expect too much of such a list. Keywords that were scraped from product pages are noisy, and
# where an item has no title we show only four of them.
#
# ### Step 9: Whisper
#
# WhisperLite is the paper's second model. Its first, Whisper, differs in three ways.
#
# **It fine-tunes the encoder:** training changes those weights too, so no embedding can be stored.
# (The paper's is named XLNet. It also marks clothing words in each request, which we leave to the
# library.)
#
# **Its towers read the tokens' vectors, and not their mean.** An **LSTM** is a small network that
# reads a sequence in order, and at each token gives a vector that sums up what it has read. A
# **bi-LSTM** reads forwards and backwards, and joins the two. We *pack* the batch, which tells it
# where each text ends, or the backward reading would begin in the padding. Averaging its vectors,
# and starting the two towers alike, are our choices.


# %% tags=["build"]
class LSTMTower(nn.Module):
    def __init__(self, hidden=128):
        super().__init__()
        self.lstm = nn.LSTM(width, hidden, batch_first=True, bidirectional=True)

    def forward(self, states, mask):  # texts × tokens × width, and texts × tokens
        packed = nn.utils.rnn.pack_padded_sequence(
            states, mask.sum(dim=1), batch_first=True, enforce_sorted=False
        )
        read, _ = nn.utils.rnn.pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        return F.normalize(read.sum(dim=1))  # texts × 2·hidden; padding comes back as zeros


tuned = AutoModel.from_pretrained(encoder_name, dtype=torch.float32)  # a second copy, to change
lstms = nn.ModuleList([LSTMTower(), LSTMTower()])
_ = lstms[1].load_state_dict(
    lstms[0].state_dict()
)  # as twins, they start by matching like with like

# %% [markdown]
# **Its negatives are random items,** of which we take one a request, and its loss is on cosines. It
# pulls a positive's up to 1, and pushes a negative's down to 0, but no further:
#
# $$\text{loss} = \begin{cases} 1 - \cos & \text{for a positive} \\
# \max(0, \cos) & \text{for a negative} \end{cases}$$


# %% tags=["build"]
def read(side, texts):
    tokens = tokenise(texts, limit=32)  # cut short, to keep this page quick
    return lstms[side](tuned(**tokens).last_hidden_state, tokens["attention_mask"])


def cosines(rows):  # of each request with its own item, and with the next row's
    asked, offered = read(0, requests[rows]), read(1, texts[rows])
    return (asked * offered).sum(dim=1), (asked * offered.roll(-1, dims=0)).sum(dim=1)


def cosine_loss(positives, negatives):
    return torch.cat([1 - positives, negatives.clamp(min=0)]).mean()


print(cosine_loss(torch.tensor([1.0, 0.5]), torch.tensor([-0.3, 0.3])))  # (0 + 0.5 + 0 + 0.3) / 4

# %% [markdown]
# Every step now runs the whole encoder, forwards and backwards, so we take only a few. The encoder
# gets a far smaller learning rate than the towers, so that it does not forget what it knew. Watch
# the gap between the two mean cosines.

# %% tags=["build"]
optimiser = torch.optim.AdamW(
    [{"params": tuned.parameters(), "lr": 2e-5}, {"params": lstms.parameters(), "lr": 5e-4}]
)
watched = catalogue[torch.randperm(len(catalogue))[:64]]  # validation pairs
for step in range(21):
    if step % 10 == 0:
        with torch.no_grad():
            right, wrong = cosines(watched)
        means = f"positives {right.mean():.2f}, negatives {wrong.mean():.2f}"
        print(f"step {step}: loss {cosine_loss(right, wrong):.3f}; mean cosine of {means}")
    optimiser.zero_grad()
    cosine_loss(*cosines(train[torch.randperm(len(train))[:32]])).backward()
    optimiser.step()

# %% [markdown]
# Notice what this loss does *not* ask for. Once a random item's cosine is down to zero, it is
# content, and a random item is usually another kind of garment altogether. Nothing teaches Whisper
# to tell two red dresses apart. [The companion page](05_whisper_further.ipynb) trains it on all the
# pairs, and sets its recall beside the others'.
#
# ## Check it
#
# The library has its own versions, written apart from this page's. We give ours the same inputs and
# the same weights, and demand the same scores and losses.

# %% tags=["check"]
asked, offered = list(requests[valid[:50]]), list(texts[catalogue])
np.testing.assert_allclose(
    bm25(asked, offered, library_stems), bm25_scores(asked, offered), atol=1e-3
)

theirs = whisper.fit_runs(lesson.prepared, "whisper-lite")[0]
twin, rows = deepcopy(towers), train[:256]
twin.load_state_dict(theirs.towers.state_dict())
logits = match(twin, request_vectors[rows], item_vectors[rows]).detach()
its = theirs.outputs(request_vectors[rows].numpy(), side=0)
its = its @ theirs.outputs(item_vectors[rows].numpy(), side=1).T
np.testing.assert_allclose(logits, its, atol=1e-3)

is_copy, own = false_negatives(ids[rows]), torch.arange(len(rows))
turn = (own[:, None] + own) % len(rows)  # the library puts each row's own item first
its = lite.matching_loss(logits.gather(1, turn), is_copy.gather(1, turn) | (own == 0))
np.testing.assert_allclose(lite_loss(logits, is_copy), its, rtol=1e-4)
print("BM25, WhisperLite's scores and its loss agree with the library's.")

# %% tags=["check"]
weights, its = lstms[0].lstm.state_dict(), full.BiLSTM(width, 128)
its.forwards.load_state_dict({name: weights[name] for name in its.forwards.state_dict()})
its.backwards.load_state_dict(
    {name: weights[f"{name}_reverse"] for name in its.forwards.state_dict()}
)
states, mask = transformer(**tokens).last_hidden_state, tokens["attention_mask"]
np.testing.assert_allclose(lstms[0](states, mask).detach(), its(states, mask).detach(), atol=1e-5)

its = full.cosine_loss(torch.cat([right, wrong]), torch.arange(2 * len(right)) < len(right))
np.testing.assert_allclose(cosine_loss(right, wrong), its, rtol=1e-5)
print("Whisper's tower and its loss agree with the library's.")

# %% [markdown]
# The library groups texts by length, and in fine-tuning joins several short ones into one row, so
# that little work goes on padding. It also keeps the epoch that was best on validation.
#
# ## Judge it
#
# Now we use the test requests, and each ranks the **whole** test catalogue. A larger catalogue
# gives a lower recall, so do not compare these figures with those above. The intervals and paired
# differences are [chapter 0](00_start.ipynb)'s. The paper's baselines are `random` and `bm25`. We
# add `zero-shot`; `popularity`, which ignores the request, and is worse than luck if the test asks
# mostly for other items than training did; and `bm25-expanded`, which we build in the next section.
# It is only fair that a keyword search should see the training requests too.

# %%
matchers = whisper.compare(prepared, results)  # scores every seed, and returns the first of each

# %% tags=["hide-input"]
tested, fitted = {shop.name: prepared}, {shop.name: matchers}
for other in other_shops:
    tested[other.name] = whisper.prepare(other, settings.for_others)
    fitted[other.name] = whisper.compare(tested[other.name], results)
for its in tested.values():
    sizes = f"{len(its.split.test.requests):,} test requests search {len(its.split.test.items):,} items."
    if its.shop is lesson.prepared.shop:
        page.say(f"On {its.shop.name}, {sizes}")
    else:
        page.say(f"On {its.shop.name}, {sizes}", its.shop.about)
headline = results.frame(setting="").query("metric == 'recall@10'")
panels = headline.assign(metric="recall@10 on " + headline["dataset"])
page.figure(
    plots.intervals(
        panels.query("model not in ['residual', 'ours']"),
        panels["metric"].unique(),
        ["whisper-lite"],
    ),
    "Searching the whole catalogue; each panel has its own scale. Lines are 95% bootstrap intervals "
    f"over test requests, and whisper-lite is a mean over {page.count(n_seeds, 'seed')}.",
    alt="A dot and an interval for each model, in a panel per data set, with the value above each dot.",
)

# %% [markdown]
# On its private data, the paper reports that WhisperLite puts a right item first 76% of the time,
# and BM25 50%. The size of that gap depends on how many items were ranked, which the paper does not
# say. So we judge its direction alone, on the whole catalogue.
#
# In-batch negatives were our choice, and the paper does not say how WhisperLite gets its own. So we
# also train it with one random negative, as we trained Whisper.

# %% tags=["hide-input"]
readings = {"whisper-lite": "in-batch negatives", whisper.ONE_NEGATIVE: "one random negative"}
runs = whisper.fit_runs(prepared, "whisper-lite", negatives="random")
whisper.record(prepared, results, whisper.ONE_NEGATIVE, runs)
for model, reading in readings.items():
    gap = results.difference(shop.name, model, "bm25", "recall@10")
    page.verdict(results, shop, f"WhisperLite beats BM25 (recall@10, with {reading})", 0, gap)
two = [results.get(shop.name, m, "precision@1", "list of two").value for m in (*readings, "bm25")]
page.say(
    "Those verdicts are about a whole catalogue. The paper's own test seems to have been much easier,",
    "as we shall see. Choosing between two items, the two versions are right",
    f"{two[0]:.0%} and {two[1]:.0%} of the time, and BM25 {two[2]:.0%}.",
)
for name in tested:
    gap = results.difference(name, "whisper-lite", "bm25-expanded", "recall@10")
    page.say(page.compare("whisper-lite", "bm25-expanded", f"{name}'s recall@10", gap, spec="+.4f"))

# %% [markdown]
# ### Ask how long the list was
#
# The paper's scores are far higher than ours on the public data. Even its *random* baseline puts a
# right item first
# 50% of the time, so we infer that half of each list was right. The nearest simple test is a list
# of two: the right item and one random wrong one. Let that list grow.

# %% tags=["hide-input"]
test, followed = prepared.split.test, ("random", "bm25", "zero-shot", "whisper-lite")
lengths = [n for n in (2, 10, 30, 100, 300, 1000) if n <= len(test.items)]
lists = [protocols.short_lists(test.right, n) for n in lengths]
first = {}
for name in followed:
    scores = prepared.study.score(matchers[name], test)
    first[name] = [ranking.recall(protocols.rank_in_lists(scores, one), 1).mean() for one in lists]
    if name == "whisper-lite":
        won = ranking.pairwise_accuracy(ranking.rank(scores, test.right)).mean()
    del scores  # a large catalogue's take hundreds of megabytes
axes = plots.curves(pd.DataFrame(first, lengths))
axes.set_xscale("log")
axes.set(xlabel="items in the list", ylabel="right item comes first", yscale="log", ylim=(0.003, 1))
axes.yaxis.set_major_formatter("{x:.0%}")
axes.set_xticks(lengths, map(str, lengths))
axes.minorticks_off()
page.figure(
    axes,
    f"The same scores on {shop.name}, on longer and longer lists. WhisperLite wins {won:.1%} of all "
    f"possible lists of two. So it loses to {1 - won:.1%} of the wrong items: in the whole catalogue, "
    f"that is {(1 - won) * (len(test.items) - 1):,.0f} of them, on average.",
    alt="Four curves that all fall towards zero as the list grows.",
)

# %% [markdown]
# A list of two rewards *rough* sorting. The top of a catalogue needs *close* judgement, to beat the
# few dozen items that nearly fit. A shopper sees the top of the whole catalogue, so plan by that.
#
# ## Improve it
#
# ### Correct the encoder, instead of replacing it
#
# WhisperLite's towers start from random weights, so they must first relearn what the encoder already
# knew. A **residual** tower starts *at* the embedding, and learns two corrections to it, which both
# begin at zero:
#
# $$\text{output} = \text{embedding} + \text{network}(\text{embedding})
# + \textstyle\sum \text{word vectors}$$
#
# The last term gives a vector to each common word, and each common pair of words, such as "no
# sleeves". Both towers share those. A word's weight in the sum is its **TF-IDF**: a score for its
# count in the text, times its rarity. (With `sublinear_tf`, that score is 1 + log count.)


# %% tags=["build"]
class ResidualTower(nn.Module):
    def __init__(self, words):
        super().__init__()
        self.words = words
        self.network = nn.Sequential(
            nn.BatchNorm1d(width, affine=False),
            nn.Dropout(0.25),
            *(nn.Linear(width, 512), nn.ReLU(), nn.Dropout(0.25)),
            nn.Linear(512, width, bias=False),
        )
        nn.init.zeros_(self.network[-1].weight)

    def forward(self, inputs):  # texts × (width + terms)
        embedding, tf_idf = inputs[:, :width], F.dropout(inputs[:, width:], 0.25, self.training)
        correction = self.network(embedding) / width**0.5  # an embedding's entries are that small
        return F.normalize(embedding + correction + self.words(tf_idf))


# %% [markdown]
# The outputs have length 1, so the logits are cosines, and now the temperature matters. We keep
# InfoNCE alone, since the companion page finds that the yes-or-no term adds nothing.

# %% tags=["build"]
terms = TfidfVectorizer(ngram_range=(1, 2), max_features=2000, sublinear_tf=True, dtype=np.float32)
terms.fit([*requests[train], *texts[train]])
words = nn.Linear(len(terms.vocabulary_), width, bias=False)  # a vector for each term
nn.init.zeros_(words.weight)


def with_terms(vectors, texts):  # rows × (width + terms)
    return torch.cat([vectors, torch.tensor(terms.transform(texts).toarray())], dim=1)


def cold_loss(logits, is_copy):
    return contrastive(logits, is_copy, temperature=0.1)


inputs = with_terms(request_vectors, requests), with_terms(item_vectors, texts)
residual = nn.ModuleList([ResidualTower(words), ResidualTower(words)])
by_residual = fit(residual, cold_loss, *inputs, epochs=6, rate=2e-3)

# %% [markdown]
# ### Give the keywords a second chance
#
# **Document expansion** adds to each item's text the training requests that it answered, so that
# BM25 can match shoppers' words too. That is `bm25-expanded`. It cannot help a new item, which has
# answered nothing yet.
#
# **Character n-grams** are runs of letters: "floral" gives "flor", "lora" and "oral". So "tshirt"
# can find "shirt", with which it shares two. `char_wb` takes such runs within words.


# %% tags=["build"]
def expand(rows):  # the catalogue's texts, each followed by the requests that it answered in rows
    past = pd.Series(requests[rows]).groupby(ids[rows]).agg(" ".join)
    return [f"{texts[row]} {past.get(ids[row], '')}" for row in catalogue]


documents = expand(train)
letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), sublinear_tf=True).fit(documents)
signals = {
    "residual towers": by_residual,
    "expanded BM25": bm25(requests[valid], documents),
    "n-grams": (letters.transform(requests[valid]) @ letters.transform(documents).T).toarray(),
}
for name, signal in signals.items():
    print(f"{name}: {recall_at_10(signal):.3f}")
print(f"{np.isin(ids[catalogue], ids[train]).mean():.0%} of these items have a training request")

# %% [markdown]
# Expansion can help only the items that have a past, so what it is worth depends on how fast a
# shop's stock turns over. In the chart under "Judge it", compare `bm25-expanded` with `bm25` on
# each data set.
#
# ### Add them up
#
# Networks and keyword searches make different mistakes, so a weighted sum can beat them all. That is
# a **fusion**, or *hybrid search*. We learn its weights with the same multiple-choice loss, over the
# whole catalogue. They must come from held-out pairs: on the training pairs, the expanded texts hold
# the very requests, and would get all the weight.

# %% tags=["build"]
stack = torch.stack([torch.as_tensor(signal).float() for signal in signals.values()], dim=2)
spreads = stack.std(dim=(0, 1))
stack = stack / spreads  # requests × items × signals, all on one scale
mix = torch.zeros(len(signals), requires_grad=True)
optimiser = torch.optim.Adam([mix], lr=0.1)
for _ in range(40):
    optimiser.zero_grad()
    F.cross_entropy(stack @ mix, torch.tensor(answers)).backward()
    optimiser.step()

print({name: round(weight, 2) for name, weight in zip(signals, mix.tolist(), strict=True)})
print(f"fused: {recall_at_10(stack @ mix.detach()):.3f}")

# %% [markdown]
# A weight near zero says that a signal adds nothing *here*. To serve a new request, work out its
# three scores for each item, divide them by the stored `spreads`, and add them up with `mix`.
#
# The fused recall is a little flattering, since the weights have seen these pairs, so we go back to
# the test. The library's fused search has the id `ours`. It knows more terms, and has three more
# signals: the zero-shot score, BM25 on the titles alone, and popularity.

# %% tags=["hide-input"]
panels = panels[~panels["model"].isin(["random", "popularity", "zero-shot"])]
page.figure(
    plots.intervals(panels, panels["metric"].unique(), ["ours"]),
    "The residual towers alone, and fused, on the test requests. Each panel has its own scale.",
    alt="A dot and an interval for each model, in a panel per data set, with the value above each dot.",
)
for name in tested:
    times = 1 + np.array(results.lift(name, "ours", "bm25", "recall@10"))
    gap = results.difference(name, "ours", "whisper-lite", "recall@10")
    page.say(
        f"On {name}, the fused search finds {times[0]:.2f} times as many right items as BM25 (95%",
        f"interval {times[1]:.2f} to {times[2]:.2f}).",
        page.compare("it", "WhisperLite", "recall@10", gap),
    )
yours.show(results)

# %% [markdown]
# With more time, you can fine-tune the encoder with InfoNCE, and add that as one more signal. That is
# `ours-large`, on [the companion page](05_whisper_further.ipynb).
#
# Here are requests of our own, and each model's best two items for them. The first is the
# `query` parameter, so you can try yours.

# %% tags=["hide-input"]
shown = ("bm25", "zero-shot", "whisper-lite", "ours")
examples = [query, "something warm for a cold day", "smart enough for the office"]
for ask, name in zip(examples, [shop.name, *[list(tested)[-1]] * 2], strict=True):
    asked = tested[name].split.test.asking([ask])
    called = insight.item_names(asked).map(lambda title: shorten(title, 60, placeholder="…"))
    best = {
        m: called[serving.matches(fitted[name][m], asked, 2)["item_id"]].tolist() for m in shown
    }
    page.say(f"“{ask}”, in {name}:")
    page.table(pd.DataFrame(best).rename(index={0: "first", 1: "second"}).T)

# %% [markdown]
# ## Where it fails
#
# **The text may not hold the answer.** If 40 items have the same text, no model of text can tell them
# apart, and the best it can do is to find the right one 10 times in 40. That sets a **ceiling**.

# %% tags=["hide-input"]
for name, its in tested.items():
    found = whisper.misses(its, fitted[name]["ours"])
    page.say(
        f"On {name} the ceiling is {found['ceiling']:.3f}, so",
        f"{found['beyond any text']:.1%} of the fused search's misses are beyond any model of text. In",
        f"{found['no shared stem']:.0%} of its misses, the request shares no stem with the item.",
    )

# %% [markdown]
# Items with no text at all are worse. A third of the garments that `fashion-iq` asks for have none,
# and [our copy](../book/appendix/data.md) leaves those requests out. With them, its ceiling would
# be about two thirds.
#
# Those are the only misses that we can *prove* hopeless. Many more are so in practice: "blue, with
# short sleeves" fits hundreds of different texts, and the data counts only one as right. So a list
# that misses may still please her.
#
# **Negation.** "No stripes" is *about* stripes, so its embedding lies close to theirs, and BM25
# throws "no" away. We write some requests, and count how many of the top ten items have the word in
# question.

# %% tags=["hide-input"]
probes = {"a dress": "dress", "no dresses": "dress", "has stripes": "stripe"}
probes |= {"has no stripes": "stripe", "is floral": "floral", "anything but floral": "floral"}
probes |= {"is florral": "floral", "un vestido de encaje": "lace"}  # a slip, and "a lace dress"
asked = test.asking(list(probes))
tops = {name: serving.matches(matchers[name], asked).set_index("request") for name in shown}

# %% tags=["hide-input"]
item_texts = pd.Series(test.texts, test.items)
counts = {
    f'"{ask}": {word}': {
        name: sum(word in library_stems(text) for text in item_texts[top.loc[[ask], "item_id"]])
        for name, top in tops.items()
    }
    for ask, word in probes.items()
}
counts, ideal = pd.DataFrame(counts).T, [10, 0, 10, 0, 10, 0, 10, 10]
counts.index = [f"{label} (should be {n})" for label, n in zip(counts.index, ideal, strict=True)]
wrong = counts.sub(ideal, axis=0).abs()
_, axes = plt.subplots(figsize=(plots.WIDTH, 3.3))
sns.heatmap(wrong, annot=counts, cmap="Oranges", vmin=0, vmax=10, cbar=False, linewidths=1, ax=axes)
axes.tick_params(top=False, labeltop=True, labelbottom=False)
page.figure(
    axes,
    "Of each model's top ten, how many have the word after the colon. Darker is further from what it "
    "should be. The last two rows are a misspelling, and Spanish for a lace dress.",
    alt="A grid of counts from 0 to 10, with a row for each of eight requests and a column per model.",
)

# %% [markdown]
# A shop should turn "no dresses" into a filter, and not leave it to a similarity score. Misspellings
# and other languages need their own remedies too: a spelling checker, and an encoder that was trained
# on those languages.
#
# ## Common mistake: indexing the held-out requests
#
# It is natural to build the search index first, from every request on file, and split afterwards.

# %% tags=["build"]
every_row = np.arange(len(pairs))
print(f"expanded by every request: {recall_at_10(bm25(requests[valid], expand(every_row))):.3f}")
print(f"by the training requests: {recall_at_10(bm25(requests[valid], expand(train))):.3f}")

# %% [markdown]
# Each request has found a copy of itself. This is **leakage**, and no error message warns of it.
# When a simple model suddenly beats everything, look for the answers in its inputs.
#
# ## On your own shop
#
# Given [your own folder](../book/appendix/your-data.md), the chapter ends by suggesting ten items
# for each *open* request: a row of `requests.csv` with no `item_id`. It takes the model that was best
# on validation, and trains it again on every answered request. The slow models, such as `whisper`
# and `ours-large`, join in only if you name one as `export_model`.

# %% tags=["hide-input"]
made, asks = whisper.export(prepared, matchers), whisper.open_requests(shop)
page.explain_export(
    shop,
    made.file,
    f"It answers {page.count(len(asks), 'open request')} with available items, by {made.name}.",
)

# %% [markdown]
# ## Take-aways
#
# - Start with BM25, and give it the same training requests that the networks get.
# - An embedding is the masked mean of an encoder's token vectors. Try it untrained first, or you
#   will credit your training with what it already knew.
# - A two-tower model learns from a square of logits, with the positives on its diagonal. The choice
#   of negatives matters as much as the network.
# - Start from the embedding, learn a correction, and fuse the result with keywords.
# - Ask how many candidates were ranked. A score on short lists says little about a full catalogue.
#
# ## Check yourself
#
# <details><summary>
# Why can a two-tower model answer a request without running a network on any item?
# </summary>
#
# An item's vector does not depend on the request, so it is computed beforehand. A request needs one
# pass through its own tower, and a dot product with each stored vector.
#
# </details>
# <details><summary>
# A model wins 99% of lists of two. Will the right item be in the top ten of 100,000?
# </summary>
#
# Not usually, if its errors are spread evenly. It loses to 1% of the wrong items, which is about
# 1,000 of them.
#
# </details>
# <details><summary>When is <code>bm25-expanded</code> no help over <code>bm25</code>?</summary>
#
# When the right items are new. They have answered no training request, so nothing is added to their
# texts.
#
# </details>
#
# ## Exercises
#
# ### Exercise 1: `masked_mean_pool`
#
# An encoder gives a vector for each token. Short texts in a batch are padded to the length of the
# longest, and a mask has 1 for a real token and 0 for padding. Average each text's real tokens into
# one embedding. An empty text should get zeros. Do not scale the result to length 1.


# %% tags=["exercise", "remove-output"]
def masked_mean_pool(vectors, mask):
    """Tensors of texts × tokens × size, and texts × tokens. Return texts × size."""
    raise NotImplementedError


check(masked_mean_pool)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `mask[..., None]` lines up with the vectors. `clamp(min=1)` keeps a count from being zero.
#
# </details>


# %% tags=["hide-cell"]
def masked_mean_pool(vectors, mask):
    real = mask[..., None]
    return (vectors * real).sum(dim=1) / real.sum(dim=1).clamp(min=1)


check(masked_mean_pool)

# %% [markdown]
# ### Exercise 2: `info_nce`
#
# Write the contrastive loss, whose usual name is InfoNCE. Row $i$ of `items` is what request $i$
# wanted, and the other rows are its negatives. A score is a cosine, divided by the `temperature`. An
# item may be in the batch twice, and then must not count against itself.


# %% tags=["exercise", "remove-output"]
def info_nce(queries, items, ids, temperature):
    """Two tensors of batch × size, and each item's id. Return the mean loss over the queries."""
    raise NotImplementedError


check(info_nce)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Make the batch × batch scores, whose diagonal holds the right pairs. Where two ids match *off* the
# diagonal, fill in minus infinity. Then take `log_softmax` along each row.
#
# </details>


# %% tags=["hide-cell"]
def info_nce(queries, items, ids, temperature):
    unit = torch.nn.functional.normalize
    logits = unit(queries) @ unit(items).T / temperature
    is_copy = (ids[:, None] == ids) & ~torch.eye(len(ids), dtype=torch.bool)
    return -logits.masked_fill(is_copy, -torch.inf).log_softmax(dim=1).diagonal().mean()


check(info_nce)

# %% [markdown]
# Now put your loss to work. This class learns word vectors with it, and has no encoder at all. Any
# class with `fit` and `score` can join the chapter's comparison, so we can see how far words alone
# go. [Your own model](../book/appendix/your-model.md) shows how to enter one from a file.


# %%
class MyTowers:
    def fit(self, train):
        self.terms = TfidfVectorizer(max_features=2000, dtype=np.float32)
        self.terms.fit(train.requests + train.texts)
        self.words = nn.Parameter(0.1 * torch.randn(len(self.terms.vocabulary_), 128))
        asks, texts = self.terms.transform(train.requests), self.terms.transform(train.texts)
        rows, items = train.right.nonzero()  # the right pairs
        optimiser = torch.optim.Adam([self.words], lr=0.01)
        for batch in torch.randint(len(rows), (200, 256)).numpy():
            both = self.tower(asks[rows[batch]]), self.tower(texts[items[batch]])
            optimiser.zero_grad()
            info_nce(*both, torch.tensor(items[batch]), 0.1).backward()
            optimiser.step()

    def tower(self, tf_idf):
        return F.normalize(torch.tensor(tf_idf.toarray()) @ self.words)

    def score(self, pairs):  # requests × items
        asks, texts = (self.tower(self.terms.transform(t)) for t in (pairs.requests, pairs.texts))
        return asks @ texts.T


yours.enter(results, MyTowers, most_items=50_000)

# %% [markdown]
# ### Exercise 3: an experiment with the temperature
#
# Train new residual towers for three epochs at a temperature of 1, and again at 0.1. Which is
# better on validation, and why?
#
# <details><summary>Hint</summary>
#
# Repeat the last three lines of the cell that trains `residual`, with a loss of your own. Make a new
# `words` layer of zeros each time, or the second run will start from what the first one learnt.
#
# </details>

# %% tags=["hide-cell"]
from functools import partial

recalls = {}
for temperature in (1, 0.1):
    words = nn.Linear(len(terms.vocabulary_), width, bias=False)
    nn.init.zeros_(words.weight)
    fresh = nn.ModuleList([ResidualTower(words), ResidualTower(words)])
    print(f"temperature {temperature}", end=", ")
    scores = fit(fresh, partial(contrastive, temperature=temperature), *inputs, epochs=3, rate=2e-3)
    recalls[temperature] = recall_at_10(scores)
page.say(
    f"The better is {max(recalls, key=recalls.get)}. At a high temperature all negatives get the",
    "same share, nearly, so the loss spends little on the close ones, which decide a top ten.",
)

# %% tags=["remove-cell"]
results.save(output_dir)

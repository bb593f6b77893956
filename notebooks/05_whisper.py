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
# Sevegnani and others (2022), in *Contrastive Learning for Interactive Recommendation in Fashion*,
# propose two models that learn the link from past requests and the items that answered them. They
# call them Whisper and WhisperLite; neither is related to the speech model of that name. This
# chapter rebuilds **WhisperLite**, the one that did best on their own shop's data.
#
# **You will learn to**
#
# - search by keywords with BM25, the baseline for any text search;
# - train two small networks, on top of a frozen language model, to match requests with items;
# - see how the length of the candidate list changes what a result seems to say.
#
# **You need** dot products, and to know what training a neural network means.
# **Time:** about 30 minutes.
#
# ## Set-up
#
# The first cell holds everything that you can change when you re-execute the chapter.

# %% tags=["parameters"]
data: str = "fashion-iq"  # names or folders, comma-separated; the first is walked through
seed: int = 0  # fixes the split and the first model
n_seeds: int = 3  # how many times WhisperLite is trained
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/05_whisper"  # where metrics.csv goes
encoder: str = "sentence-transformers/all-MiniLM-L6-v2"  # a Hugging Face name, or a folder
epochs: int = 20  # passes over the training pairs
query: str = "a long floaty dress with flowers for a beach wedding"  # a request of your own

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from stylerec import chapter, page, plots
from stylerec.cache import cached
from stylerec.data import load_all
from stylerec.evaluation import ranking
from stylerec.pretrained import model_label, model_source
from stylerec.whisper.bm25 import bm25_scores
from stylerec.whisper.encoder import embed
from stylerec.whisper.lite import Embedded, WhisperLite, matching_loss
from stylerec.whisper.pairs import split_requests
from stylerec.words import stems

results = chapter.start(globals())
shop, *other_shops = load_all(data)
source = model_source(encoder)

# %% [markdown]
# ## Look at the requests
#
# Each example pairs a request with an item that answers it. We learn from the **training** pairs,
# make our choices on the **validation** pairs, and report on the **test** pairs. The split goes by
# a request's wording, so that a model cannot pass the test by remembering a sentence.

# %%
split = split_requests(shop, seed)
page.introduce(
    shop,
    f"{len(split.train.requests):,} requests train, {len(split.validation.requests):,} validate",
    f"and {len(split.test.requests):,} test. A test request must find its item among",
    f"{len(split.test.items):,}.",
)

# %% [markdown]
# How often do a request and its item use the same words? We compare **stems**, so that "sleeve" and
# "sleeves" match, and ignore words such as "the".


# %%
def shared_stems(pairs):
    found = zip(*pairs.right.nonzero(), strict=True)
    return np.array([len({*stems(pairs.requests[r])} & {*stems(pairs.texts[i])}) for r, i in found])


overlap = shared_stems(split.train)

# %% tags=["hide-input"]
_, axes = plt.subplots(figsize=(plots.WIDTH, 2.5))
sns.histplot(np.minimum(overlap, 10), discrete=True, stat="percent", ax=axes)
axes.set(xlabel="stems that a request shares with its item (10 at most)", ylabel="% of pairs")
axes.locator_params(axis="x", integer=True)
page.figure(
    axes,
    f"In {(overlap == 0).mean():.0%} of the training pairs, the request and its item have no stem "
    "in common. No keyword search can find those.",
    alt="A histogram of the number of stems that requests share with their items.",
)

# %% [markdown]
# ## Two ways to match, on a toy
#
# **BM25** gives an item points for each stem that it shares with the request: more for a rare stem,
# and fewer if the item's text is long. A **text encoder** is a pre-trained language model that
# turns a text into a vector, scaled to unit length, so that texts of like meaning have a large dot
# product. Try both on a made-up catalogue of three items.

# %%
toy_items = ["scarlet evening gown", "red cotton socks", "blue denim jacket"]
toy_request = "a red dress for a party"
by_words = bm25_scores([toy_request], toy_items)[0]
vectors = cached(embed, [toy_request, *toy_items], source, device)
by_meaning = vectors[1:] @ vectors[0]

# %% tags=["hide-input"]
page.table(pd.DataFrame({"item": toy_items, "BM25": by_words, "encoder": by_meaning}), index=False)
page.say(
    f'For "{toy_request}", BM25 picks the {toy_items[by_words.argmax()]}, and the encoder picks',
    f"the {toy_items[by_meaning.argmax()]}. The encoder throughout this run is",
    f"{model_label(source)}; the paper used the text half of CLIP, a model of text and pictures.",
)

# %% [markdown]
# ## Step 1: embed every text, once
#
# WhisperLite keeps the encoder **frozen**: training never changes it. Each text's vector, or
# *embedding*, can therefore be computed once and stored. That is what makes the model light.


# %%
def embedded(pairs):
    requests, items = (cached(embed, t, source, device) for t in (pairs.requests, pairs.texts))
    return Embedded(requests, items, pairs.right)


train, validation, test = embedded(split.train), embedded(split.validation), embedded(split.test)

# %% [markdown]
# ## Step 2: two towers
#
# Shoppers and catalogues write differently, so each side gets a small network of its own, called a
# **tower**. The score of a request $x$ and an item $z$ is the dot product of the towers' outputs:
#
# $$\text{score}(x, z) = f(\text{encoder}(x)) \cdot g(\text{encoder}(z))$$
#
# The item tower $g$ never sees the request. A shop can therefore run it over the catalogue at
# night, and answer a request by day with one pass through $f$ and one matrix product.
#
# ## Step 3: the loss
#
# The data holds only right answers, so wrong ones, or **negatives**, have to be made. In a shuffled
# batch of pairs, the other pairs' items will do. The paper's loss has two terms:
#
# - **binary cross-entropy** asks a yes-or-no question of one pair at a time: is this a match?
# - a **contrastive** term asks a multiple-choice question: which of the batch's items is mine?

# %%
page.source(matching_loss)

# %% [markdown]
# The paper does not give the contrastive term, its weight, the towers' sizes or the optimiser. Our
# choices are a softmax over the batch, equal weights, one hidden layer and the AdamW optimiser.
#
# After each **epoch**, or pass over the training pairs, we measure the **mean reciprocal rank**
# (MRR) on validation: 1 for a right item in first place, 1/2 in second, 1/3 in third, and so on.
# We keep the best epoch.


# %%
def fit_towers(train, validation):
    towers = [WhisperLite(epochs=epochs, seed=seed + n, device=device) for n in range(n_seeds)]
    return [cached(model.fit, train, validation) for model in towers]


lites = fit_towers(train, validation)

# %% tags=["hide-input"]
_, axes = plt.subplots()
for number, model in enumerate(lites):
    axes.plot(range(1, epochs + 1), model.validation_mrr, label=f"seed {seed + number}")
untrained = ranking.rank(validation.requests @ validation.items.T, validation.right)
start = ranking.reciprocal_rank(untrained).mean()
axes.axhline(start, color=plots.GREY, linestyle="--", label="the encoder alone")
axes.set(xlabel="epoch", ylabel="validation MRR", ylim=0)
axes.locator_params(axis="x", integer=True)
axes.legend(loc="lower right")
page.figure(
    axes,
    "The towers start from random weights, so they must first relearn what the encoder already "
    "knew. Whatever lies above the dashed line is what the shop's own pairs add. "
    f"Validation searches only {len(validation.items):,} items, so it is easier than the test.",
    alt="Validation MRR by epoch for each seed, and a dashed line for the untrained encoder.",
)

# %% [markdown]
# ## Results
#
# The paper's baselines are `random` and `bm25`. We add `zero-shot`, the encoder with no towers,
# which shows how much comes from training. Every model ranks the **whole catalogue** for each test
# request. `recall@10` is the share of right items that reach the top ten.
#
# We also score a **list of two**: the right item and one random wrong one. `precision@1` is how
# often the right one comes first. The paper does not say how long its lists were, but its random
# baseline has a precision@1 of 0.50, so about half of each list was right. A list of two is the
# simplest such list. The paper's other figures show that its lists were somewhat longer.


# %%
def evaluate(name, pairs, vectors, lites):
    shape = pairs.right.shape
    scores = {
        "random": [np.random.default_rng(seed).random(shape, dtype=np.float32)],
        "bm25": [bm25_scores(pairs.requests, pairs.texts)],
        "zero-shot": [vectors.requests @ vectors.items.T],
        "whisper-lite": (model.score(vectors.requests, vectors.items) for model in lites),
    }
    for model, runs in scores.items():
        ranks = [ranking.rank(run, pairs.right) for run in runs]
        results.add(name, model, "recall@10", [ranking.recall(r, 10) for r in ranks])
        results.add(name, model, "mrr", [ranking.reciprocal_rank(r) for r in ranks])
        results.add(name, model, "precision@1", [ranking.duel(r) for r in ranks], "list of two")


evaluate(shop.name, split.test, test, lites)

# %% tags=["hide-input"]
for other in other_shops:
    page.introduce(other)
    parts = split_requests(other, seed)
    fitted = fit_towers(embedded(parts.train), embedded(parts.validation))
    evaluate(other.name, parts.test, embedded(parts.test), fitted)
figure = plots.intervals(results.frame(shop.name), ["recall@10", "precision@1"], ["whisper-lite"])
figure.axes[0].set_title(f"all {len(split.test.items):,} items")
figure.axes[1].set_title("a list of two")
page.figure(
    figure,
    f"The same models on the same test requests of {shop.name}, judged two ways. Lines are 95% "
    f"bootstrap intervals over requests; WhisperLite is a mean over {page.count(n_seeds, 'seed')}.",
    alt="A dot and an interval for each of four models, in two panels. The table gives the values.",
)
page.results_table(results.frame())

# %% tags=["hide-input"]
for rival in ("bm25", "zero-shot"):
    gap = results.difference(shop.name, "whisper-lite", rival, "recall@10")
    page.say(page.compare("whisper-lite", rival, "recall@10", gap))
duel = results.get(shop.name, "whisper-lite", "precision@1", "list of two").value
found = results.get(shop.name, "whisper-lite", "recall@10").value
page.say(
    f"WhisperLite wins {duel:.0%} of the lists of two, and puts the right item in the catalogue's",
    f"top ten {found:.0%} of the time. Both are true: losing to {1 - duel:.0%} of the wrong items",
    f"means that, on average, {(1 - duel) * (len(split.test.items) - 1):,.0f} of them come first.",
    "A shopper sees the top of the whole catalogue, so that is the figure to plan by.",
)

# %% [markdown]
# On its private data, the paper's Table 3 gives a precision@1 of 0.763 for WhisperLite and 0.504
# for BM25. Our lists of two only approximate its protocol, so take this verdict as a rough one.

# %%
gap = results.difference(shop.name, "whisper-lite", "bm25", "precision@1", "list of two")
page.verdict(results, shop, "WhisperLite beats BM25 by 0.259 in precision@1", 0.259, gap)

# %% [markdown]
# ## Where it fails
#
# Split the test requests by whether they share a stem with their item. Those that share none are
# the reason for using a learnt model at all, and they are the harder group.

# %%
test_overlap = shared_stems(split.test)
runs = {
    "bm25": bm25_scores(split.test.requests, split.test.texts),
    "whisper-lite": lites[0].score(test.requests, test.items),
}
hits = pd.DataFrame({name: ranking.rank(run, test.right).rank <= 10 for name, run in runs.items()})
groups = hits.groupby(np.where(test_overlap == 0, "no shared stem", "some shared stems"))
page.table(groups.mean().add_suffix(" recall@10").assign(pairs=groups.size()))

# %% [markdown]
# A second weakness is **negation**. An encoder puts "no stripes" close to "stripes", since the two
# are about the same thing, and BM25 throws the word "no" away. We ask both ways, and count how many
# of the top ten items' texts mention stripes. A model that understood would go from many to none.


# %%
def top_ten(request):
    vector = cached(embed, [request], source, device)
    scores = {"bm25": bm25_scores([request], split.test.texts)}
    scores["whisper-lite"] = lites[0].score(vector, test.items)
    return pd.DataFrame({name: np.argsort(-s[0], kind="stable")[:10] for name, s in scores.items()})


striped = np.array(["stripe" in stems(text) for text in split.test.texts])
asks = ("has stripes", "has no stripes")
found = {f'"{ask}"': top_ten(ask).apply(lambda top: striped[top].sum()) for ask in asks}
page.table(pd.DataFrame(found).add_prefix("striped items of 10, for "))

# %% [markdown]
# ## Try a request of your own
#
# Set the `query` parameter and re-execute: the trained towers come from the cache. An item with no
# title is described here by its three rarest words.

# %% tags=["hide-input"]
words = pd.Series(split.test.texts).str.split().explode().dropna().rename("word").reset_index()
words = words.drop_duplicates().assign(count=lambda w: w.groupby("word")["word"].transform("size"))
rarest = words.sort_values("count", kind="stable").groupby("index").head(3)
titles = shop.column("title")[split.test.items].reset_index(drop=True)
names = titles.where(titles != "", rarest.groupby("index")["word"].agg(", ".join))
page.say(f'The best matches for "{query}":')
page.table(top_ten(query).head(5).map(names.get).rename(index=lambda place: place + 1))

# %% [markdown]
# ## Take-aways
#
# - Start with BM25. It needs no training, and it shows how much plain word overlap can do.
# - With the encoder frozen, each text is embedded once and only two small towers are trained.
# - Compare with the untrained encoder, or you will credit your training with what it already knew.
# - Ask how many candidates were ranked. A score on short lists says little about a full catalogue.
#
# ## Exercises
#
# **1.** What `recall@10` should `random` get? Work it out from the size of the catalogue, and
# compare it with the table.

# %% tags=["hide-cell"]
expected = min(1, 10 / len(split.test.items))  # each item has the same chance of a top-ten place
measured = results.get(shop.name, "random", "recall@10")
page.say(f"We expect {expected:.4f}, and measured {measured:.4f}.")

# %% [markdown]
# **2.** BM25 and WhisperLite make different mistakes. Add a multiple of BM25's scores to
# WhisperLite's, and find the best multiple. Which part of the data should you use for that?

# %% tags=["hide-cell"]
# Validation: choosing on the test requests would make the test figure too good.
keyword = bm25_scores(split.validation.requests, split.validation.texts)
learnt = lites[0].score(validation.requests, validation.items)
blends = {w: ranking.rank(learnt + w * keyword, validation.right) for w in (0, 0.05, 0.1, 0.3, 1)}
recalls = {f"{w:g}": ranking.recall(ranks, 10).mean() for w, ranks in blends.items()}
page.table(pd.DataFrame([recalls], index=["validation recall@10"]).rename_axis(columns="multiple"))

# %% tags=["remove-cell"]
results.save(output_dir)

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
# call them **Whisper** and **WhisperLite**; neither is related to the speech model of that name.
# We rebuild both, and then try to do better.
#
# **You will learn to**
#
# - search by keywords with BM25, the baseline for any text search;
# - train two networks to match requests with items, and choose the wrong answers that they learn
#   from;
# - see how the length of the candidate list changes what a result seems to say.
#
# **You need** [dot products and the softmax](../book/appendix/maths.md), and to know what training
# a neural network means. **Time:** about 50 minutes.
#
# ## Set-up
#
# The first cell holds everything that you can change when you re-execute the chapter.

# %% tags=["parameters"]
data: str = "fashion-iq,amazon-clothing"  # names or folders; the first is walked through
seed: int = 0  # fixes the split and the first model
n_seeds: int = 3  # how many times each model is trained, except Whisper, which is trained once
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/05_whisper"  # where the results and the export go
encoder: str = "auto"  # a hub name or a folder; auto is a MiniLM that can read your script
whisper_encoder: str = ""  # the one that Whisper fine-tunes; empty takes a copy of `encoder`
keywords: str = ""  # the categories that Whisper highlights; empty takes our list of clothes
epochs: int = 20  # WhisperLite's passes over the training pairs
whisper_epochs: int = 2  # and Whisper's
query: str = "a long floaty dress with flowers for a beach wedding"  # a request of your own
ks: list[int] = [10]  # lengths of list to score on the whole catalogue, beside 10
export_model: str = ""  # answers a shop's open requests; empty takes the best on validation

# %% tags=["hide-input"]
import matplotlib.pyplot as plt  # noqa: I001
import numpy as np
import pandas as pd
import seaborn as sns
import torch

from stylerec.book import chapter, insight, page, plots
from stylerec.book.exercises import check
from stylerec.chapters.whisper import (
    TABLES, compare, export, fit_runs, open_requests, prepare, validation_mrr,
)  # fmt: skip
from stylerec.data import load_all
from stylerec.evaluation import ranking
from stylerec.pretrained import model_label, model_source
from stylerec.whisper import protocols, serving
from stylerec.whisper.bm25 import bm25_scores
from stylerec.whisper.keywords import CATEGORIES, highlight
from stylerec.whisper.matchers import ExpandedBM25
from stylerec.whisper.study import MATCHERS
from stylerec.words import stems

# %% tags=["hide-input"]
results = chapter.start(globals())
settings = results.settings
shop, *other_shops = load_all(data, TABLES)

# %% [markdown]
# ## Look at the requests
#
# Each example pairs a request with an item that answers it. In our own words, one might pair "is
# darker, with shorter sleeves" with an item described as "shirt cotton crew logo". We learn from
# the **training** pairs, make our choices on the **validation** pairs, and report on the **test**
# pairs. The split goes by a request's wording, so no model can pass by remembering a sentence.


# %%
def introduce(prepared):
    train, validation, test = prepared.split.train, prepared.split.validation, prepared.split.test
    page.introduce(
        prepared.shop,
        f"{len(train.requests):,} requests train, {len(validation.requests):,} validate",
        f"and {len(test.requests):,} test. Validation searches {len(validation.items):,}",
        f"items, and the test {len(test.items):,}.",
    )


introduce(prepared := prepare(shop, settings))
study, test = prepared.study, prepared.split.test

# %% [markdown]
# How often do a request and its item use the same words? We compare **stems**, so that "sleeve" and
# "sleeves" match, and ignore words such as "the".


# %%
def shared_stems(pairs):
    found = zip(*pairs.right.nonzero(), strict=True)
    return np.array([len({*stems(pairs.requests[r])} & {*stems(pairs.texts[i])}) for r, i in found])


overlap = shared_stems(study.train)

# %% tags=["hide-input"]
_, axes = plt.subplots(figsize=(plots.WIDTH, 2.3))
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
# and fewer if the item's text is long. A text **encoder** is a pre-trained language model. It cuts
# a text into **tokens**, which are words or pieces of words, and gives each one a vector. Their
# mean, scaled to length 1, is the text's **embedding**. Texts of like meaning have embeddings with
# a large dot product. Try both on a made-up catalogue.

# %%
toy_items = ["scarlet evening gown", "red cotton socks", "blue denim jacket"]
toy_request = "a red dress for a party"
by_words = bm25_scores([toy_request], toy_items)[0]
by_meaning = study.frozen.vectors(toy_items) @ study.frozen.vectors([toy_request])[0]

# %% tags=["hide-input"]
page.table(pd.DataFrame({"item": toy_items, "BM25": by_words, "encoder": by_meaning}), index=False)
tuned_source = model_source(whisper_encoder)
page.say(
    f'For "{toy_request}", BM25 picks the {toy_items[by_words.argmax()]}, and the encoder picks',
    f"the {toy_items[by_meaning.argmax()]}. This run's encoder is {model_label(study.encoder)},",
    f"and Whisper starts from {model_label(tuned_source) if whisper_encoder else 'the same one'}.",
    "The paper used two larger encoders, named XLNet (for Whisper) and CLIP (for WhisperLite).",
)

# %% [markdown]
# ## The design: two towers
#
# Shoppers and catalogues write differently, so each side gets a network of its own on top of the
# encoder, called a **tower**. The item tower never sees the request. A shop can therefore run it
# over the catalogue at night, and answer a request by day with one matrix product.

# %% tags=["hide-input"]
boxes = {"request": (0, 1), "item's text": (0, 0), "one encoder, run\non each alone": (1.15, 0.5)}
boxes |= {"request tower": (2.4, 1), "item tower": (2.4, 0), "dot product\n= score": (3.6, 0.5)}
page.figure(
    plots.diagram(boxes, [(0, 2), (1, 2), (2, 3), (2, 4), (3, 5), (4, 5)], learnt=[3, 4]),
    "Both models train the two towers, in blue. Whisper trains the encoder as well, and WhisperLite "
    "leaves it as it came.",
    alt="A request and an item's text pass through one encoder, then through a tower each, and the "
    "two outputs meet in a dot product.",
)

# %% [markdown]
# ## Whisper: train everything
#
# Whisper first **highlights** the clothing categories in a request, to draw the model's attention
# to the kind of garment. The paper does not say how, so we put brackets round them.

# %%
page.say(highlight("Two dresses and a warm jacket, please", keywords or CATEGORIES))

# %% [markdown]
# Each tower is a **bi-LSTM**: a small network that reads the tokens' vectors in order, once
# forwards and once backwards. At each token it writes down a vector that sums up what it has read.
# We average those, and scale the result to length 1, so the score is a cosine. The encoder is
# **fine-tuned**, which means that training changes its weights too.
#
# The data holds only right answers, so wrong ones, or **negatives**, have to be made. Whisper gives
# each request one random item. Its loss is the cosine embedding loss:
#
# $$\text{loss} = \begin{cases} 1 - \cos & \text{for a right pair} \\
# \max(0, \cos) & \text{for a negative} \end{cases}$$
#
# It pulls a right pair's cosine up to 1, and pushes a wrong pair's down to 0, but no further.

# %%
(whisper,) = fit_runs(prepared, "whisper")

# %% [markdown]
# ## WhisperLite: train only the towers
#
# WhisperLite keeps the encoder **frozen**, so each text is embedded once and stored. Its towers are
# plain networks of two layers. Its loss has two terms:
#
# - **binary cross-entropy** asks a yes-or-no question of one pair at a time: is this a match?
# - a **contrastive** term asks a multiple-choice question: which of these items is mine?
#
# The paper does not give that term or its weight. We use equal weights, and a softmax over the
# items of the other pairs in the training batch. These **in-batch negatives** come free, by the
# hundred.
#
# With $s_j$ for the request's score with the batch's $j$th item, the contrastive term is
#
# $$-\log \frac{e^{s_\text{its own}}}{\sum_j e^{s_j}}$$
#
# Two requests in a batch may want the same item. We leave such an item out of the sum, so that
# neither is told that it is wrong. [The appendix](../book/appendix/method.md) lists our
# other choices, such as the sizes and the optimiser.

# %%
lites = fit_runs(prepared, "whisper-lite")  # one for each seed

# %% [markdown]
# ## Ours: correct the encoder, then add keywords
#
# WhisperLite's towers start from random weights, so they must first relearn what the encoder
# already knew. Our `residual` towers start *at* the encoder's embedding, and learn two corrections
# to it, with the contrastive term alone:
#
# $$\text{output} = \text{embedding} + \text{network}(\text{embedding})
# + \textstyle\sum \text{word vectors}$$
#
# Pairs of neighbouring words get a vector too.
#
# Networks and keyword searches make different mistakes, so `ours` is a weighted sum of the residual
# towers' score and four plain signals:
#
# - `bm25-expanded`: BM25, with each item's training requests added to its text;
# - BM25 on the titles alone;
# - shared runs of four letters, which also match parts of words;
# - `popularity`: how many training requests the item answered.
#
# The weights are fitted on validation, so a signal that does not help counts for little.

# %%
residuals = fit_runs(prepared, "residual")  # `ours` adds the weighted sum to these

# %% [markdown]
# After each **epoch**, or pass over the training pairs, every model is scored on validation, and
# keeps its best epoch. (The two longer curves level off by their last epoch. Whisper gets two
# epochs, and the companion page can try four.) The score is the mean reciprocal rank, **MRR**: 1 for
# a right item in first place, 1/2 in second, 1/3 in third, and so on.


# %% tags=["hide-input"]
_, axes = plt.subplots()
trained = {"whisper": whisper, "whisper-lite": lites[0], "residual": residuals[0]}
for (name, model), colour in zip(trained.items(), plots.PALETTE[2::-1], strict=True):
    curve = model.validation_mrr
    axes.plot(range(1, len(curve) + 1), curve, "o-", color=colour, markersize=3, label=name)
axes.axhline(
    validation_mrr(prepared, study.fit("zero-shot")),
    color=plots.GREY,
    ls="--",
    label="encoder alone",
)
axes.set(xlabel="epoch", ylabel="validation MRR", ylim=0)
axes.locator_params(axis="x", integer=True)
axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
times = ", ".join(f"{name} {model.seconds:.0f} s" for name, model in trained.items())
page.figure(
    axes,
    "The first seed of each model. Only what lies above the dashed line is a gain over the bare "
    f"encoder. Training took: {times}. The last two "
    "also need every text embedded, once.",
    alt="Validation MRR by epoch for three models, and a dashed line for the untrained encoder.",
)

# %% [markdown]
# ## Results
#
# The paper's baselines are `random` and `bm25`. We add `popularity`, and `zero-shot`, which is the
# encoder alone. And we add `bm25-expanded`, since it is only fair that BM25 should see the training
# requests too.
#
# Every model ranks the **whole catalogue** for each test request. `recall@10` is the share of right
# items that reach the top ten.


# %%
models = compare(prepared, results)  # scores every seed, and returns the first of each

# %% tags=["hide-input"]
tested = {shop.name: prepared}
for other in other_shops:
    introduce(tested.setdefault(other.name, prepare(other, settings.for_others)))
    compare(tested[other.name], results, [name for name in MATCHERS if name != "whisper"])
headline = results.frame(setting="").query("metric == 'recall@10'")
panels = headline.assign(metric="recall@10 on " + headline["dataset"])
page.figure(
    plots.intervals(panels, panels["metric"].unique(), ["ours"]),
    "Searching the whole catalogue. Lines are 95% bootstrap intervals over test requests. Whisper "
    f"has one seed, and is trained on {shop.name} only; the other trained models are means over "
    f"{page.count(n_seeds, 'seed')}.",
    alt="A dot and an interval for each model, in a panel per data set. A table gives the values.",
)
page.results_table(results.frame(setting=""))

# %% tags=["hide-input"]
for name in tested:
    times = 1 + np.array(results.lift(name, "ours", "bm25", "recall@10"))
    page.say(
        f"On {name}, ours finds {times[0]:.2f} times as many right items as bm25 (95% interval",
        f"{times[1]:.2f} to {times[2]:.2f}).",
    )
    for model in ("whisper-lite", "ours"):
        for rival in ("bm25", "bm25-expanded"):
            results.difference(name, model, rival, "recall@10")
page.say(
    "These are the paired differences in recall@10. One whose interval reaches zero may be luck."
)
page.differences_table(results.differences(), by_dataset=True)

# %% tags=["hide-input"]
found = results.frame(shop.name, "").query("metric == 'recall@10'").set_index("model")["value"]
gap = results.difference(shop.name, "whisper", "zero-shot", "recall@10")
outcome = "worse" if gap.high < 0 else "no better"
page.say(
    f"On {shop.name}, the best model finds the item for {found.max():.0%} of the requests. That is",
    "a floor on how useful it is, as other items in its list may suit her just as well.",
    f"On the test requests, Whisper, the costliest model, does {outcome} than the untrained encoder."
    if gap.low < 0
    else "",
    "Most of our gain over WhisperLite comes from the residual towers, and less from the added signals."
    if found["residual"] - found["whisper-lite"] > found["ours"] - found["residual"] > 0
    else "",
)
if (
    headline.pivot(index="dataset", columns="model", values="value").eval("popularity < random")
).any():
    page.say(
        "Popularity can fall below random. If every item has about as many requests, one with more",
        "in training has fewer left for the test.",
    )

# %% [markdown]
# ### Seen and unseen items
#
# An item that answered requests in training can be found by remembering them. A new arrival can be
# found only by its text. One average hides which of the two skills was tested.

# %% tags=["hide-input"]
rows = []
for name, its in tested.items():
    seen = its.split.test.items[its.split.test.right.indices].isin(its.split.train.items)
    for setting, count in (("seen items", seen.sum()), ("unseen items", (~seen).sum())):
        if count >= 30:
            label = f"{name}, {setting}: {count:,} pairs"
            rows.append(results.frame(name, setting).assign(metric=label, dataset=""))
        else:
            page.say(f"{name} has {count} test pairs with {setting}, which is too few to show.")
if rows:
    page.results_table(pd.concat(rows).query("model.str.match('bm25|whisper-lite|ours')"))

# %% [markdown]
# Those are `recall@10`. `bm25-expanded` can gain only on seen items, so what it is worth to a shop
# depends on how fast its stock turns over.

# %% [markdown]
# ## The paper's protocol: short lists
#
# The paper does not say how many candidates it ranks, but they appear to be few. Its random
# baseline puts a right item first half the time, so about half of each list must have been right,
# and its recall suggests one or two right items a list. The nearest simple protocol is a list of
# two: the right item and one random wrong one. We also try it with nine wrong ones.
#
# `precision@k` is the share of the top k places that hold a right item. With one right item it is
# just `recall@k` divided by k, so it *falls* as k grows. The table calls them P and R. NDCG is
# [chapter 0](00_start.ipynb)'s score, which gives more credit to higher places.

# %% tags=["hide-input"]
short = results.frame(shop.name).query("setting in ['list of two', 'list of ten']")
short["metric"] = short["metric"].str.replace("precision", "P").str.replace("recall", "R")
short["setting"] = short["setting"].str.replace("list of two", "of two").str.replace("list ", "")
wide = short.pivot_table("value", "model", ["setting", "metric"], sort=False)
order = [("of two", "P@1"), *(("of ten", f"{m}@{k}") for m in "PR" for k in range(1, 5))]
page.table(wide[[*order, ("of ten", "ndcg")]].rename_axis(index=None, columns=["list", None]))

# %% [markdown]
# These figures look far better than the whole catalogue's. To see why, let the list grow.

# %%
followed = ("random", "bm25", "whisper", "whisper-lite", "ours")
scores = {name: study.score(models[name], test) for name in followed}
lengths = [n for n in (2, 10, 30, 100, 300, 1000) if n < len(test.items)]
lists = {n: protocols.short_lists(test.right, n) for n in lengths}
first = {
    name: [
        ranking.recall(protocols.rank_in_lists(scores[name], lists[n]), 1).mean() for n in lengths
    ]
    for name in scores
}

# %% tags=["hide-input"]
axes = pd.DataFrame(first, lengths).plot(
    logx=True, marker="o", color=[plots.GREY, *plots.PALETTE[3::-1]]
)
axes.set(xlabel="items in the list", ylabel="right item comes first", ylim=(0, 1))
axes.set_xticks(lengths, map(str, lengths))
axes.minorticks_off()
won = ranking.pairwise_accuracy(ranking.rank(scores["whisper-lite"], test.right)).mean()
page.figure(
    axes,
    f"The same scores, on longer and longer lists. WhisperLite wins {won:.1%} of all possible lists "
    f"of two. So it loses to {1 - won:.1%} of the wrong items: in the whole catalogue, that is "
    f"{(1 - won) * (len(test.items) - 1):,.0f} of them, on average.",
    alt="Five curves that all fall towards zero as the list grows.",
)

# %% [markdown]
# A list of two rewards *rough* sorting: one random item is usually the wrong kind of garment
# altogether. The top of a catalogue needs *close* judgement, to beat the few dozen items that
# nearly fit. BM25 judges closely when words are shared, and otherwise can only guess. Whisper's
# loss asks only for rough sorting, since it stops pushing once a random item's cosine is down to
# zero. So watch for those two curves crossing. A shopper sees the top of the whole catalogue, so
# plan by that.
#
# On its private data, the paper's Table 3 gives a precision@1 of 0.763 for WhisperLite, 0.538 for
# Whisper and 0.504 for BM25. The last is no better than a coin toss. We test the two gaps, on lists
# that only approximate the paper's. A gap can shrink because the rival does better, so look at the
# table too.

# %%
for rival, name, claimed in (("bm25", "BM25", 0.259), ("whisper", "Whisper", 0.226)):
    gap = results.difference(shop.name, "whisper-lite", rival, "precision@1", "list of two")
    page.verdict(
        results, shop, f"WhisperLite beats {name} by {claimed} in precision@1", claimed, gap
    )

# %% [markdown]
# [The companion page](05_whisper_further.ipynb) takes the two models apart to see what causes the
# gap, and covers the paper's human study.
#
# ## Common mistake: indexing the test requests
#
# It is natural to build the search index first, from every request on file, and split afterwards.
# Here `bm25-expanded` is given the test requests in place of the training ones.

# %%
leaky = ExpandedBM25().fit(test).score(test)
too_good = ranking.recall(ranking.rank(leaky, test.right), 10).mean()
honest = results.get(shop.name, "bm25-expanded", "recall@10").value
page.say(f"With the leak, recall@10 is {too_good:.3f}. Without it, {honest:.3f}.")

# %% [markdown]
# Each request has found a copy of itself. This is **leakage**, and no error message warns of it.
# When a simple model suddenly beats everything, look for the answers in its inputs.
#
# ## Where it fails
# We write some requests for clothes ourselves, and count how many of the top ten items' texts have
# the word in question. The hard ones are **negations**: "no stripes" is *about* stripes, and BM25
# throws "no" away. A model that understood would go from many to none.

# %%
probes = {"a dress": "dress", "no dresses": "dress", "has stripes": "stripe"}
probes |= {"has no stripes": "stripe", "is floral": "floral", "anything but floral": "floral"}
probes |= {"is florral": "floral", "un vestido de encaje": "lace"}  # a slip, and "a lace dress"
asked = test.asking(list(dict.fromkeys([*probes, query])))
shown = ("bm25", "zero-shot", "whisper", "whisper-lite", "ours")
tops = {name: serving.matches(models[name], asked).set_index("request") for name in shown}

# %% tags=["hide-input"]
item_stems = pd.Series([set(stems(text)) for text in test.texts], test.items)
counts = {
    f'"{ask}": {word}': {
        name: sum(word in found for found in item_stems[top.loc[[ask], "item_id"]])
        for name, top in tops.items()
    }
    for ask, word in probes.items()
}
counts = pd.DataFrame(counts).T.assign(**{"(should be)": [10, 0, 10, 0, 10, 0, 10, 10]})
wrong = counts.sub(counts["(should be)"], axis=0).abs()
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
# A shop should turn "no dresses" into a filter, and not leave it to a similarity score.
# Misspellings and other languages need their own remedies too: a spelling checker, and an encoder
# that was trained on those languages.
#
# ## Try a request of your own
#
# Set the `query` parameter and re-execute: the trained models come from the cache. An item with no
# title is described here by its first word and its three rarest.

# %% tags=["hide-input"]
names = insight.item_names(test)
best = {name: tops[name].loc[[query], "item_id"][:5].map(names).tolist() for name in shown}
page.say(f'The best matches for "{query}":')
page.table(pd.DataFrame(best)[["bm25", "whisper-lite", "ours"]].rename(index=lambda n: n + 1))

# %% [markdown]
# ## On your own shop
#
# Given [your own folder](../book/appendix/your-data.md), the chapter ends by suggesting ten items
# for each *open* request: a row of `requests.csv` with no `item_id`. It takes the model with the
# best validation MRR. Testing is over, so that model is trained again on every answered request.

# %% tags=["hide-input"]
made, asks = export(prepared, models), open_requests(shop)
page.explain_export(
    shop,
    made.file,
    f"It answers {page.count(len(asks), 'open request')} with available items, by {made.name}.",
)

# %% [markdown]
# ## Take-aways
#
# - Start with BM25, and give it the same training requests that the networks get.
# - Compare with the untrained encoder, or you will credit your training with what it already knew.
# - Fine-tuning a large model is no gain in itself. It learns only what its loss asks for.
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
# one embedding. An empty text should get zeros.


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
# ### Exercise 3: an experiment with keywords
#
# Add a multiple of BM25's scores to WhisperLite's. Which of 0, 0.1, 0.3 and 1 gives the best
# `recall@10`? Should you use `study.validation` or `test` for this?
#
# <details><summary>Hint</summary>
#
# For some `pairs`, the scores are `bm25_scores(pairs.requests, pairs.texts)` and
# `lites[0].score(pairs)`. `ranking.rank(scores, pairs.right)` gives the ranks that `ranking.recall`
# takes.
#
# </details>

# %% tags=["hide-cell"]
pairs = study.validation  # choosing on the test requests would make the test figure too good
keyword, learnt = bm25_scores(pairs.requests, pairs.texts), lites[0].score(pairs)
blended = {w: ranking.rank(learnt + w * keyword, pairs.right) for w in (0, 0.1, 0.3, 1)}
recalls = {w: ranking.recall(ranks, 10).mean() for w, ranks in blended.items()}
best = max(recalls, key=recalls.get)
page.say(
    f"The best is {best}: validation recall@10 goes from {recalls[0]:.3f} to {recalls[best]:.3f}."
)

# %% tags=["remove-cell"]
results.save(output_dir)

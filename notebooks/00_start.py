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
# # 0. Start here
#
# A recommender makes an ordered list for each customer. Before you build a clever one, you need to
# be able to tell a good list from a bad one, and a real gain from a lucky one. In this chapter you
# write those tools from nothing. Every later result in the book rests on them.
#
# **You will learn to**
#
# - turn a log of clicks into a sparse matrix, and hide part of it as a test;
# - make a top-k list, and score it with recall and NDCG;
# - put a bootstrap interval round a score, and round the gap between two models.
#
# **You need** Python, and a little NumPy and pandas. **Time:** about 45 minutes.
#
# ## Set-up
#
# Every chapter is a program, and this page is what it printed. To run it yourself, and to do its
# exercises, first [get the book](../book/get.md). Its first cell holds the **parameters**: all that
# you may want to change.

# %% tags=["parameters"]
data: str = "boutique"  # names or folders, comma-separated; the first is walked through
seed: int = 0  # fixes every random choice, so that a run can be repeated
n_seeds: int = 1  # how many times a model is trained; this chapter's need only one
device: str = "auto"  # auto, cpu or cuda; this chapter runs on the CPU
output_dir: str = "outputs/00_start"  # where metrics.csv goes
k: int = 10  # the length of a list

# %% [markdown]
# Cells with a blue edge are the lesson. They use only well-known libraries, so you can copy them
# into a project of your own. Cells that load our package, `stylerec`, or that only draw and print,
# are folded on the site. A sentence with a grey bar at its left was written by this run's code.

# %% tags=["build"]
import numpy as np
import pandas as pd
from scipy import sparse

rng = np.random.default_rng(seed)

# %% tags=["hide-input"]
from pathlib import Path
from tempfile import TemporaryDirectory

import jupytext
import matplotlib.pyplot as plt
import papermill

from stylerec.book import chapter, page, plots
from stylerec.book.exercises import check
from stylerec.chapters import lessons
from stylerec.chapters.start import TABLES, compare, prepare
from stylerec.data import load_all
from stylerec.evaluation import intervals, ranking

results = chapter.start(globals())
shop, *other_shops = load_all(data, TABLES)
QUIETLY = {"kernel_name": "python3", "language": "python", "progress_bar": False}
QUIETLY["extra_arguments"] = ["--IPKernelApp.log_level=CRITICAL"]

# %% [markdown]
# ## The problem
#
# All that a shop knows of its customers' tastes is a **log**: a row each time someone looked at,
# liked or bought something. We call every such row a *click*.

# %% tags=["data"]
lesson = lessons.clicks(shop)
page.introduce(lesson.shop, lesson.note)
log = lesson.table  # an ordinary pandas table
log.head()

# %% [markdown]
# We want to show each customer a few items that she has not met, and would like. The log cannot say
# what she *would* like. So we play a trick: hide some of her clicks, make her a list from the rest,
# and look for the hidden items in it. Each one that we find is a **hit**.
#
# ## The idea, on a toy
#
# Hide two of a customer's dresses. Two models each make her a list of three.
#
# | | Place 1 | Place 2 | Place 3 | Share of the two found | Credit |
# |---|---|---|---|---|---|
# | credit for a hit here | 1 | 0.63 | 0.5 | | |
# | model A | **hit** | miss | miss | 1/2 | 1 |
# | model B | miss | miss | **hit** | 1/2 | 0.5 |
# | the ideal list | **hit** | **hit** | miss | 1 | 1.63 |
#
# Both models find half of her dresses. That share is their **recall**. But people look most at the
# top of a list, so A's is better, and it earns more credit. Divide by what the ideal list earns, and
# you have their **NDCG**: 1 / 1.63 = 0.61 for A, and 0.5 / 1.63 = 0.31 for B.
#
# ## Build it
#
# ### Step 1: the log as a sparse matrix
#
# Nearly every recommender starts from one table, with a row for each customer, a column for each
# item, and a 1 where she clicked it. Most of it is zeros, so we keep it **sparse**: SciPy stores
# only where the ones are. `pd.factorize` gives each id a row or column number.

# %% tags=["build"]
rows, user_ids = pd.factorize(log["user_id"], sort=True)
columns, item_ids = pd.factorize(log["item_id"], sort=True)
titles = log.groupby("item_id")["title"].first().to_numpy()  # in the order of the columns

clicks = sparse.csr_array((np.ones(len(log)), (rows, columns)))  # customers × items
clicks.data[:] = 1  # SciPy added up her repeated clicks on an item; count them once

filled = clicks.nnz / np.prod(clicks.shape)  # nnz is the number of non-zeros
print(f"{len(user_ids):,} customers × {len(item_ids):,} items, of which {filled:.1%} is ones")

# %% [markdown]
# ### Step 2: hide some items
#
# Each click has a one-in-five chance of being hidden. Models may learn only from the rest, `train`.
# We can test a customer if she has something on both sides.


# %% tags=["build"]
def hide(clicks, share, rng):
    rows, columns = clicks.nonzero()
    is_hidden = rng.random(len(rows)) < share
    return [
        sparse.csr_array((np.ones(part.sum()), (rows[part], columns[part])), clicks.shape)
        for part in (~is_hidden, is_hidden)
    ]


train, test = hide(clicks, 0.2, rng)
testable = (train.sum(axis=1) > 0) & (test.sum(axis=1) > 0)
shown, hidden = train[testable], test[testable]  # both are tested customers × items
print(f"{shown.shape[0]:,} customers to test, with {hidden.nnz:,} hidden clicks among them")

# %% [markdown]
# ### Step 3: a first model
#
# To us, a model is anything that gives a **score** for each customer and item, with higher for
# better. The simplest is **popularity**: an item's score is its number of customers, whoever is
# asking. It is our **baseline**, the simple thing that any other model must beat.

# %% tags=["build"]
counts = train.sum(axis=0)  # one per item; from train, as the hidden clicks must not count
popular = np.tile(counts, (shown.shape[0], 1))  # customers × items, with every row the same
pd.DataFrame({"title": titles, "customers": counts.astype(int)}).nlargest(3, "customers")

# %% [markdown]
# ### Step 4: mask, and take the top k
#
# Nearly every model gives high scores to what she has already clicked. Those can never be hits, and
# would waste her list. So we **mask** them with a score of minus infinity, and then take the `k`
# best of what is left.


# %% tags=["build"]
def top_k(scores, shown, k):
    scores = np.array(scores, dtype=float)  # a copy, so that the caller's scores survive
    scores[shown.nonzero()] = -np.inf
    return np.argsort(-scores, axis=1)[:, :k]  # customers × k column numbers, best first


def find_hits(scores, shown, hidden, k):
    lists = top_k(scores, shown, k)
    return np.take_along_axis(hidden.toarray(), lists, axis=1)  # customers × k; 1 for a hit


hits = find_hits(popular, shown, hidden, k)
her = np.abs(hits.sum(axis=1) - 2).argmin()  # to look at: the first customer with two hits or so
pd.DataFrame({"her list": titles[top_k(popular, shown, k)[her]], "hit": hits[her] > 0})

# %% [markdown]
# ### Step 5: recall
#
# Her recall is her hits over her hidden items. It depends on the length of the list, so the length
# goes in its name: recall@10 is for lists of ten.

# %% tags=["build"]
n_hidden = hidden.sum(axis=1).astype(int)  # one per customer
recall = hits.sum(axis=1) / n_hidden
print(f"recall@{k}: hers is {recall[her]:.3f}, and the mean is {recall.mean():.3f}")

# %% [markdown]
# ### Step 6: DCG, IDCG and NDCG
#
# A hit in place $r$ earns $1 / \log_2(1 + r)$. The curve is a convention: it falls fast at first,
# and then slowly. Her total is the *discounted cumulative gain*, **DCG**. The *ideal* DCG, **IDCG**,
# is what she would earn with her $n$ hidden items at the very top. A list holds only $k$ of them.
#
# $$\text{DCG} = \sum_{r=1}^{k} \frac{\text{hit}_r}{\log_2(1 + r)} \qquad
# \text{IDCG} = \sum_{r=1}^{\min(n,\,k)} \frac{1}{\log_2(1 + r)}$$
#
# The *normalised* DCG is DCG / IDCG. It lies between 0 and 1, however many items she has.


# %% tags=["build"]
def ndcg(hits, n_hidden):  # hits: customers × k
    k = hits.shape[1]
    credit = 1 / np.log2(1 + np.arange(1, k + 1))  # for places 1 to k
    dcg = hits @ credit
    idcg = credit.cumsum()[np.minimum(n_hidden, k) - 1]  # the first n credits, added up
    return dcg / idcg  # one per customer


popular_ndcg = ndcg(hits, n_hidden)
print(f"NDCG@{k}: hers is {popular_ndcg[her]:.3f}, and the mean is {popular_ndcg.mean():.3f}")

# %% tags=["hide-input"]
places = np.arange(1, hits.shape[1] + 1)
credit, is_hit = 1 / np.log2(1 + places), hits[her] > 0
_, axes = plt.subplots(figsize=(plots.WIDTH, 2.3))
bars = axes.bar(places, credit, color=np.where(is_hit, plots.BLUE, "#d4d4d4"))
axes.bar_label(bars, np.where(is_hit, [f"hit: {c:.2f}" for c in credit], ""), size=8)
axes.set(xlabel="place in her list", ylabel="credit for a hit", ylim=(0, 1.12))
axes.set_xticks(places[:: 1 + k // 25])
page.figure(
    axes,
    f"Her DCG is the blue bars: {credit[is_hit].sum():.2f}. She has "
    f"{page.count(n_hidden[her], 'hidden item')}, so her IDCG is the first "
    f"{page.count(len(credit[: n_hidden[her]]), 'bar')}: {credit[: n_hidden[her]].sum():.2f}.",
    alt="Bars that shrink from the first place to the last, with the places of her hits in blue.",
)

# %% [markdown]
# ### Step 7: the bootstrap
#
# With other customers we would have got another mean. How different might it be? We cannot fetch
# more customers, but we can imitate that. Draw as many as we have from the ones we have, at random
# and *with repeats*, and take their mean. Do that many times. This is the **bootstrap**.


# %% tags=["build"]
def bootstrap(values, rng, n_draws=2000):  # values: one per customer
    drawn = rng.integers(len(values), size=(n_draws, len(values)))  # draws × customers
    return values[drawn].mean(axis=1)  # one mean per draw


means = bootstrap(popular_ndcg, rng)
low, high = np.percentile(means, [2.5, 97.5])
print(f"NDCG@{k} is {popular_ndcg.mean():.3f}, with an interval from {low:.3f} to {high:.3f}")

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 2.6), sharex=True)
left.hist(popular_ndcg, bins=25, color=plots.GREY)
left.set(xlabel=f"one customer's NDCG@{k}", ylabel="customers")
right.hist(means, bins=25, linewidth=0)
right.axvspan(low, high, color=plots.ORANGE, alpha=0.3, zorder=0)
right.set(xlabel="the mean of a draw", ylabel="draws")
page.figure(
    figure,
    "Customers differ a great deal, and their mean far less: the scale of NDCG is the same in both. "
    "The middle 95% of the means is shaded.",
    alt="A wide histogram of customers' scores, and a narrow one of means on the same scale.",
)

# %% [markdown]
# That middle range is the **95% interval**. If you repeated the whole study with new customers, an
# interval made this way would hold the true mean about 95 times in 100.
#
# ### Step 8: the paired bootstrap
#
# Now for a rival: "customers who clicked this also clicked". `train.T @ train` counts, for every two
# items, the customers who clicked both. Divide each row by its item's customers, and add up the rows
# of the items that she has shown us.

# %% tags=["build"]
together = (train.T @ train).toarray()  # items × items
also = together / np.maximum(counts, 1)[:, None]  # row i: the share of i's customers who have j
personal = shown @ also  # customers × items
personal_ndcg = ndcg(find_hits(personal, shown, hidden, k), n_hidden)
print(f"NDCG@{k}: also-clicked {personal_ndcg.mean():.3f}, popularity {popular_ndcg.mean():.3f}")

# %% [markdown]
# Is that gap more than luck? Some customers are easy for both models, and some hard for both. To
# cancel that out, subtract customer by customer *first*, and bootstrap this **paired difference**.
# If its interval does not hold zero, luck alone is a poor explanation. For contrast, we also draw
# each model's customers separately, which is a mistake.

# %% tags=["build"]
paired = bootstrap(personal_ndcg - popular_ndcg, rng)
unpaired = bootstrap(personal_ndcg, rng) - bootstrap(popular_ndcg, rng)
for name, gaps in {"paired": paired, "unpaired": unpaired}.items():
    low, high = np.percentile(gaps, [2.5, 97.5])
    print(f"{name:>8}: from {low:+z.3f} to {high:+z.3f}, which is {high - low:.3f} wide")

# %% [markdown]
# The more alike two models are, the more the pairing helps. Without it you may throw away a real
# gain, because its interval seems to hold zero.
#
# ## Check it
#
# The book's library has the same tools, written another way. Each chapter gives both versions the
# same input, and stops with an error unless they agree. Here we first add a speck of noise to the
# scores, because the library gives tied items their average place, and `argsort` just picks one.

# %% tags=["check"]
untied = personal + 1e-9 * rng.random(personal.shape)
ranks = ranking.rank(untied, hidden, seen=shown)
found = find_hits(untied, shown, hidden, k)
np.testing.assert_allclose(found.sum(axis=1) / n_hidden, ranking.recall(ranks, k))
np.testing.assert_allclose(ndcg(found, n_hidden), ranking.ndcg(ranks, k))

_, low, high = intervals.paired_difference(personal_ndcg, popular_ndcg)  # other random draws
np.testing.assert_allclose(np.percentile(paired, [2.5, 97.5]), [low, high], atol=(high - low) / 8)
print("Recall, NDCG and the interval agree with the library's.")

# %% [markdown]
# The library never holds all the scores at once, but ranks a few hundred customers at a time. It
# also keeps its bootstrap draws, so that every interval after the first is one matrix product.
#
# ## Judge it
#
# Each chapter's comparison is one call. This one sets popularity against EASE, a stronger relative
# of "also clicked" that you will build in chapter 1. Its test is a little stricter than ours above:
# the customers that it tests are kept out of training altogether.

# %%
for each in [shop, *other_shops]:
    if each is not lesson.shop:
        page.introduce(each)
    gap = compare(prepare(each, results.settings), results)
    page.say(f"{each.name}:", page.compare("ease", "popularity", f"ndcg@{k}", gap))
page.results_table(results.frame(setting=""))

# %% [markdown]
# Every results table in the book reads like that one: a mean, then its 95% interval in brackets. In
# a chart that compares models, a source's method is orange, ours is blue, and any other is grey.
#
# ## Run it again
#
# You need not edit a parameter to change it. **papermill** executes a notebook from top to bottom,
# and first slips in a cell with your values, just below the parameters. Here it does so to a whole
# notebook of two cells, which we write as text, with `# %%` starting each cell.

# %%
tiny = '# %% tags=["parameters"]\nk = 10\n# %%\nprint(f"A list has {k} places.")'
with TemporaryDirectory() as folder:
    path = Path(folder, "tiny.ipynb")
    jupytext.write(jupytext.reads(tiny, "py:percent"), path)
    executed = papermill.execute_notebook(path, None, parameters={"k": 3}, **QUIETLY)
print(executed.cells[-1].outputs[0].text, end="")

# %% [markdown]
# To get this very page for lists of three, type this in [the book's folder](../book/get.md), and
# open `mine.ipynb`.
# [The manual](../book/appendix/running.md) has the rest of the tooling.
#
# ```bash
# papermill notebooks/00_start.ipynb mine.ipynb -p k 3
# ```
#
# ## Take-aways
#
# - Hide some clicks, learn from the rest, and mask what she has already seen.
# - Recall counts the hits. NDCG also rewards putting them early.
# - The bootstrap shows how much a mean owes to the luck of the sample.
# - Compare with a baseline, on the same customers, and bootstrap the paired difference.
#
# ## Exercises
#
# In the notebook, put your code in place of `raise NotImplementedError`, and run the cell. `check`
# calls your function on small inputs of its own, and shows any that it gets wrong.
#
# ### Exercise 1: `ndcg_at_k`
#
# At work you will often have one customer's list as plain Python. Score it, with no matrices. Take
# care over a customer who has more hidden items than the list has places.


# %% tags=["exercise", "remove-output"]
def ndcg_at_k(ranked, hidden, k):
    """`ranked` is a list of ids, best first, and may be longer than k. `hidden` is a set of ids."""
    raise NotImplementedError


check(ndcg_at_k)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `enumerate(ranked[:k], start=1)` gives each place with its item. The ideal list has a hit in each
# of its first `min(len(hidden), k)` places.
#
# </details>


# %% tags=["hide-cell"]
def ndcg_at_k(ranked, hidden, k):
    places = [place for place, item in enumerate(ranked[:k], start=1) if item in hidden]
    dcg = sum(1 / np.log2(1 + place) for place in places)
    idcg = sum(1 / np.log2(1 + place) for place in range(1, min(len(hidden), k) + 1))
    return dcg / idcg


check(ndcg_at_k)

# %% [markdown]
# ### Exercise 2: `paired_bootstrap`
#
# Write the whole test as one function that stands alone, with its own random generator and 2,000
# draws.


# %% tags=["exercise", "remove-output"]
def paired_bootstrap(a, b):
    """Two arrays, with one score per customer. Return (low, high) for the mean of a minus b."""
    raise NotImplementedError


check(paired_bootstrap)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Draw the customers' *numbers* once, and use the same numbers for both arrays. The interval runs
# from the 2.5th percentile of the draws' gaps to the 97.5th.
#
# </details>


# %% tags=["hide-cell"]
def paired_bootstrap(a, b):
    drawn = np.random.default_rng(0).integers(len(a), size=(2000, len(a)))
    gaps = a[drawn].mean(axis=1) - b[drawn].mean(axis=1)
    return np.percentile(gaps, [2.5, 97.5])


check(paired_bootstrap)

# %% [markdown]
# ### Exercise 3: an experiment with fewer customers
#
# Suppose that you could test only a quarter of these customers, or a sixteenth. Guess how much wider
# the interval of `personal_ndcg` would be, and then measure it.
#
# <details><summary>Hint</summary>
#
# `personal_ndcg[::4]` is every fourth customer. Give that to `bootstrap`.
#
# </details>

# %% tags=["hide-cell"]
for step in (1, 4, 16):
    some = personal_ndcg[::step]
    low, high = np.percentile(bootstrap(some, rng), [2.5, 97.5])
    print(f"{len(some):>5,} customers: the interval is {high - low:.3f} wide")
# The width goes as one over the square root of the number, so halving it takes four times as many.

# %% tags=["remove-cell"]
results.save(output_dir)

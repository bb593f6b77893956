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
# # 6. Completing a basket with a determinantal point process
#
# A shopper reaches the checkout with three things in her cart. What should the shop offer as a
# fourth? Its best-seller is a fair guess, unless she already has something just like it.
#
# A **determinantal point process** (DPP) gives a probability to every possible *set* of items. It
# favours sets whose items are popular and unlike one another. This chapter rebuilds the Bayesian
# low-rank DPP of Gartrell, Paquet and Koenigstein (2016), from a summary of their talk and from
# [their code](https://github.com/cgartrel/LowRankDPP.jl), and asks whether it completes baskets
# better than counting does.
#
# **You will learn to**
#
# - read a determinant as the volume that some items span, and so as a probability;
# - sample many plausible models, check the sampler, and average their predictions;
# - find what a model cannot express, and repair it.
#
# **You need** [vectors, determinants and gradients](../book/appendix/maths.md). **Time:** about 60
# minutes.
#
# ## Set-up
#
# The first cell holds everything that you can change when you re-execute the chapter.

# %% tags=["parameters"]
data: str = "baby-apparel,baby-3-category,belgian-retail"  # the first is walked through
seed: int = 0  # fixes the split and the first model
n_seeds: int = 3  # how many times each low-rank DPP is trained; once, above 1,000 items
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/06_dpp"  # where the results and the export go
rank: int = 30  # numbers per item; raised if a basket has more items than this
largest_basket: int = 80  # larger baskets are counted and left out
steps: int = 800  # gradient steps for the point estimates
n_samples: int = 100  # models kept from a chain, one every 15 steps; 8 at most, above 1,000 items
ks: list[int] = [1, 5, 10, 20]  # lengths of list to score; 5 is always among them
export_model: str = ""  # completes a shop's carts; empty takes the best on validation

# %% tags=["hide-input"]
from dataclasses import replace
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch

from stylerec.book import chapter, explorers, insight, page, plots, sentences
from stylerec.book.exercises import check
from stylerec.chapters import chains as diagnostics
from stylerec.chapters.cache import cached
from stylerec.chapters.dpp import TABLES, compare, export, fit_seeds, prepare, sample_from
from stylerec.data import load_all
from stylerec.data.clicks import binary_matrix
from stylerec.dpp import full_rank, sets
from stylerec.dpp.models import LowRankDPP
from stylerec.evaluation import ranking

# %% tags=["hide-input"]
results = chapter.start(globals())
settings = results.settings
shop, *other_shops = load_all(data, TABLES)

# %% [markdown]
# ## Look at the baskets
#
# We will test a model by hiding one item of a basket and showing it the rest, so a basket must have
# at least two items. A fifth of the baskets are set aside for that **test**. A few more form the
# **validation** set, on which we chose the models' settings.

# %%
baskets = prepare(shop, settings)
train = baskets.train
page.introduce(shop, sentences.about_baskets(baskets))

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 2.5))
sns.histplot(train.sizes, discrete=True, ax=left)
left.set(xlabel="items in the basket", ylabel="baskets")
shares = np.sort(train.counts)[::-1] / len(train)
right.plot(np.arange(1, len(shares) + 1), 100 * shares)
right.set(xlabel="items, most popular first", ylabel="% of baskets that hold it", ylim=0)
page.figure(
    figure,
    f"The training baskets. The median one has {np.median(train.sizes):.0f} items, and the "
    f"most popular item is in {shares[0]:.0%} of them.",
    alt="A histogram of basket sizes, beside a falling curve of the items' popularity.",
)

# %% [markdown]
# ## The idea: probability from volume
#
# Give each item a **trait vector**. Its *length* stands for the item's popularity, and the *angle*
# between two vectors for how different the items are. Here is a made-up shop with three items and
# two traits.

# %%
toy = pd.DataFrame({"white socks": [2.0, 0.0], "grey socks": [1.5, 0.5], "hat": [0.0, 1.0]}).T

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(plots.WIDTH, 2.6), sharex=True, sharey=True)
for panel, other in zip(panels, ["grey socks", "hat"], strict=True):
    a, b = toy.loc[["white socks", other]].to_numpy()
    panel.fill(*np.transpose([0 * a, a, a + b, b]), color=plots.ORANGE, alpha=0.35)
    for name, tip, lift in (("white socks", a, -0.25), (other, b, 0.12)):
        panel.arrow(0, 0, *tip, width=0.02, length_includes_head=True, color=plots.BLUE)
        panel.text(tip[0], tip[1] + lift, name, ha="center")
    panel.set(title=f"area = {abs(np.linalg.det([a, b])):g}", xlabel="trait 1", aspect="equal")
panels[0].set(ylabel="trait 2", xlim=(-0.3, 3.6), ylim=(-0.4, 1.4))
page.figure(
    figure,
    "Two similar items span a thin area. The hat has the shortest vector, yet it spans more "
    "with the white socks, because it points another way.",
    alt="Two parallelograms: a thin one for two pairs of socks, a wide one for socks and a hat.",
)

# %% [markdown]
# Stack the vectors as the rows of a matrix $V$, and let $V_A$ be the rows of the items in a basket
# $A$. The **determinant** $\det(V_A V_A^\top)$ is the *squared* length, area or volume that those
# rows span. A DPP makes the basket's probability proportional to it:
#
# $$P(A) = \frac{\det(V_A V_A^\top)}{\det(I + V^\top V)}$$
#
# The empty basket counts as 1. The denominator must be the sum of the numerator over every possible
# basket, and a theorem says that it is this one determinant, in which $I$ is the identity matrix.
# Its matrix is only traits × traits, so it is cheap. With three items we can list all eight
# baskets, and check.

# %%
V = toy.to_numpy()
subsets = [list(chosen) for size in range(4) for chosen in combinations(range(3), size)]
volumes = np.array([np.linalg.det(V[chosen] @ V[chosen].T) for chosen in subsets])
total = np.linalg.det(np.eye(2) + V.T @ V)

# %% tags=["hide-input"]
names = [" + ".join(toy.index[chosen]) or "(empty)" for chosen in subsets]
listing = {"basket": names, "squared volume": volumes, "probability": volumes / total}
page.table(pd.DataFrame(listing), index=False)
page.say(f"The squared volumes add up to {volumes.sum():g}, and the formula gives {total:g}.")

# %% [markdown]
# Two things follow. A hundred items make $2^{100}$ baskets, but one small determinant sums them
# all. And three vectors in a plane span no volume, so *a basket with more items than there are
# traits is impossible*. The number of traits is the **rank** of the matrix $V$, a different word
# from an item's rank in a list.
#
# **Try it.** Drag the two arrows, and watch the probabilities of a shop with just these two items.
# What is the most that you can make the *lift*, the pair's probability over what it would be if the
# items were independent?

# %% tags=["hide-input"]
explorers.vectors(toy.iloc[:2])

# %% [markdown]
# To see a DPP's character, let the items be the points of a grid, with similar vectors for close
# points, and draw a random set.

# %% tags=["hide-input"]
rng, grid = np.random.default_rng(seed), np.indices((30, 30)).reshape(2, -1).T
nearness = np.exp(-((grid[:, None] - grid[None, ::3]) ** 2).sum(axis=2) / 30)
drawn = sets.sample(torch.tensor(2 * nearness), rng)
alone = rng.choice(len(grid), len(drawn), replace=False)
figure, panels = plt.subplots(1, 2, figsize=(plots.WIDTH, 3))
for panel, points, title in zip(panels, (drawn, alone), ("a DPP", "independent"), strict=True):
    panel.scatter(*grid.T, s=1, color="#c9c9c9")
    panel.scatter(*grid[points].T, s=22, color=plots.BLUE)
    panel.set(title=title, aspect="equal")
    panel.axis("off")
page.figure(
    figure,
    f"{len(drawn)} points drawn each way. Independent draws leave clumps and holes. A DPP's points "
    "repel one another.",
    alt="Two grids of points. The chosen ones are evenly spread in one, and clumped in the other.",
)

# %% [markdown]
# ## Step 1: keep the rank low
#
# The original DPP learns a **kernel** $L = V V^\top$ directly. Its entry $L_{ij}$ is the dot
# product of items $i$ and $j$, and a basket's squared volume is the determinant of the rows and
# columns of $L$ for its items. An unrestricted $L$ has **full rank**, which amounts to as many
# traits as items. The authors' first idea is to use only a few dozen. We time one training step
# each way, on made-up catalogues.

# %% tags=["hide-input"]
sizes = np.array([500, 1000, 2000, 3000])
full, low = (np.array([insight.step_cost(n, k or n) for n in sizes]) for k in (None, 30))
costs = np.column_stack([1000 * full[:, 0], 1000 * low[:, 0], full[:, 1], low[:, 1]])
columns = pd.MultiIndex.from_product([["milliseconds", "megabytes of V"], ["full rank", "rank 30"]])
page.table(pd.DataFrame(costs, pd.Index(sizes, name="items"), columns).map("{:,.1f}".format))
powers = np.polyfit(np.log(sizes[1:]), np.log(full[1:]), 1)[0]
page.say(
    f"At full rank, time grows as the items to the power {powers[0]:.1f} (theory says 3), and V's size",
    f"to the power {powers[1]:.1f}. At rank 30, both grow no faster than the catalogue.",
    "At full rank and 100,000 items, one step would take about",
    f"{full[-1, 0] * (1e5 / sizes[-1]) ** 3 / 3600:.0f} hours.",
)

# %% [markdown]
# ## Step 2: find the best vectors
#
# We work with the formula in logarithms, writing $V_A$ for the rows of a basket's items.
# Its only matrices are as large as a
# basket, or as the rank.
#
# $$\log P(A) = \log\det(V_A V_A^\top) - \log\det(I + V^\top V)$$
#
# Training moves $V$ uphill on the log probability of the training baskets. A penalty on each
# vector's squared length, divided by the item's count, restrains the rare items, about which the
# data say least. The result, `dpp`, is a **point estimate**: the one $V$ that fits best.

# %%
points = fit_seeds(LowRankDPP, baskets)  # one for each seed

# %% [markdown]
# ## Step 3: keep many plausible answers
#
# Many other matrices explain the baskets almost as well as the best one. The Bayesian approach
# keeps them all, each weighted by how plausible it is. That weighting is the **posterior**. It
# combines the data with a **prior**, our belief before seeing any: here, that every entry of $V$ is
# normal around zero with variance $1/\gamma$. The number $\gamma$ has a prior of its own, so there
# is no penalty to tune. (The code calls it the `precision`, a statistician's word for 1 over a
# variance.) We cannot list every $V$, so we *sample* some, each in proportion to its plausibility,
# and average their predictions.

# %% tags=["hide-input"]
boxes = {"γ: how short\nvectors tend to be": (0, 0.6), "V: a vector\nfor each item": (1.5, 0.6)}
boxes |= {"the baskets\nthat we saw": (3, 1.1), "the next item\nfor a cart": (3, 0.1)}
page.figure(
    plots.diagram(boxes, [(0, 1), (1, 2), (1, 3)], learnt=[0, 1]),
    "The Bayesian DPP's story of how baskets arise. The blue boxes are unknown, and are sampled in "
    "turn: γ given V, then V given γ and the baskets.",
    alt="An arrow from gamma to V, and arrows from V to the seen baskets and to the next item.",
)

# %% [markdown]
# Given $V$, $\gamma$ can be drawn exactly, which is called a **Gibbs step**. To move $V$ we use
# stochastic gradient Hamiltonian Monte Carlo (**SGHMC**;
# [Chen, Fox and Guestrin, 2014](https://arxiv.org/abs/1402.4102)). Turn the log probability upside
# down, so that the plausible values of $V$ are valleys, and picture a ball in that landscape. The
# slope, estimated from a random batch of baskets, pulls it downhill. Friction slows it, and random
# kicks keep it moving. With the two in balance, it spends time in each place in proportion to that
# place's plausibility.
#
# With $g$ for that slope, $\eta$ for the size of a step, $\alpha$ for the friction and
# $\varepsilon$ for standard normal noise, each step changes the ball's velocity $u$, and then its
# position:
#
# $$u \leftarrow (1 - \alpha)\,u + \eta\, g + \sqrt{2 \alpha \eta}\;\varepsilon
# \qquad V \leftarrow V + u$$
#
# Here $g$ is the gradient of the log posterior of *all* the baskets, so the batch's mean gradient is
# multiplied by their number.
#
# Each run, or **chain**, starts at a point estimate. We discard its first steps, the *burn-in*, and
# then keep one position in every so many, the *thinning*, as a sample.

# %%
chains = [sample_from(point, baskets) for point in points]
compared = chains if len(chains) > 1 else [*chains, sample_from(points[0], baskets, offset=1)]
traces = [diagnostics.traces(chain) for chain in compared]

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 2.9))
for number, trace in enumerate(traces, start=1):
    left.plot(trace[diagnostics.FIT], linewidth=1, label=f"chain {number}")
short = {
    "burn_in": 1,
    "n_samples": 30,
    "thinning": 20,
    "batch_size": min(1 + len(train) // 10, 600),
}
short["start"] = chains[0].samples[-1]
for friction, colour in ((chains[0].friction, plots.BLUE), (0, plots.RED)):
    trial = cached(replace(chains[0], friction=friction, **short).fit, train)
    fit = diagnostics.traces(trial)[diagnostics.FIT]
    right.plot(20 * (1 + fit.index), fit, color=colour, label=f"friction {friction}")
left.set(xlabel="sample", ylabel="log probability per basket", title="after the burn-in")
right.set(xlabel="step", title="going on, with smaller batches")
left.legend(ncols=3, fontsize=8, columnspacing=1, loc="lower center")
left.margins(y=0.25)
right.legend()
page.figure(
    figure,
    "Trace plots. Chains that have settled wander round one shared level, with no trend. Without "
    "friction, nothing drains the energy that the batches' noise adds, and the ball flies off.",
    alt="Left: a jagged line per chain. Right: a level line with friction, a falling one without.",
)

# %% [markdown]
# Two numbers back up the eye. **R-hat** compares the spread between chains with the spread within
# them: it is 1 when they agree, and above 1.05 is a warning. The **effective sample size** is how
# many independent samples ours are worth, since neighbours resemble each other. We cannot check
# $V$'s own entries, because rotating all the vectors together changes every entry and no volume.
# So we check things that a rotation leaves alone.

# %%
checks = diagnostics.convergence(traces)

# %% tags=["hide-input"]
page.table(checks.assign(**{"effective samples": checks["effective samples"].round().astype(int)}))
doubtful = checks.index[checks["R-hat"] > 1.05]
page.say(
    f"That is from {len(traces) * len(traces[0])} samples in all.",
    f"The chains do not yet agree on the {'; '.join(doubtful)}. Angles move far more slowly than "
    "lengths, so trust what these chains say about single items more than about pairs. The "
    "companion page runs longer ones."
    if len(doubtful)
    else "No R-hat is above 1.05.",
)

# %% [markdown]
# The samples' spread tells us how sure the model is, which a point estimate cannot.

# %% tags=["hide-input"]
chances = np.array([sets.marginals(traits).cpu().numpy() for traits in chains[0].samples])
doubt, order = 100 * chances.std(axis=0) / chances.mean(axis=0), np.argsort(train.counts)
_, axes = plt.subplots(figsize=(plots.WIDTH, 2.5))
axes.scatter(np.maximum(train.counts, 1), doubt, s=12)
axes.set(
    xscale="log", xlabel="training baskets that hold the item", ylabel="uncertainty, %", ylim=0
)
axes.xaxis.set_major_formatter("{x:,.0f}")
axes.xaxis.set_minor_formatter(plt.NullFormatter())
page.figure(
    axes,
    "A dot is an item. Its uncertainty is the standard deviation, over the samples, of its chance of "
    f"being in a basket, relative to that chance: {doubt[order[:10]].mean():.0f}% for the ten rarest "
    f"items, and {doubt[order[-10:]].mean():.0f}% for the ten commonest.",
    alt="A scatter plot in which uncertainty falls as an item's count rises.",
)

# %% [markdown]
# ## Step 4: complete a cart
#
# Adding an item multiplies the cart's volume by the item's *height*: the part of its vector that
# sticks out of the space that the cart already spans. In the toy, with the white socks in the cart,
# the grey socks' height is 0.5 and the hat's is 1. So the next item's probability is its squared
# height, over the total for all items. `dpp-bayes` averages that over its samples, with
# [a small correction](../book/appendix/method.md) for their noise.
#
# ## The rivals
#
# The talk compares the DPP with four rivals. We add two baselines that only count.
#
# | Model | How it scores an item |
# |---|---|
# | `dpp-full-rank` | as above, with as many traits as items |
# | `poisson` | Poisson factorisation: a basket blends a few themes, each with its best-sellers |
# | `logistic-mf` | a dot product of the item's vector and the cart's, trained to answer yes or no |
# | `associative` | the surest rule that applies, such as "60% of baskets with *a* and *b* hold *c*" |
# | `popularity` | its count, whatever the cart holds |
# | `co-occurrence` | the share of each cart item's baskets that hold it too, added up |
#
# `logistic-mf` stands in for the talk's RecoMF, the Xbox store's recommender. That is a Bayesian
# factorisation, with a fitted vector for each user. Ours is a point estimate, and builds the cart's
# vector from its items.

# %%
models = compare(baskets, results)  # these, the DPPs above, and the two that come next

# %% [markdown]
# ## Where it fails: a DPP can only repel
#
# The area that two vectors span is greatest at a right angle, and even then the two items are at
# best independent. No angle makes them *more* likely together than apart. Do real baskets oblige? A
# pair's **lift** is how often it occurs, over how often it would if its items were independent.

# %%
common = train.matrix[:, np.argsort(-train.counts)[:50]]
together = (common.T @ common).toarray() / len(train)
by_chance = np.triu(np.outer(together.diagonal(), together.diagonal()), k=1)
lift = together[by_chance > 0] / by_chance[by_chance > 0]
beyond_luck = lift - 1 > 3 / np.sqrt(by_chance[by_chance > 0] * len(train))  # 3 standard errors

# %% tags=["hide-input"]
_, axes = plt.subplots(figsize=(plots.WIDTH, 2.6))
sns.histplot(np.minimum(lift, 6), binwidth=0.125, binrange=(0, 6), ax=axes)
axes.axvline(1, color=plots.RED, label="the most that a DPP can give")
axes.set(xlabel="lift of a pair (6 and above are drawn at 6)", ylabel="pairs of items")
axes.legend()
page.figure(
    axes,
    f"Pairs among the {len(together)} most popular items. A lift a little above 1 may be luck, or the "
    f"effect of some baskets being large. But {beyond_luck.mean():.0%} of the pairs are over three "
    "standard errors above it, and no DPP of this kind can express those.",
    alt="A histogram of the pairs' lifts, with a vertical line at a lift of one.",
)

# %% [markdown]
# Pairs far to the right of the line are things that go together, such as two products of one brand.
# The summary of the talk does not mention this limit. There are two ways round it.
#
# **Drop the symmetry.** A pair's determinant is $L_{11} L_{22} - L_{12} L_{21}$. When
# $L_{12} = L_{21}$, the second term is a square, and always subtracts. Give the two opposite signs,
# and it adds. `ndpp`, the nonsymmetric DPP of
# [Gartrell and others (2019)](https://arxiv.org/abs/1905.12962), allows that with two more matrices
# shaped like $V$, whose part of the kernel changes sign when the items swap:
# $L = V V^\top + B C^\top - C B^\top$.
#
# **Mix types of shopper.** Two products go together when the same type of person likes both. `ours`
# is a **mixture** of 64 DPPs, its *components*, with the same angles and their own lengths. Within
# a component, items repel. But the cart reveals the component, and so attracts its favourites. It has
# many numbers to learn, so it needs many baskets for each item. It is a lighter relative of the
# [mixture](https://arxiv.org/abs/1608.04245) that the authors went on to.

# %% tags=["hide-input"]
titles = shop.titles().str.slice(0, 70)
cart = train.items[baskets.validation.shown.matrix[[0]].indices]
page.say(f"The first validation cart holds: {'; '.join(titles[cart])}. Each model would add:")
shown = [name for name in ("popularity", "dpp-bayes", "ours") if name in models]
lists = {name: models[name][0].recommend_from({"cart": cart}, k=4) for name in shown}
offers = {name: found.set_index("rank")["item_id"].map(titles) for name, found in lists.items()}
page.table(pd.DataFrame(offers), index=False)

# %% [markdown]
# **Try it.** Fill a basket of your own. Watch how little the plain DPP's list moves.

# %% tags=["hide-input"]
explorers.basket({name: models[name][0] for name in ("dpp", "ours") if name in models}, titles)

# %% [markdown]
# ## Results
#
# For each test basket we hide one item at random, order every item that is not in the cart, and see
# where the hidden one lands. Higher is better on every measure.
#
# - `mpr`, the mean percentile rank, is 100 if the hidden item always comes first, and about 50 for
#   a random order.
# - `precision@5` is the authors' name for the share of baskets whose hidden item is in the top
#   five. Other chapters would call that recall.
# - `weighted-precision@5` weights each basket by 1/√(its hidden item's count), so that finding a
#   best-seller earns less.
# - `log-likelihood` is the log probability of the whole basket. Only the DPPs have one.
#
# The talk also uses data from the Microsoft Store, which is private.

# %% tags=["hide-input"]
tested = {shop.name: (shop, models)}
for other in other_shops:
    its = prepare(other, settings.for_others)
    page.introduce(other, sentences.about_baskets(its))
    tested[other.name] = (other, compare(its, results))

# %% tags=["hide-input"]
headline = results.frame(setting="")
panels = headline.query("metric == 'mpr'").assign(metric=lambda rows: rows["dataset"])
figure = plots.intervals(panels, list(tested), ["dpp", "dpp-bayes", "ndpp", "ours"])
figure.supxlabel("mean percentile rank", size=10)
page.figure(
    figure,
    "Completing the test baskets; note each panel's own scale. Lines are 95% bootstrap intervals over "
    f"baskets. The low-rank DPPs, in blue, are means over {page.count(n_seeds, 'seed')}. A catalogue of "
    f"over {full_rank.MAX_ITEMS:,} items gets one seed and eight samples, and leaves out "
    "the three costliest models.",
    alt="A dot and an interval for each model, in a panel per data set. The tables give the values.",
)

# %% tags=["hide-input"]
mpr = panels.pivot(index="dataset", columns="model", values="value")
for name, row in mpr.loc[list(tested)].iterrows():
    page.say(
        f"On {name}, dpp-bayes is {row['dpp-bayes'] - row['popularity']:+.2f} points from popularity,",
        f"and {row['dpp-bayes'] - row['co-occurrence']:+.2f} from co-occurrence.",
        f"The mixture is {row['ours'] - row['co-occurrence']:+.2f} from co-occurrence."
        if "ours" in tested[name][1]
        else "",
        "No basket there mixes sections, and section-popularity, the best-sellers of the cart's own "
        f"section, already scores {row['section-popularity']:.1f}. So most of the gaps are about that."
        if "section-popularity" in tested[name][1]
        else "",
    )

# %% tags=["hide-input"]
chosen = ["mpr", "precision@5", "weighted-precision@5", "log-likelihood"]
for name in tested:
    page.say(f"All the measures on {name}:")
    page.results_table(headline.query("dataset == @name and metric in @chosen"))

# %% tags=["hide-input"]
hits = results.frame(shop.name, "").query("metric.str.startswith('precision')")
hits = hits.pivot_table("value", "metric", "model", sort=False).rename(lambda m: int(m[10:]))
hits = hits[hits.columns.intersection(["popularity", "co-occurrence", "dpp-bayes", "ndpp", "ours"])]
axes = hits.plot(marker="o", xticks=hits.index, xlabel="k", ylabel="precision@k", ylim=0)
axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
page.figure(
    axes,
    f"How often the hidden item is among the first k, on {shop.name}.",
    alt="A rising curve for each of several models, as the list grows longer.",
)

# %% [markdown]
# Two intervals can overlap even when one model is reliably ahead, since some baskets are hard for
# every model. A **paired difference** in `mpr` compares the two on each basket, and cancels that
# out.

# %% tags=["hide-input"]
pairs = [
    ("dpp-bayes", "popularity"),
    ("dpp-bayes", "dpp"),
    ("ndpp", "dpp"),
    ("ours", "co-occurrence"),
]
for name, (_, fitted) in tested.items():
    for model, rival in pairs:
        if model in fitted:
            results.difference(name, model, rival, "mpr")
page.differences_table(gaps := results.differences(), by_dataset=True)
if (gaps.query("model == 'dpp-bayes' and rival == 'dpp'")["high"] < 0).all():
    page.say(
        "So with this many baskets, averaging does not help: dpp-bayes is a little behind the point",
        "estimate everywhere. What it buys here is a measure of doubt.",
    )

# %% [markdown]
# The summary of the talk gives no figures, but says that the DPP's MPR equalled or beat its four
# rivals'. We hold it to the strongest of them, and count a gap under half a point as equal.

# %% tags=["hide-input"]
for name, (its_shop, fitted) in tested.items():
    four = fitted.keys() & {"dpp-full-rank", "poisson", "logistic-mf", "associative"}
    best = max(four, key=lambda rival: results.get(name, rival, "mpr").value)
    claim = f"the Bayesian DPP's MPR is no worse than any rival's (here the strongest is {best})"
    gap = results.difference(name, "dpp-bayes", best, "mpr")
    page.verdict(results, its_shop, claim, 0, gap, "+.2f", tolerance=0.5)

# %% [markdown]
# Our rivals are our own builds, tuned for MPR, so they may be stronger than the authors' were.
# [The companion page](06_dpp_further.ipynb) varies the rank, and shrinks the training set to find
# where being Bayesian pays.
#
# ## Common mistake: hiding the last item
#
# It is tempting to hide each basket's last item, since that looks like "what came next". But files
# often list a basket in order of id, and ids often follow popularity.

# %%
whole = baskets.test.whole().matrix.sorted_indices()
last = binary_matrix(np.arange(whole.shape[0]), whole.indices[whole.indptr[1:] - 1], whole.shape)
rest = whole - last
ranks = ranking.rank(lambda some: models["popularity"][0].score(rest[some]), last, seen=rest)
fair = results.get(shop.name, "popularity", "mpr").value
page.say(
    f"Popularity's MPR is {ranking.percentile_rank(ranks).mean():.1f} when the highest id is hidden,",
    f"and {fair:.1f} when a random item is. The model is the same.",
)

# %% [markdown]
# The highest id tends to be a basket's rarest item, so this is a different and harder test, and its
# figures cannot be compared with anyone else's. Unless you know the true order, hide one at random.

# %% [markdown]
# ## What a DPP is good for: a varied set
#
# Predicting what people put together is a different job from *choosing* a varied set. For that, add
# the item with the greatest height, again and again. This **greedy** choice works with any vectors.
# Here the lengths come from `co-occurrence`'s scores for the cart above, and the angles from the
# letters in the titles.

# %%
offers = models["co-occurrence"][0].recommend_from({"cart": cart}, k=30)
names = titles[offers["item_id"]].reset_index(drop=True)
quality = offers["score"].to_numpy()[None] ** 0.15  # a small power puts more weight on variety
(varied,) = sets.greedy(sets.title_directions(names), quality, size=min(5, len(names)))
page.table(pd.DataFrame({"by score": names[:5], "by volume": names[varied].tolist()}), index=False)

# %% [markdown]
# ## On your own shop
#
# Given [your own folder](../book/appendix/your-data.md), the chapter ends by suggesting ten
# items for each unfinished basket in `carts.csv`. It takes the model with the best validation MPR.
# Testing is over, so that model is trained again on the held-out baskets too.

# %% tags=["hide-input"]
made = export(baskets, models)
n_carts = made.table["basket_id"].nunique() if made.model else 0
page.explain_export(
    shop,
    made.file,
    f"It completes {page.count(n_carts, 'open cart')} with available items, by {made.name}.",
    "A cart that is empty, or too large for a DPP, gets the best-sellers.",
)

# %% [markdown]
# ## Take-aways
#
# - In a DPP, length is popularity, angle is difference, and squared volume is probability.
# - A low rank keeps the cost small, and caps the size of a basket.
# - A plain DPP is a tool for variety. To predict what goes together, first try counting.
# - Check a sampler with several chains, on quantities that mean something.
# - Before you trust a model, ask what it cannot express, and look for that in the data. No amount
#   of careful inference makes up for it.
#
# ## Check yourself
#
# <details><summary>
# Two items have the same vector. How likely is a basket that holds both?
# </summary>
#
# It is impossible. The two vectors span no area, so the determinant is zero.
#
# </details>
# <details><summary>
# Two chains end with quite different matrices V. Has the sampler failed?
# </summary>
#
# Not necessarily. One may be a rotation of the other, which is the same model. Compare
# probabilities, lengths or angles.
#
# </details>
# <details><summary>Why is the batch's mean gradient multiplied by the number of baskets?</summary>
#
# The posterior depends on all the baskets. Without that factor the sampler would act as if it had
# seen only one, and would be far too unsure.
#
# </details>
#
# ## Exercises
#
# ### Exercise 1: `next_item_probs`
#
# Complete a basket. An item's chance of coming next is in proportion to the determinant of the
# kernel for the basket with that item added.


# %% tags=["exercise", "remove-output"]
def next_item_probs(V, basket):
    """V is an array of items × rank, and `basket` a list of rows. Return a chance for each item."""
    raise NotImplementedError


check(next_item_probs)

# %% [markdown]
# <details><summary>Hint</summary>
#
# The kernel of some rows is `V[rows] @ V[rows].T`, and `np.linalg.det` will do. For a quicker way,
# take from every vector its shadow on the basket's vectors, and square the length that is left.
#
# </details>


# %% tags=["hide-cell"]
def next_item_probs(V, basket):
    axes, _ = np.linalg.qr(V[basket].T)  # rank × basket: unit vectors that span the basket's
    heights = ((V - V @ axes @ axes.T) ** 2).sum(axis=1)  # 0 for the basket's own items
    return heights / heights.sum()


check(next_item_probs)

# %% [markdown]
# ### Exercise 2: `sghmc_step`
#
# Write one step of the sampler, from its equation in this chapter. The check runs it on a Gaussian,
# where the right answer is known.


# %% tags=["exercise", "remove-output"]
def sghmc_step(position, velocity, gradient, size, friction, rng):
    """Three arrays, η, α and a NumPy generator. Return the new (position, velocity)."""
    raise NotImplementedError


check(sghmc_step)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `gradient` is $g$, and already points towards more plausible values. Every entry needs its own
# noise: `rng.normal(size=position.shape)`.
#
# </details>


# %% tags=["hide-cell"]
def sghmc_step(position, velocity, gradient, size, friction, rng):
    noise = np.sqrt(2 * friction * size) * rng.normal(size=position.shape)
    velocity = (1 - friction) * velocity + size * gradient + noise
    return position + velocity, velocity


check(sghmc_step)

# %% [markdown]
# ### Exercise 3: an experiment with lengths
#
# Is a vector's length really its item's popularity? Find the Spearman (rank) correlation between
# `train.counts` and the lengths of the rows of $V$.
#
# <details><summary>Hint</summary>
#
# $V$ is the tensor `points[0].samples[0]`. A pandas Series has `corr(other, method="spearman")`.
#
# </details>

# %% tags=["hide-cell"]
lengths = pd.Series(points[0].samples[0].norm(dim=1).cpu().numpy())
link = lengths.corr(pd.Series(train.counts), method="spearman")
page.say(f"It is {link:.3f}. An item that repels others must be longer to be as popular.")

# %% tags=["remove-cell"]
results.save(output_dir)

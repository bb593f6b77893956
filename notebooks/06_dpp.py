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
# favours sets whose items are popular and unlike one another. This chapter rebuilds the low-rank
# Bayesian DPP of
# Gartrell, Paquet and Koenigstein (2016), from a summary of their talk and from
# [their code](https://github.com/cgartrel/LowRankDPP.jl), and asks
# whether it completes baskets better than counting does.
#
# **You will learn to**
#
# - read a determinant as the volume that some items span, and so as a probability;
# - fit one best model, then sample many plausible ones and average them;
# - judge a basket model by hiding an item and seeing where it ranks.
#
# **You need** vectors, dot products and the idea of a gradient. **Time:** about 30 minutes.
#
# ## Set-up
#
# The first cell holds everything that you can change when you re-execute the chapter.

# %% tags=["parameters"]
data: str = "baby-apparel"  # names or folders, comma-separated; the first is walked through
seed: int = 0  # fixes the split and the first model
n_seeds: int = 3  # how many times each DPP is trained
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/06_dpp"  # where metrics.csv goes
rank: int = 30  # numbers per item; raised if a basket has more items than this
largest_basket: int = 80  # larger baskets are counted and left out
steps: int = 1500  # gradient steps for the point estimate
n_samples: int = 100  # models kept from the sampler

# %% tags=["hide-input"]
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from stylerec import chapter, page, plots
from stylerec.cache import cached
from stylerec.data import Clicks, load_all
from stylerec.dpp import kernel, sghmc
from stylerec.dpp.models import BayesianDPP, LowRankDPP
from stylerec.evaluation import ranking
from stylerec.evaluation.splits import fixed_parts, split_users
from stylerec.recommenders.baselines import CoOccurrence, Popularity

results = chapter.start(globals())
shop, *other_shops = load_all(data)

# %% [markdown]
# ## Look at the baskets
#
# We will test a model by hiding one item of a basket and showing it the rest, so a basket must
# have at least two items. A fifth of the baskets are set aside for that **test**. A few more form
# the **validation** set, on which we chose the models' settings.


# %%
def prepare(shop):
    every = Clicks.from_table(shop["baskets"], shop.item_ids, by="basket_id")
    usable = every.rows(every.sizes <= largest_basket).filtered(min_items=2)
    fixed = fixed_parts(shop["baskets"], "basket_id", usable.users)
    split = split_users(usable, validation=0.08, test=0.2, hidden=0, seed=seed, fixed=fixed)
    page.introduce(
        shop,
        f"It has {len(every.items):,} items. Of its {len(every):,} baskets we leave out",
        f"{(every.sizes < 2).sum():,} with one item and {(every.sizes > largest_basket).sum():,}",
        f"with over {largest_basket}. Then {len(split.train):,} train,",
        f"{len(split.validation):,} validate and {len(split.test):,} test.",
    )
    return split, max(rank, int(usable.sizes.max()))


split, used_rank = prepare(shop)

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2)
sns.histplot(split.train.sizes, discrete=True, ax=left)
left.set(xlabel="items in the basket", ylabel="baskets")
shares = np.sort(split.train.counts)[::-1] / len(split.train)
right.plot(np.arange(1, len(shares) + 1), 100 * shares)
right.set(xlabel="items, most popular first", ylabel="% of baskets that hold it", ylim=0)
page.figure(
    figure,
    f"The training baskets. The median one has {np.median(split.train.sizes):.0f} items, and the "
    f"most popular item is in {shares[0]:.0%} of them.",
    alt="A histogram of basket sizes, beside a falling curve of the items' popularity.",
)

# %% [markdown]
# ## The idea: volume is probability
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
# $A$. The determinant $\det(V_A V_A^\top)$ is the *squared* length, area or volume that those rows
# span. A DPP makes the basket's probability proportional to it:
#
# $$P(A) = \frac{\det(V_A V_A^\top)}{\det(I + V^\top V)}$$
#
# The denominator, in which $I$ is the identity matrix, is the sum of the numerator over every
# possible basket. With three items we can list all eight baskets and check that.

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
# all. And three vectors in a plane span no volume, so **a basket with more items than there are
# traits is impossible**. The number of traits is called the **rank**, and it must be at least the
# size of the largest basket.
#
# ## Step 1: find the best vectors
#
# This is the library's version of the formula, in logarithms. Baskets of one size are handled
# together.

# %%
page.source(kernel.log_probability)

# %% [markdown]
# Training moves $V$ uphill on the log probability of the training baskets. A penalty on each
# vector's squared length, divided by the item's count, restrains the rare items, about which the
# data say least. The result is a **point estimate**: the one $V$ that fits best.


# %%
def fit_dpps(kind, train, rank, **extra):
    settings = {"rank": rank, "steps": steps, "device": device, **extra}
    return [cached(kind(seed=seed + n, **settings).fit, train) for n in range(n_seeds)]


points = fit_dpps(LowRankDPP, split.train, used_rank)
page.say(f"The model learns {used_rank} traits for each of {len(split.train.items):,} items.")

# %% [markdown]
# ## Step 2: keep many plausible answers
#
# Many other matrices explain the baskets almost as well as the best one. The Bayesian approach
# keeps them all, each weighted by how plausible it is. That weighting is the **posterior**. It
# combines the data with a **prior**, our belief before seeing any: here, that every entry of $V$
# is normal around zero with variance $1/\gamma$. The number $\gamma$ is learnt too, by drawing
# it afresh at each step given the current $V$, so there is no penalty to tune.
#
# To draw from the posterior we use **stochastic gradient Hamiltonian Monte Carlo** (SGHMC;
# [Chen, Fox and Guestrin, 2014](https://arxiv.org/abs/1402.4102)). Picture a ball in a landscape
# whose valleys are the plausible values of $V$. The slope, estimated from a random batch of
# baskets, pulls it downhill. Friction slows it, and random kicks keep it moving. With the two in
# balance, it spends time in each place in proportion to that place's plausibility.

# %%
page.source(sghmc.sghmc_step)

# %% [markdown]
# Each run, or **chain**, starts at a point estimate. We discard its first steps, and then keep
# every fifteenth position as a sample.

# %%
chains = fit_dpps(BayesianDPP, split.train, used_rank, n_samples=n_samples)

# %% tags=["hide-input"]
_, axes = plt.subplots()
baskets = split.train.matrix[:10_000]
for number, model in enumerate(chains):
    fit = [kernel.log_probability(traits, baskets).mean().item() for traits in model.samples]
    axes.plot(fit, linewidth=1, label=f"chain {number + 1}")
best_fit = points[0].log_likelihood(baskets).mean()
axes.axhline(best_fit, color=plots.GREY, linestyle="--", label="point estimate")
axes.set(xlabel="sample", ylabel="log probability per training basket")
axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
page.figure(
    axes,
    "A trace plot. Chains that have settled wander round one shared level, with no trend. A "
    "sample should fit the training baskets a little worse than the point estimate, as that is "
    "the best fit by construction.",
    alt="One jagged line per chain, and a dashed line for the point estimate.",
)

# %% [markdown]
# ## Step 3: complete a cart
#
# Adding an item multiplies the cart's volume by the item's *height*: the part of its vector that
# sticks out of the space that the cart already spans. So the next item's probability is its
# squared height, over the total for all items. The Bayesian model averages this over its samples.

# %%
page.source(kernel.next_item)

# %% [markdown]
# Two baselines need no training beyond counting. `popularity` ignores the cart. `co-occurrence`
# asks, for each item in the cart, what share of that item's baskets also hold the candidate, and
# adds up those shares.


# %%
def fit_baselines(train):
    return {"popularity": [Popularity().fit(train)], "co-occurrence": [CoOccurrence().fit(train)]}


models = fit_baselines(split.train) | {"dpp": points, "dpp-bayes": chains}

# %% tags=["hide-input"]
titles, cart = shop.titles(), split.validation.shown.matrix[[0]].indices
cart = split.train.items[cart]
page.say(f"A validation cart holds: {'; '.join(titles[cart])}. Here is what each model would add.")
lists = {name: runs[0].recommend_from({"cart": cart}, k=4) for name, runs in models.items()}
offers = {name: found.set_index("rank")["item_id"].map(titles) for name, found in lists.items()}
page.table(pd.DataFrame(offers).drop(columns="dpp").reset_index(), index=False)
if set(offers["dpp-bayes"]) == set(offers["popularity"]):
    page.say("The DPP offers just the best-sellers: nothing in this cart pushes them away.")

# %% [markdown]
# ## Results
#
# For each test basket we hide one item at random, rank every item that is not in the cart, and
# see where the hidden one lands. Higher is better on all three measures.
#
# - `mpr`, the mean percentile rank, is 100 if the hidden item always comes first, and about 50
#   for a random order.
# - `precision@5` is the authors' name for the share of baskets whose hidden item is in the top
#   five.
# - `log-likelihood` is the log probability of the whole basket. Only the DPPs have one.


# %%
def evaluate(name, models, test):
    for model, runs in models.items():
        ranks = [ranking.rank_hidden(run.score, test) for run in runs]
        results.add(name, model, "mpr", [ranking.percentile_rank(r) for r in ranks])
        results.add(name, model, "precision@5", [ranking.recall(r, 5) for r in ranks])
        if model.startswith("dpp"):
            whole = test.whole().matrix
            results.add(name, model, "log-likelihood", [run.log_likelihood(whole) for run in runs])


evaluate(shop.name, models, split.test)

# %% tags=["hide-input"]
for other in other_shops:
    parts, other_rank = prepare(other)
    fitted = fit_baselines(parts.train)
    fitted["dpp"] = fit_dpps(LowRankDPP, parts.train, other_rank)
    fitted["dpp-bayes"] = fit_dpps(BayesianDPP, parts.train, other_rank, n_samples=n_samples)
    evaluate(other.name, fitted, parts.test)
page.figure(
    plots.intervals(results.frame(shop.name, ""), ["mpr", "precision@5"], ["dpp", "dpp-bayes"]),
    f"Completing the test baskets of {shop.name}. Lines are 95% bootstrap intervals over baskets; "
    f"the DPPs' figures are means over {page.count(n_seeds, 'seed')}.",
    alt="A dot and an interval for each of four models on two measures. The table gives the values.",
)
page.results_table(results.frame(setting=""))

# %% [markdown]
# Two intervals can overlap even when one model is reliably ahead, since some baskets are hard for
# every model. A **paired difference** compares the two on each basket, which cancels that out.

# %%
for rival in ("popularity", "co-occurrence", "dpp"):
    gap = results.difference(shop.name, "dpp-bayes", rival, "mpr")
    page.say(page.compare("dpp-bayes", rival, "mpr", gap))

# %% [markdown]
# Our source is a summary of the authors' talk. It reports that the DPP matched or beat four other
# systems on MPR, but gives no figures, and neither counting baseline is among the four. So these
# results neither confirm nor contradict it.
#
# ## Where it fails: a DPP can only repel
#
# The area that two vectors span is greatest at a right angle, and then the two items are simply
# independent. No angle makes them *more* likely together than apart. Do real baskets oblige? A
# pair's **lift** is how often it occurs, over how often it would if its items were independent.

# %%
common = split.train.matrix[:, np.argsort(-split.train.counts)[:50]]
together = (common.T @ common).toarray() / len(split.train)
alone = together.diagonal()
pairs = np.triu(np.outer(alone, alone), k=1) > 0
by_chance = np.outer(alone, alone)[pairs]
lift = together[pairs] / by_chance
beyond_luck = lift - 1 > 3 / np.sqrt(by_chance * len(split.train))  # three standard errors

# %% tags=["hide-input"]
axes = sns.histplot(np.minimum(lift, 6), binwidth=0.125, binrange=(0, 6))
axes.axvline(1, color=plots.RED, label="the most that a DPP can give")
axes.set(xlabel="lift of a pair (6 and above are drawn at 6)", ylabel="pairs of items")
axes.legend()
page.figure(
    axes,
    f"Pairs among the {len(alone)} most popular items. {(lift > 1).mean():.0%} of them have a lift "
    f"above 1, and {beyond_luck.mean():.0%} are further above it than luck would explain. No DPP of "
    "this kind can express those.",
    alt="A histogram of the pairs' lifts, with a vertical line at a lift of one.",
)

# %% [markdown]
# Pairs to the right of the line are things that go together, such as two products of one brand, and
# they are just what `co-occurrence` uses. A DPP is a good tool for *choosing a varied set*.
# Predicting what people put together is a different job.
#
# ## Take-aways
#
# - In a DPP, length is popularity, angle is difference, and squared volume is probability.
# - A low rank keeps the cost small, and caps the size of a basket.
# - Sampling replaces one best model with many plausible ones. Whether that pays is a question for
#   the test set.
# - Before you trust a model, ask what it cannot express, and look for that in the data.
#
# ## Exercises
#
# **1.** In the toy shop, the cart holds the white socks. Work out by hand the probability that the
# next item is the hat. Then check it against the table of baskets.

# %% tags=["hide-cell"]
# The white socks lie along trait 1, so an item's height is its trait 2.
heights = toy.loc[["grey socks", "hat"], 1] ** 2
from_table = volumes[subsets.index([0, 2])] / sum(volumes[subsets.index([0, i])] for i in (1, 2))
page.say(f"By heights: {heights['hat'] / heights.sum():.2f}. From the table: {from_table:.2f}.")

# %% [markdown]
# **2.** The chapter says that a vector's length is its item's popularity. Did the fitted model
# learn that? Measure it. (The vectors are in `points[0].samples[0]`.)

# %% tags=["hide-cell"]
lengths = pd.Series(points[0].samples[0].norm(dim=1).cpu().numpy())
agreement = lengths.corr(pd.Series(split.train.counts), method="spearman")
page.say(f"The rank correlation between an item's length and its count is {agreement:.3f}.")

# %% tags=["remove-cell"]
results.save(output_dir)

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
# # Further: ranks, small data and longer chains
#
# This optional page goes on from [chapter 6](06_dpp.ipynb). It varies what the chapter held fixed,
# and looks harder at the sampler.
#
# ## Set-up

# %% tags=["parameters"]
data: str = "baby-apparel,belgian-retail"  # the first is studied; the others join the last part
seed: int = 0  # fixes the split and the first model
n_seeds: int = 3  # how many random subsets of each size are trained on
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/06_dpp_further"  # where metrics.csv goes
rank: int = 30  # numbers per item; raised if a basket has more items than this
largest_basket: int = 80  # larger baskets are counted and left out
steps: int = 800  # gradient steps for the point estimates
n_samples: int = 100  # models kept from a chain; the long chains keep five times as many

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from stylerec.book import chapter, page, plots, sentences
from stylerec.chapters import chains as diagnostics
from stylerec.chapters import dpp
from stylerec.chapters.cache import cached
from stylerec.data import load_all
from stylerec.dpp import kernel
from stylerec.dpp.logistic import LogisticFactors
from stylerec.dpp.mixture import MixtureDPP
from stylerec.dpp.models import BayesianDPP, LowRankDPP
from stylerec.dpp.nonsymmetric import NonsymmetricDPP
from stylerec.dpp.poisson import PoissonFactors
from stylerec.dpp.rules import AssociationRules
from stylerec.evaluation import ranking
from stylerec.recommenders.baselines import CoOccurrence, Popularity

results = chapter.start(globals())
settings = results.settings
shop, *other_shops = load_all(data)
baskets = dpp.prepare(shop, settings)
page.introduce(shop, sentences.about_baskets(baskets))


# %% tags=["hide-input"]
def fit(kind, train, **changes):
    chain = {"burn_in": 12 * n_samples, "n_samples": n_samples} if kind is BayesianDPP else {}
    return dpp.fit(kind, train, settings, **{"rank": baskets.rank} | chain | changes)


def curves(models, values, setting, xlabel, metrics=("log-likelihood", "mpr")):
    figure, panels = plt.subplots(1, 2, figsize=(plots.WIDTH, 3))
    for panel, metric in zip(panels, metrics, strict=True):
        for model in models:
            keys = [(shop.name, model, setting.format(value), metric) for value in values]
            found = [results.estimates.get(key, [np.nan])[0] for key in keys]
            panel.plot(values, found, "o-", markersize=4, label=model)
        panel.set(xscale="log", xlabel=xlabel, ylabel=f"test {metric}")
        panel.minorticks_off()
        panel.set_xticks(values, map(str, values))
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


# %% [markdown]
# ## How many traits?
#
# The rank must be at least the size of the largest basket. To try small ranks as well, this section
# keeps only the baskets of up to six items, for every rank alike.

# %%
RANKS = (6, 10, 15, 30, 60, 100)
small = dpp.prepare(shop, settings.but(rank=6, largest_basket=6))
for k in RANKS:
    for name, kind in (("dpp", LowRankDPP), ("dpp-bayes", BayesianDPP)):
        dpp.record(small, results, name, [fit(kind, small.train, rank=k)], f"rank {k}")

# %% tags=["hide-input"]
page.say(sentences.about_baskets(small, with_rank=False))
page.figure(
    curves(["dpp", "dpp-bayes"], RANKS, "rank {}", "rank"),
    "The test scores against the rank, with one seed at each; higher is better. With few traits, items "
    "are forced to share directions, and so to repel each other whether the data says so or not. More "
    "traits let them be independent.",
    alt="Test log-likelihood and MPR against the rank, for the point estimate and the Bayesian model.",
)

# %% [markdown]
# More is not always better for the Bayesian model. Its prior favours no direction, and random
# directions in many dimensions are nearly at right angles. So at a high rank the prior irons out
# what little repulsion the data shows, and the model drifts towards plain popularity.
#
# ## Where being Bayesian pays
#
# With thousands of baskets for a hundred items, the data pins the model down, and averaging adds
# little. So we shrink the training set. The point estimate gets two entries: `dpp` has the authors'
# penalty of 1, and `dpp-tuned` the one with the best validation log-likelihood.


# %%
def fit_three(train):
    whole = baskets.validation.whole().matrix
    points = {a: fit(LowRankDPP, train, penalty=a) for a in (0.1, 0.3, 1, 3, 10, 30)}
    tuned = max(points.values(), key=lambda model: model.log_likelihood(whole).mean())
    bayes = fit(BayesianDPP, train, start=points[1].samples[0])
    return {"dpp": points[1], "dpp-tuned": tuned, "dpp-bayes": bayes}


SIZES = [n for n in (50, 150, 500, 1500, 5000) if n <= len(baskets.train)] or [len(baskets.train)]
penalties = {}
for size in SIZES:
    draws = [
        np.random.default_rng(seed + n).permutation(len(baskets.train)) for n in range(n_seeds)
    ]
    subsets = [baskets.train.rows(order[:size]) for order in draws]
    runs = [fit_three(train) | {"popularity": Popularity().fit(train)} for train in subsets]
    penalties[f"{size:,} baskets"] = ", ".join(f"{run['dpp-tuned'].penalty:g}" for run in runs)
    for name in runs[0]:
        dpp.record(baskets, results, name, [run[name] for run in runs], f"{size} baskets")

# %% tags=["hide-input"]
page.figure(
    curves(list(runs[0]), SIZES, "{} baskets", "training baskets"),
    f"Each model on the same test baskets of {shop.name}, as its training baskets grow in number. "
    f"Higher is better. A point is the mean over {page.count(n_seeds, 'random subset')} of that size.",
    alt="Test log-likelihood and MPR against the number of training baskets, for four models.",
)
for size in SIZES:
    for rival in ("dpp", "dpp-tuned"):
        for metric in ("log-likelihood", "mpr"):
            results.difference(shop.name, "dpp-bayes", rival, metric, f"{size} baskets")
gaps = results.differences().query("rival == 'dpp-tuned'")
page.say(
    f"Validation chose these penalties: {'; '.join(f'for {k}, {v}' for k, v in penalties.items())}.",
    "The table has the paired differences, dpp-bayes minus dpp-tuned.",
)
page.results_table(gaps.assign(model=gaps["setting"]))

# %% [markdown]
# A point estimate takes an item or a pair that it has never seen to be nearly impossible, and pays
# heavily in log-likelihood when one turns up. A larger penalty only makes such vectors shorter
# still, and a smaller one mends little. An average over many models is never so sure. So being
# Bayesian pays when data is scarce, and most of all when you need the probabilities themselves. For
# the order alone, see how close `popularity` comes.
#
# ## Longer chains, from far apart
#
# The chapter's chains all start at a point estimate, which makes it easy for them to agree. A
# harder test starts four chains at random vectors, and runs them five times as long. We also add
# one raw entry of $V$, to show what a quantity with no meaning looks like.

# %%
long = {"steps": 2, "burn_in": 30 * n_samples, "n_samples": 5 * n_samples}
chains = [fit(BayesianDPP, baskets.train, seed=seed + n, **long) for n in range(4)]
traces = [diagnostics.traces(chain) for chain in chains]
for trace, chain in zip(traces, chains, strict=True):
    trace["one entry of V"] = chain.samples[:, baskets.train.counts.argmax(), 0].cpu().numpy()
checks = diagnostics.convergence(traces)

# %% tags=["hide-input"]
figure, panels = plt.subplots(3, 1, figsize=(plots.WIDTH, 5), sharex=True)
for panel, name in zip(panels, traces[0].columns[[0, 2, -1]], strict=True):
    panel.plot(np.transpose([trace[name] for trace in traces]), linewidth=0.6)
    panel.set_title(f"{name}: R-hat {checks.loc[name, 'R-hat']:.2f}", size=10)
panel.set(xlabel="sample")
page.figure(
    figure,
    "Three quantities along the long chains, with a colour for each chain. An entry of V drifts as all "
    "the vectors slowly turn together, which changes no probability, so a poor R-hat for it is no "
    "cause for alarm.",
    alt="Three trace plots of four chains. In the last, the chains wander apart.",
)
page.table(checks.assign(**{"effective samples": checks["effective samples"].round().astype(int)}))

# %% [markdown]
# ## Chains can agree and be wrong
#
# SGHMC's kicks are sized to balance its friction. A batch's gradient adds noise of its own, which
# is not in that balance, so the chain runs a little *hot*: it visits worse models than it should.
# Every chain does so alike, and R-hat cannot see it. The check is to change the settings, and see
# whether the answer moves. With all the baskets in the batch, there is no such noise.

# %%
start = fit(LowRankDPP, baskets.train).samples[0]
batches = sorted({1 + len(baskets.train) // n for n in (30, 10, 3)} | {len(baskets.train)})
levels = pd.DataFrame(index=pd.Index(batches, name="baskets in a batch"))
for friction in (0.01, 0.1, 0.3):
    runs = [
        fit(BayesianDPP, baskets.train, start=start, friction=friction, batch_size=b)
        for b in batches
    ]
    levels[f"friction {friction}"] = [
        diagnostics.traces(run)[diagnostics.FIT].mean() for run in runs
    ]

# %% tags=["hide-input"]
page.say("The mean log probability of a training basket, over a chain's samples:")
page.table(levels.map("{:.2f}".format))
page.say(
    f"The chapter's chains have a friction of {BayesianDPP.friction}, and batches of",
    f"{min(BayesianDPP.batch_size, len(baskets.train)):,}. A lower figure than the last row's is heat.",
)

# %% [markdown]
# ## What makes the mixture work?
#
# We vary the number of components; one component is a plain DPP. Then comes a control. We take the
# fitted mixture, and score each item by its whole *length* in place of its height, so that nothing
# in the cart repels it.

# %%
COMPONENTS = (1, 2, 4, 16, 64)
for components in COMPONENTS:
    ours = fit(MixtureDPP, baskets.train, components=components, steps=1 + steps // 2)
    dpp.record(baskets, results, "ours", [ours], f"{components} components")


def without_repulsion(carts):
    heights = kernel.squared_heights(ours.traits, carts).clamp(min=kernel.TINY)
    return ours.score(carts) * (ours.traits.square().sum(dim=1) / heights).cpu().numpy()


mpr = ranking.percentile_rank(ranking.rank_hidden(without_repulsion, baskets.test))
results.add(shop.name, "ours without repulsion", "mpr", mpr, "64 components")

# %% tags=["hide-input"]
gap = results.difference(shop.name, "ours", "ours without repulsion", "mpr", "64 components")
page.figure(
    curves(["ours"], COMPONENTS, "{} components", "components"),
    f"How well the mixture fits and completes the test baskets of {shop.name}, as it is given more "
    "components. Higher is better, and one is a plain DPP. Each point is one seed.",
    alt="Test log-likelihood and MPR against the number of components in the mixture.",
)
page.say(
    page.compare("ours", "ours without repulsion", "mpr", gap, spec="+.2f"),
    "So the gain comes from the mixing, and next to none of it from the determinant."
    if gap.high < 1
    else "",
)

# %% [markdown]
# ## The rivals' settings
#
# The chapter gives each rival one setting for all its data sets. Here is the validation MPR of each
# beside some others, so that you can see whether a rival was held back.

# %%
grid = [AssociationRules(support) for support in (1, 3, 10, 30)]
grid += [PoissonFactors(factors, seed=seed) for factors in (5, 10, 20, 40)]
grid += [LogisticFactors(penalty=penalty, seed=seed) for penalty in (0.3, 1, 3, 10)]
found = [dpp.validation_mpr(baskets, cached(model.fit, baskets.train)) for model in grid]

# %% tags=["hide-input"]
knobs = {AssociationRules: "min_support", PoissonFactors: "factors", LogisticFactors: "penalty"}
names = {AssociationRules: "associative", PoissonFactors: "poisson", LogisticFactors: "logistic-mf"}
rows = []
for model, value in zip(grid, found, strict=True):
    kind, knob = type(model), knobs[type(model)]
    used = "the chapter's" if getattr(model, knob) == getattr(kind, knob) else ""
    rows.append((names[kind], f"{knob} = {getattr(model, knob)}", value, used))
page.table(pd.DataFrame(rows, columns=["model", "setting", "validation mpr", ""]), index=False)

# %% [markdown]
# ## Attraction in a large catalogue
#
# The chapter leaves `ndpp` and the mixture out of a large catalogue, for time's sake. Here they
# are, with one seed, and with 16 components. Read `mpr` beside `precision@5`: a model can gain at the
# top of the list while it orders the rest worse.

# %%
for other in other_shops:
    its = dpp.prepare(other, settings)
    page.introduce(other, sentences.about_baskets(its))
    size = {"rank": its.rank, "steps": 1 + steps // 2}
    fitted = {
        "popularity": Popularity().fit(its.train),
        "co-occurrence": CoOccurrence().fit(its.train),
    }
    fitted["ndpp"] = fit(NonsymmetricDPP, its.train, **size)
    fitted["ours"] = fit(MixtureDPP, its.train, components=16, **size)
    for name, model in fitted.items():
        dpp.record(its, results, name, [model], "one seed")
    page.results_table(results.frame(other.name))

# %% [markdown]
# ### How many samples does a large catalogue need?
#
# Each sample must score every item for every cart, so the chapter keeps only eight in a large
# catalogue. Their noise jumbles the order of the rare items. Here is a chain that keeps forty.

# %%
for other in other_shops:
    its = dpp.prepare(other, settings)
    start = fit(LowRankDPP, its.train, rank=its.rank).samples[0]
    length = {"burn_in": 300, "n_samples": 40, "thinning": 1 + n_samples // 3}
    chain = fit(BayesianDPP, its.train, rank=its.rank, start=start, **length)
    for name, model in {"dpp-bayes": chain, "popularity": Popularity().fit(its.train)}.items():
        dpp.record(its, results, name, [model], "40 samples")
    gap = results.difference(other.name, "dpp-bayes", "popularity", "mpr", "40 samples")
    page.say(f"On {other.name}:", page.compare("dpp-bayes", "popularity", "mpr", gap))

# %% [markdown]
# ## Take-aways
#
# - Being Bayesian protects you when data is scarce. It cannot repair a model of the wrong shape.
# - Agreement between chains is needed, and is not enough. Vary the sampler's settings too.
# - When a model with two ideas in it wins, switch each one off before you give out the credit.

# %% tags=["remove-cell"]
results.save(output_dir)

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
# # Further: rivals, ranks, small data and longer chains
#
# This optional page goes on from [chapter 6](06_dpp.ipynb). It tests the talk's claims on the
# public data that its authors used, varies what the chapter held fixed, and looks harder at the
# sampler.
#
# Where a figure has several panels, read each one's own axes: their scales usually differ.
#
# ## Set-up

# %% tags=["parameters"]
data: str = "baby-apparel,baby-3-category,belgian-retail"  # the first is studied most closely
seed: int = 0  # fixes the split and the first model
n_seeds: int = 3  # runs of each low-rank DPP, and random subsets of each size
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/06_dpp_further"  # where metrics.csv goes
rank: int = 0  # numbers per item, at least the largest basket's size; 0 chooses for each model
largest_basket: int = 80  # larger baskets are counted and left out
steps: int = 800  # gradient steps for the point estimates
n_samples: int = 100  # models kept from a chain; the long chains keep five times as many
ks: list[int] = [1, 5, 10, 20]  # lengths of list to score; 5 is always among them

# %% tags=["hide-input"]
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch

from stylerec.book import baskets as drawings
from stylerec.book import chapter, insight, page, plots, sentences
from stylerec.chapters import basket_models, dpp
from stylerec.chapters import chains as diagnostics
from stylerec.chapters.cache import cached
from stylerec.chapters.results import Results
from stylerec.data import load_all
from stylerec.dpp import sets
from stylerec.dpp.models import LowRankDPP
from stylerec.dpp.poisson import PoissonFactors
from stylerec.dpp.rules import AssociationRules
from stylerec.recommenders.baselines import Popularity

# %% tags=["hide-input"]
results = chapter.start(globals())
settings = results.settings
prepared = {shop.name: dpp.prepare(shop, settings) for shop in load_all(data, dpp.TABLES)}
baskets = next(iter(prepared.values()))
shop = baskets.shop


# %% tags=["hide-input"]
def curves(models, values, setting, xlabel):
    figure, panels = plt.subplots(1, 2, figsize=(plots.WIDTH, 3))
    for panel, metric in zip(panels, ("log-likelihood", "mpr"), strict=True):
        for model, look in plots.lines(models).items():
            keys = [(shop.name, model, setting.format(value), metric) for value in values]
            found = [results.estimates.get(key, [np.nan])[0] for key in keys]
            panel.plot(values, found, label=model, **look)
        panel.set(xscale="log", xlabel=xlabel, ylabel=f"test {metric}")
        panel.minorticks_off()
        panel.set_xticks(values, map(str, values))
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def show_convergence(checks):
    page.table(checks.round({"effective samples": 0}).round(2).map("{:,g}".format))
    page.say(sentences.about_mixing(checks["R-hat"].drop("one entry of V", errors="ignore")))


# %% [markdown]
# ## The four rivals
#
# The talk compares the Bayesian DPP with four rivals. We have neither their code nor their
# settings, so these are our own builds, and they may be stronger than the authors' were.
#
# | Model | How it scores an item |
# |---|---|
# | `dpp-full-rank` | as `dpp` does, with as many traits as items |
# | `poisson` | [Poisson factorisation](https://arxiv.org/abs/1311.1704): a basket blends a few themes |
# | `associative` | the surest rule that applies, such as "60% of baskets with *a* and *b* hold *c*" |
# | `logistic-mf` | a dot product of the item's vector and the cart's, trained to answer yes or no |
#
# `logistic-mf` stands in for RecoMF, the Xbox store's recommender, which the summary names and does
# not describe. Ours builds the cart's vector from its items, and **is trained on
# the test's very task**: to find an item that was hidden from a basket.
#
# We add the chapter's models, and `ndpp`, which [comes below](#dropping-the-symmetry). A catalogue of
# over 1,000 items gets one seed, one rank and eight samples. It leaves out `dpp-full-rank`, and
# gives the costliest of the others [a shortcut](#a-large-catalogue). The talk also uses data from the
# Microsoft Store, which is private.

# %%
fitted = {name: dpp.compare(its, results, dpp.MAIN + dpp.FURTHER) for name, its in prepared.items()}

# %% tags=["hide-input"]
for name, its in prepared.items():
    page.introduce(its.shop, sentences.about_baskets(its), sentences.about_ranks(fitted[name]))
headline = results.frame(setting="")
page.figure(
    drawings.by_shop(headline.query("metric == 'mpr'"), ["dpp-bayes"]),
    "Completing the test baskets; note each panel's own scale. Lines are 95% bootstrap intervals.",
    alt="A dot and an interval for each model, in a panel per data set. The tables give the values.",
)
for name in [name for name in prepared if "section-popularity" in fitted[name]]:
    page.say(
        f"No basket of {name} mixes sections, and section-popularity, the best-sellers of the cart's",
        f"own section, already scores {results.get(name, 'section-popularity', 'mpr').value:.1f}. A",
        "model that can only repel cannot learn to stay in a section, so that is most of its loss.",
    )

# %% [markdown]
# ### A verdict for each
#
# The summary of the talk gives no figures, but says that the DPP's MPR equalled or beat each
# rival's. We count a gap of under half a point as equal, so even a narrow interval is inconclusive
# if it straddles −0.5. The full-rank DPP is the like-for-like rival: the other three can all learn
# that two items go *together*, and no symmetric DPP can.

# %% tags=["hide-input"]
for rival, in_words in dpp.RIVALS.items():
    for name in [name for name in prepared if rival in fitted[name]]:
        gap = results.difference(name, "dpp-bayes", rival, "mpr")
        claim = f"the Bayesian DPP's MPR is no worse than that of {in_words}"
        page.verdict(results, prepared[name].shop, claim, 0, gap, "+.2f", tolerance=0.5)

# %% [markdown]
# **Untested:** the summary also says that gradient ascent typically fails for the full-rank model,
# because each step must be projected back to a valid kernel. Our `dpp-full-rank` learns a square $V$,
# whose $V V^\top$ is always valid, so it never meets that problem, and says nothing about it.
#
# ### The other measures
#
# - `precision@5` is the authors' name for the share of baskets whose hidden item is in the top
#   five. Other chapters would call that recall.
# - `weighted-precision@5` weights each basket by 1/√(its hidden item's count), so that finding a
#   best-seller earns less.
# - `log-likelihood` is the log probability of the whole basket. Only the DPPs have one.

# %% tags=["hide-input"]
chosen = ["mpr", "precision@5", "weighted-precision@5", "log-likelihood"]
for name in prepared:
    page.say(f"On {name}:")
    page.results_table(headline.query("dataset == @name and metric in @chosen"))

# %% tags=["hide-input"]
hits = results.frame(shop.name, "").query("metric.str.startswith('precision')")
hits = hits.pivot_table("value", "metric", "model", sort=False).rename(lambda m: int(m[10:]))
hits = hits[hits.columns.intersection(["popularity", "co-occurrence", "dpp-bayes", "ndpp", "ours"])]
axes = plots.curves(hits)
axes.set(xticks=hits.index, xlabel="k", ylabel="precision@k", ylim=0)
axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
page.figure(
    axes,
    f"How often the hidden item is among the first k, on {shop.name}.",
    alt="A rising curve for each of several models, as the list grows longer.",
)

# %% [markdown]
# ### Were the rivals held back?
#
# In a small catalogue, validation chooses `logistic-mf`'s penalty. The other rivals have one
# setting for all the data sets. Here is each one's validation MPR on the first, beside other
# settings, and the same for the length of the point estimate's training.

# %% tags=["hide-input"]
grids = {
    "associative": (AssociationRules(), "min_support", (1, 3, 10, 30)),
    "poisson": (PoissonFactors(seed=seed), "factors", (5, 10, 20, 40)),
    "logistic-mf": (fitted[shop.name]["logistic-mf"][0], "penalty", (0.3, 1.0, 3.0, 10.0)),
    "dpp": (fitted[shop.name]["dpp"][0], "steps", (1 + steps // 4, steps, 4 * steps)),
}
rows = []
for name, (usual, knob, values) in grids.items():
    for value in values:
        found = basket_models.validation_mpr(
            baskets, cached(replace(usual, **{knob: value}).fit, baskets.train)
        )
        rows.append((name, f"{knob} = {value}", found, "used" * (value == getattr(usual, knob))))
page.table(pd.DataFrame(rows, columns=["model", "setting", "validation mpr", ""]), index=False)

# %% [markdown]
# ## What a low rank saves
#
# The original DPP learns the kernel $L$ itself. An unrestricted $L$ has **full rank**, which amounts
# to as many traits as items. The talk says that its time grows with the cube of the catalogue, and
# its memory with the square. We time one training step each way, on made-up catalogues. Such times
# are noisy, so the measured power is rough, and the forecast for 100,000 items uses the cube.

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
# ## How many traits?
#
# The rank must be at least the size of the largest basket, so a few large baskets rule out every
# small rank. To try those too, this section keeps only the baskets of up to six items.

# %%
RANKS = (6, 10, 15, 30, 60, 100)
small = dpp.prepare(shop, settings.but(largest_basket=6))
on_validation = pd.DataFrame(index=RANKS)
for name in ("dpp", "dpp-bayes"):
    runs = {k: basket_models.fit_at(small, name, k, seed) for k in RANKS}
    on_validation[name] = [basket_models.validation_mpr(small, run) for run in runs.values()]
    for k, run in runs.items():
        dpp.record(small, results, name, [run], f"rank {k}")
    dpp.record(small, results, name, [runs[on_validation[name].idxmax()]], "chosen rank")

# %% tags=["hide-input"]
page.say(sentences.about_baskets(small))
page.figure(
    curves(["dpp", "dpp-bayes"], RANKS, "rank {}", "rank"),
    "The test scores against the rank, with one seed at each; higher is better. With few traits, items "
    "are forced to share directions, and so to repel each other whether the data says so or not.",
    alt="Test log-likelihood and MPR against the rank, for the point estimate and the Bayesian model.",
)
gap, best = results.difference(shop.name, "dpp-bayes", "dpp", "mpr", "chosen rank"), on_validation
page.say(
    f"Validation chose rank {best['dpp'].idxmax()} for dpp, and {best['dpp-bayes'].idxmax()} for",
    "dpp-bayes.",
    sentences.about_gap("dpp-bayes", "dpp", gap),
)

# %% [markdown]
# More is not always better for the Bayesian model. Its prior favours no direction, and random
# directions in many dimensions are nearly at right angles. So at a high rank the prior irons out
# what repulsion the data shows, and the model drifts towards plain popularity. To compare the two
# at one fixed rank is to decide the winner by the choice of rank. Validation is a noisy judge too.
# Where it misses a curve's peak on the test baskets, part of the gap is that miss, so also compare
# the two peaks.
#
# ## Where being Bayesian pays
#
# With thousands of baskets for a hundred items, the data pins the model down. So we shrink the
# training set, and keep the rank that validation chose for each model on the whole of it. The talk
# says that the point estimate is sensitive to how its vectors are weighted, which we read as the
# penalty. `dpp` has the authors' penalty of 1. `dpp-tuned` has the best on validation, from 0 to
# 1,000, chosen for each measure by that measure.


# %%
PENALTIES = (0, 0.1, 1, 10, 30, 100, 1000)
point, chain = (fitted[shop.name][name][0] for name in ("dpp", "dpp-bayes"))
whole = baskets.validation.whole().matrix


def fit_all(train):
    points = {
        a: basket_models.fit(LowRankDPP, train, settings, rank=point.rank, penalty=a)
        for a in PENALTIES
    }
    start = basket_models.fit(LowRankDPP, train, settings, rank=chain.rank, penalty=1)
    return {
        "dpp": points[1],
        "by mpr": max(
            points.values(), key=lambda model: basket_models.validation_mpr(baskets, model)
        ),
        "by log-likelihood": max(points.values(), key=lambda m: m.log_likelihood(whole).mean()),
        "dpp-bayes": basket_models.sample_from(start, baskets),
        "popularity": Popularity().fit(train),
    }


# %% tags=["hide-input"]
SIZES = [n for n in (50, 150, 500, 1500, 5000) if n <= len(baskets.train)] or [len(baskets.train)]
orders = [np.random.default_rng(s).permutation(len(baskets.train)) for s in settings.seeds]
penalties = pd.DataFrame(index=[f"{size} baskets" for size in SIZES], dtype=str)
for size, setting in zip(SIZES, penalties.index, strict=True):
    runs = pd.DataFrame([fit_all(baskets.train.rows(order[:size])) for order in orders])
    for name in ("dpp", "dpp-bayes", "popularity"):
        dpp.record(baskets, results, name, runs[name], setting)
    for metric in ("log-likelihood", "mpr"):
        tuned, scratch = runs[f"by {metric}"], Results()
        penalties.loc[setting, f"by {metric}"] = ", ".join(f"{run.penalty:g}" for run in tuned)
        dpp.record(baskets, scratch, "dpp-tuned", tuned)
        found = scratch.runs[shop.name, "dpp-tuned", "", metric]
        results.add(shop.name, "dpp-tuned", metric, found, setting)
        for rival in ("dpp", "dpp-tuned"):
            results.difference(shop.name, "dpp-bayes", rival, metric, setting)

# %% tags=["hide-input"]
page.figure(
    curves(
        ["dpp", "dpp-tuned", "dpp-bayes", "popularity"], SIZES, "{} baskets", "training baskets"
    ),
    f"Each model on the same test baskets of {shop.name}, as its training baskets grow in number. "
    f"Higher is better. A point is the mean over {page.count(n_seeds, 'random subset')} of that size.",
    alt="Test log-likelihood and MPR against the number of training baskets, for four models.",
)
page.say("The paired differences, dpp-bayes minus dpp-tuned:")
gaps = results.differences().query("rival == 'dpp-tuned'")
page.results_table(gaps.assign(model=gaps["setting"]))
page.say("The penalties that validation chose, in each subset. A penalty can go no lower than 0.")
page.table(penalties)

# %% [markdown]
# A point estimate takes an item or a pair that it has never seen to be nearly impossible, and pays
# heavily in log-likelihood when one turns up. A penalty only makes such a vector shorter still. An
# average over many models is never so sure. So being Bayesian pays when data is scarce, and most of
# all when you need the probabilities themselves. For the order alone, a well-tuned penalty may do
# as well. Wherever validation chose the grid's top, a still larger one might favour `dpp-tuned`
# more.
#
# ## Have the chains mixed?
#
# **R-hat** compares the spread between chains with the spread within them: it is 1 when they agree,
# and above 1.05 is a warning. The **effective sample size** is how many independent samples ours are
# worth, since neighbours resemble each other. First come the chains behind `dpp-bayes`, on quantities
# that a rotation of $V$ leaves alone.

# %% tags=["hide-input"]
for name, its in prepared.items():
    if its.is_small:
        page.say(f"On {name}:")
        show_convergence(diagnostics.convergence(diagnostics.of(fitted[name]["dpp-bayes"])))
    else:
        page.say(f"On {name} there is one short chain, so we cannot say that it has mixed.")

# %% [markdown]
# ### Longer chains, from far apart
#
# Those chains all start at a point estimate, which makes it easy for them to agree. A harder test
# starts four chains at random vectors, and runs them five times as long. We also add one raw entry
# of $V$, to show what a quantity with no meaning looks like. It does not count in the sentence
# under the table.

# %%
long = {"start": None, "steps": 2, "burn_in": 5 * chain.burn_in, "n_samples": 5 * n_samples}
chains = [cached(replace(chain, seed=seed + n, **long).fit, baskets.train) for n in range(4)]
traces = [diagnostics.traces(run) for run in chains]
for trace, run in zip(traces, chains, strict=True):
    trace["one entry of V"] = run.samples[:, baskets.train.counts.argmax(), 0].cpu().numpy()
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
    alt="Three trace plots of four chains. In the last, the chains wander slowly.",
)
show_convergence(checks)

# %% [markdown]
# ### Chains can agree and be wrong
#
# SGHMC's kicks are sized to balance its friction. A batch's gradient adds noise of its own, which
# is not in that balance, so the chain runs *hot*: it visits worse models than it should. Every chain
# does so alike, and R-hat cannot see it. The check is to change the settings, and see whether the
# answer moves. With all the baskets in the batch there is no such noise, which is why the library
# uses them all where it can afford to.

# %%
batches = sorted({1 + len(baskets.train) // n for n in (30, 10, 3)} | {len(baskets.train)})
levels = pd.DataFrame(index=pd.Index(batches, name="baskets in a batch"))
careful = replace(chain, start=chain.samples[-1], step_size=0.005, thinning=5)
for friction in (0.01, 0.1, 0.3):
    runs = [replace(careful, friction=friction, batch_size=size) for size in batches]
    runs = [cached(run.fit, baskets.train) for run in runs]
    levels[f"friction {friction}"] = [
        diagnostics.traces(run)[diagnostics.FIT].mean() for run in runs
    ]

# %% tags=["hide-input"]
page.say(
    "The mean log probability of a training basket, over the samples of chains with short steps:"
)
page.table(levels.map("{:.2f}".format))
page.say(
    "A lower figure than the last row's is heat. The chain behind dpp-bayes has batches of",
    f"{min(chain.batch_size, len(baskets.train)):,}, a friction of {chain.friction}, and steps",
    f"{chain.step_size / careful.step_size:g} times as long as these. Its figure is",
    f"{diagnostics.traces(chain)[diagnostics.FIT].mean():.2f}.",
)

# %% [markdown]
# The samples' spread tells us how sure the model is, which a point estimate cannot. Long steps
# overstate the spread of the lengths, so here we take the last of those chains with short ones.

# %% tags=["hide-input"]
chances = np.array([sets.marginals(traits).cpu().numpy() for traits in runs[-1].samples])
doubt, counts = 100 * chances.std(axis=0) / chances.mean(axis=0), baskets.train.counts
_, axes = plt.subplots(figsize=(plots.WIDTH, 2.5))
axes.scatter(np.maximum(counts, 1), doubt, s=12)
axes.set(
    xscale="log", xlabel="training baskets that hold the item", ylabel="uncertainty, %", ylim=0
)
axes.xaxis.set_major_formatter("{x:,.0f}")
axes.xaxis.set_minor_formatter(plt.NullFormatter())
rarest, commonest = doubt[counts.argsort()[:10]], doubt[counts.argsort()[-10:]]
page.figure(
    axes,
    "A dot is an item. Its uncertainty is the standard deviation, over the samples, of its chance of "
    f"being in a basket, relative to that chance: {rarest.mean():.0f}% for the ten rarest items, and "
    f"{commonest.mean():.0f}% for the ten commonest.",
    alt="A scatter plot in which uncertainty falls as an item's count rises.",
)

# %% [markdown]
# ## Two ways to attract
#
# ### Dropping the symmetry
#
# A pair's determinant is $L_{11} L_{22} - L_{12} L_{21}$. When $L_{12} = L_{21}$, the second term is
# a square, and always subtracts. Give the two opposite signs, and it adds. `ndpp`, the nonsymmetric
# DPP of [Gartrell and others (2019)](https://arxiv.org/abs/1905.12962), allows that with two more
# matrices shaped like $V$, whose part of the kernel changes sign when the items swap:
# $L = V V^\top + B C^\top - C B^\top$. Here are its paired differences in MPR, and the mixture's.
#
# In a catalogue of over 1,000 items, `ndpp` leaves the rare ones to co-occurrence, and `dpp` does not.
# So there the first row is no measure of attraction. [A later table](#a-large-catalogue) has
# `ndpp` without that help.

# %% tags=["hide-input"]
pairs = [("ndpp", "dpp"), ("mixture", "ndpp"), ("ours", "co-occurrence"), ("dpp-bayes", "dpp")]
gaps = Results()
for name in prepared:
    for model, rival in [pair for pair in pairs if pair[0] in fitted[name]]:
        gaps.put(name, model, "mpr", results.difference(name, model, rival, "mpr"), minus=rival)
page.differences_table(gaps.differences(), by_dataset=True)

# %% [markdown]
# ### How many components?
#
# The mixture's point estimate, with more and more types of shopper. One component is a plain DPP.

# %% tags=["hide-input"]
COMPONENTS = (1, 2, 4, 16, 64)
for count in COMPONENTS:
    mixture = basket_models.fit_mixture(baskets, components=count)
    dpp.record(baskets, results, "mixture", [mixture], f"{count} components")
page.figure(
    curves(["mixture"], COMPONENTS, "{} components", "components"),
    f"How well the mixture fits and completes the test baskets of {shop.name}, as it is given more "
    "components. Higher is better. Each point is one seed.",
    alt="Test log-likelihood and MPR against the number of components in the mixture.",
)

# %% [markdown]
# ## A large catalogue
#
# A rare item has too few baskets to learn a vector from, and costs as much time as a best-seller. So in
# the comparison, `ndpp`, `mixture` and `ours` learn only a large catalogue's 1,000 commonest items.
# Co-occurrence gives every item a chance, and the model then shares out afresh what those 1,000 got
# between them. Say that counting gives them 0.7 in all, and the model gives one of them 0.2: that
# item's chance is 0.14, and the rare items keep theirs.
#
# Here are the first two without that shortcut, on every item, with 16 components in the mixture.
# Read `mpr` beside `precision@5`: a model can gain at the top of the list while it orders the rest
# worse.

# %% tags=["hide-input"]
large = {name: its for name, its in prepared.items() if not its.is_small}
for name, its in large.items():
    runs = {model: fitted[name][model] for model in ("popularity", "co-occurrence")}
    runs["ndpp"] = [basket_models.fit_nonsymmetric(its, seed)]
    runs["mixture"] = [basket_models.fit_mixture(its, components=16)]
    for model, run in runs.items():
        dpp.record(its, results, model, run, "one seed")
    page.say(f"On {name}:")
    page.results_table(results.frame(name, "one seed").query("metric in @chosen"))
if not large:
    page.say("This run has no large catalogue, so this section is empty.")

# %% [markdown]
# Each sample must score every item for every cart, so `dpp-bayes` keeps only eight in a large
# catalogue. Their noise jumbles the order of the rare items. Here is a chain that keeps forty, on at
# most 2,000 of the test baskets.

# %% tags=["hide-input"]
for name, its in large.items():
    few, setting = replace(its, test=its.test.at_most(2000)), "40 samples"
    longer = basket_models.sample_from(
        fitted[name]["dpp"][0], its, n_samples=40, thinning=1 + n_samples // 4
    )
    dpp.record(few, results, "dpp-bayes", [longer], setting)
    dpp.record(few, results, "popularity", fitted[name]["popularity"], setting)
    gap = results.difference(name, "dpp-bayes", "popularity", "mpr", setting)
    usual = results.difference(name, "dpp-bayes", "popularity", "mpr")
    page.say(
        f"With forty samples on {name}:",
        page.compare("dpp-bayes", "popularity", "mpr", gap),
        f"With eight, on all the test baskets, it is {usual:+.3f}.",
    )

# %% [markdown]
# ## Whole sets
#
# A DPP can also *draw* a set at random. To see its character, let the items be the points of a grid,
# with similar vectors for close points.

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
# The chapter's greedy choice works with any vectors, so it can add variety to another model's list.
# Here the lengths come from `co-occurrence`'s scores for one cart, and the angles from the letters in
# the titles.

# %%
cart = baskets.train.items[baskets.validation.shown.matrix[[0]].indices]
offers = fitted[shop.name]["co-occurrence"][0].recommend_from({"cart": cart}, k=30)
names = shop.titles()[offers["item_id"]].reset_index(drop=True)
quality = offers["score"].to_numpy()[None] ** 0.15  # a small power puts more weight on variety
(varied,) = sets.greedy(sets.title_directions(names), quality, size=min(5, len(names)))
page.table(pd.DataFrame({"by score": names[:5], "by volume": names[varied].tolist()}), index=False)

# %% [markdown]
# ## Take-aways
#
# - Judge a claim against each rival by itself. One strong rival hides how the others fare.
# - Being Bayesian protects you when data is scarce. It cannot repair a model of the wrong shape.
# - Agreement between chains is needed, and is not enough. Vary the sampler's settings too.

# %% tags=["remove-cell"]
results.save(output_dir)

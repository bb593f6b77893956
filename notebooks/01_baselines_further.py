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
# # Further: settings, coverage and carousels
#
# [Chapter 1](01_baselines.ipynb) builds the models. This page audits them: which settings were
# chosen, what the lists look like beyond their accuracy, and how the rest of the Rent the Runway
# post's remarks fare.
#
# Where a figure has several panels, read each one's own axes: their scales usually differ.

# %% tags=["parameters"]
data: str = "online-retail,rent-the-runway"  # names or folders; the first is walked through
seed: int = 0  # fixes every random choice
n_seeds: int = 3  # how many times the factorisation is trained
device: str = "auto"  # auto, cpu or cuda; this page's models all run on the CPU
output_dir: str = "outputs/01_baselines_further"  # where the results go
n_carousels: int = 100  # how many of the titles' commonest words get a carousel
ks: list[int] = [20]  # lengths of list to score, beside 20

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd

from stylerec.book import chapter, insight, page, plots, sentences
from stylerec.chapters import lists
from stylerec.chapters.baselines import TABLES, compare, fit, prepare, ranks_as_served
from stylerec.data import load_all
from stylerec.evaluation import periods
from stylerec.evaluation.lists import coverage, popularity_bias
from stylerec.recommenders.base import top_matrix
from stylerec.recommenders.carousels import attribute_carousels, without_overlap

results = chapter.start(globals())
settings = results.settings
shop, *other_shops = shops = load_all(data, TABLES)

# %% [markdown]
# ## Every setting and every result
#
# Each setting has a ladder of values. The search starts from a sensible point, and moves one setting
# at a time, up or down, for as long as validation NDCG@20 rises. Twice the factors
# must gain 2%, since they more than double the time. A model and its seasonal form are
# tuned apart, except that `occasions` keeps its prior. In a season, `damping` is the chapter's 5,
# `floor` is how much popularity is added first, and a `half_life` of 0 turns it off. iALS's penalty
# is `penalty_per_confidence` times its confidence.

# %% tags=["hide-input"]
ready = {each.name: prepare(each, settings) for each in shops}
chosen = {name: compare(prepared, results) for name, prepared in ready.items()}
for each in shops:
    test, choices = ready[each.name].test, chosen[each.name]
    page.introduce(
        each,
        f"It has {len(each.item_ids):,} items. The test scores {len(test.returning):,} returning",
        f"customers and {len(test.new):,} new ones.",
        sentences.about_absent(each, choices),
    )
    page.table(insight.settings(choices), index=False)
    ends = [f"{name}'s {setting}" for name in choices for setting in choices[name].at_an_end]
    page.say(f"At the end of its ladder: {', '.join(ends) or 'no setting'}.")
    page.results_table(results.frame(each.name, ""))

# %% [markdown]
# ### New customers
#
# A new customer has no past, so every model falls back on best-sellers. `ours` takes them from its
# season.

# %% tags=["hide-input"]
if len(newcomers := results.frame(setting="new customers")):
    page.results_table(newcomers)
else:
    page.say("The test period has too few new customers to score.")

# %% [markdown]
# ### Does the confidence matter?
#
# A confidence of 1 turns off the weighting that sets iALS apart from a plain factorisation. We keep
# the chosen number of factors, and try other confidences on validation, each with its best penalty
# of three.

# %% tags=["hide-input"]
prepared, choices = ready[shop.name], chosen[shop.name]
validation, test, best = prepared.validation, prepared.test, choices["ials"].model
sweep = {}
for confidence in (1, 3, 10, 30):
    penalties = best.penalty * confidence / best.confidence * np.array([0.3, 0.6, 1])
    grid = [replace(best, confidence=confidence, penalty=penalty) for penalty in penalties]
    found = [lists.validation_ndcg(model, validation.past, validation.returning) for model in grid]
    sweep[confidence] = {"penalty": f"{penalties[np.argmax(found)]:.0f}", "NDCG@20": max(found)}
page.table(
    pd.DataFrame(sweep).T.infer_objects().rename_axis("confidence").reset_index(), index=False
)

# %% [markdown]
# ## Coverage and popularity bias
#
# Accuracy is not everything. `coverage` is the share of the catalogue that is in anyone's top 20.
# `popularity-bias` is the share of a list that comes from the best-selling tenth of the items.

# %% tags=["hide-input"]
models = fit({n: c for n, c in choices.items() if "occasions" not in n}, test.past, settings.seeds)
for name, runs in models.items():
    tops = [top_matrix(run.score, test.returning.shown, 20) for run in runs]
    results.put(shop.name, name, "coverage", coverage(tops))
    results.add(
        shop.name, name, "popularity-bias", [popularity_bias(t, test.past.counts) for t in tops]
    )
page.figure(
    plots.intervals(results.frame(shop.name, ""), ["coverage", "popularity-bias"], ["ours"]),
    f"The lists of {shop.name}'s returning customers, with 95% intervals.",
    alt="A dot and an interval for each model, for coverage and for popularity bias.",
)

# %% [markdown]
# ## A random split, in full
#
# The chapter shuffles the purchases for three models. Here the whole comparison is run on a random
# split, with the same amounts of data and the same tuning.

# %% tags=["hide-input"]
parts = periods.parts_at_random(shop["interactions"], seed, like=prepared.parts)
compare(prepare(shop, settings, parts), results, "random split")
scores = results.frame(shop.name).query("metric == 'ndcg@20' and setting in ('', 'random split')")
scores = scores.pivot_table("value", "model", "setting", sort=False)
scores.columns = ["the chapter's split", "at random"]
page.figure(
    plots.dots(scores[::-1].iloc[:, ::-1], "NDCG@20"),
    f"A random split would have claimed {scores.loc['ials', 'at random']:.3f} for ials, against "
    f"{scores.iloc[:, 0]['ials']:.3f}.",
    alt="For each model, one marker for its NDCG in our test and one for a random split.",
)

# %% [markdown]
# ## Cosines do not scale
#
# The post warns that cosines do not scale. Item cosine stores only a few neighbours per item, but
# to find them it must compare items in *pairs*, which a factorisation never does. We fit both on
# ever larger random parts of the catalogue.

# %% tags=["hide-input"]
costs = insight.cosine_costs(test.past, models["ials"][0], seed)
growth = np.polyfit(np.log(costs["items"]), np.log(costs["cosines"] + 1), 1)[0]
page.table(costs.map(lambda n: f"{n:,}" if n == int(n) else f"{n:.3f}"), index=False)
page.say(
    f"Doubling the catalogue multiplies the non-zero cosines by {2**growth:.1f}, while iALS's work at",
    "most doubles.",
    "With thousands of items cosine may well be the quicker, and with millions it is hopeless.",
    "EASE has the same weakness.",
)

# %% [markdown]
# ## Carousels overlap
#
# The post worries that its formula assumes carousels to be **independent**. We read that as: each is
# separate evidence about her. But a "red heart mug" is in three, so it is counted as three purchases,
# and is then recommended by three carousels at once. To see what that does, we also fit the model
# with each item kept in only its smallest carousel.

# %%
members = attribute_carousels(shop.column("title"), n_carousels)
apart = replace(models["carousels"][0], members=without_overlap(members).to_numpy()).fit(test.past)
ranks = ranks_as_served(apart, test.returning)
results.add_rankings(shop.name, "carousels", [ranks], "no overlap", [20])

# %% tags=["hide-input"]
n_memberships = members.sum(axis=1).to_numpy()
shown = {"what customers really bought": test.returning.hidden}
shown["top 20, with overlap"] = top_matrix(models["carousels"][0].score, test.returning.shown, 20)
shown["top 20, without"] = top_matrix(apart.score, test.returning.shown, 20)
means = {name: (items @ n_memberships).sum() / items.sum() for name, items in shown.items()}
page.table(pd.DataFrame({"carousels that the average item is in": means}))
with_it, without = (results.get(shop.name, "carousels", "ndcg@20", s) for s in ("", "no overlap"))
page.say(f"NDCG@20 is {with_it} with overlap, and {without} without.")

# %% [markdown]
# An item with many memberships needs no merit to win under overlap, only many tags. Removing the
# overlap also removes information, though, so measure before you assume that it helps.
#
# ## From a model to a page
#
# A shop shows rows, not one long list. The post names three kinds: **global** rows, rows based on
# one product (**because you liked…**), and **attribute** rows. All must be filtered by
# availability, or they advertise what cannot be had. Here is one customer's page.

# %%
available, how = insight.on_sale(shop, test.past)
model = next(models[name][0] for name in ("ours", "ease", "ials") if name in models)
customer = test.returning.shown.rows([0])
name, history = customer.users[0], customer.items[customer.matrix.indices]
liked, theme = history[0], insight.favourite_theme(members, history)
unseen = available.difference(history)
rows = {
    "Best-sellers": model.recommend_from({name: []}, 5, among=unseen),
    f"Because you liked {shop.titles()[liked]}": models["item-cosine"][0].recommend_from(
        {name: [liked]}, 5, unseen
    ),
    f"“{theme}”, for you": model.recommend(
        [name], 5, unseen.intersection(members.index[members[theme] > 0])
    ),
}

# %% tags=["hide-input"]
titles = {
    heading: top.set_index("rank")["item_id"].map(shop.titles()) for heading, top in rows.items()
}
page.table(pd.DataFrame(titles), index=False)
page.say(f"Available means {how}: {len(available):,} of the {len(shop.item_ids):,} items.")

# %% [markdown]
# Read a few such pages before you trust a metric. "Because you liked" knows only who bought what,
# and keeps only a few neighbours for each item. Where those are sold out or already hers,
# best-sellers fill the row, and its heading promises more than it gives.
#
# ## Do the factors mean anything?
#
# The post hopes that a factorisation's space will turn out to hold themes that could name a
# carousel. For each large word carousel, we ask how well its items can be picked out by the *best
# single* factor, and by the best *mix* of factors. The measure is AUC: the chance that an item in
# the carousel scores above one outside it, where 0.5 is a coin toss. Both are fitted on half of the
# items and scored on the other half.

# %% tags=["hide-input"]
factors = models["ials"][0].item_factors
meaning = insight.factor_meaning(factors, members, seed)
if meaning.empty:
    page.say("The titles give no carousel that is large enough for this check.")
else:
    axes = plots.dots(meaning, "AUC on the held-out items")
    axes.axvline(0.5, color=plots.GREY, linestyle=":")
    page.figure(
        axes,
        "How well the iALS factors pick out the items whose titles hold each word. The dotted line is "
        "a coin toss, and 1 is perfect. "
        f"On average, one factor reaches {meaning.iloc[:, 0].mean():.2f}, and a mix "
        f"{meaning.iloc[:, 1].mean():.2f}.",
        alt="For each of several title words, a marker for one factor's AUC and one for a mix's.",
    )

# %% [markdown]
# Only an AUC near 1 could name a carousel. The post voices a hope here, with no figure to hold it to,
# so we give no verdict. A theme is a *direction* among the factors, and has no reason to lie along an
# axis. Rotate every vector by the same random rotation, and all the factors change, but no score
# does.

# %%
rotation, _ = np.linalg.qr(np.random.default_rng(seed).normal(size=(factors.shape[1],) * 2))
hers = models["ials"][0].user_factors(customer.matrix)
change = (hers @ rotation) @ (factors @ rotation).T - hers @ factors.T
page.say(
    f"The factors change by up to {np.abs(factors @ rotation - factors).max():.2f}, and one",
    f"customer's scores by up to {np.abs(change).max():.6f}.",
)

# %% [markdown]
# So a theme that a mix of factors picks out fits the post's hope, but it takes labels to find the
# mix. Chapters 2 and 3 use labels from the start.

# %% tags=["remove-cell"]
results.save(output_dir)

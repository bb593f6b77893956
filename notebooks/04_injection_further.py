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
# # Further: the paper's other claims for injection
#
# This optional page goes on from [chapter 4](04_injection.ipynb). It redraws the paper's own
# picture of injection, tests what it says of diversity and of opposed styles, and tries three more
# ways to steer.
#
# Where a figure has several panels, read each one's own axes: their scales usually differ.
#
# ## Set-up

# %% tags=["parameters"]
data: str = "goodbooks"  # a name or a folder, with styles
seed: int = 0  # fixes the split and the first model
n_seeds: int = 1  # how many trained models are steered
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/04_injection_further"  # where metrics.csv goes
min_items: int = 0  # users with fewer items are left out; 0 is 15, or less in a small shop
min_users: int = 0  # items with fewer users are left out; 0 is 30, or less in a small shop
labelled_share: float = 0.2  # the share of items whose styles the model may see
word2vec: str = ""  # a file of pre-trained word vectors; empty trains them on the items' texts
epochs: int = 12  # passes of the click VAE over the training users
wanted_lift: float = 3.0  # the methods are compared at this lift, or as near as they can get

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from stylerec.book import chapter, page, plots, sentences
from stylerec.chapters import injection, scr, steering
from stylerec.chapters.steering import Outcome
from stylerec.data import load_all
from stylerec.data.boutique import simulate
from stylerec.data.timed import TimedClicks
from stylerec.evaluation import intervals
from stylerec.evaluation.lists import coverage_gap
from stylerec.recommenders.top import top_places
from stylerec.scr import feedback
from stylerec.scr.restyler import METHODS

results = chapter.start(globals())
settings = results.settings
shop, *_ = load_all(data, injection.TABLES)
prepared = injection.prepare(shop, settings)
models, styles, test = injection.Models(prepared), prepared.styles, prepared.test
page.introduce(
    shop, f"The split and the models are the chapter's, with {page.count(n_seeds, 'seed')}."
)

# %% [markdown]
# ## The paper's picture
#
# The paper draws five items from each injected list, and gives them to the text encoder as if they
# were a user's history. It then subtracts her own profile. This is its Figure 6, on our test users.

# %%
runs = injection.plain_and_injected(prepared, models.vaes)
own, read = injection.read_back(models.vaes, test, runs["one-hot"])
shift = (read - own).mean(axis=1)  # style injected × style read

# %% tags=["hide-input"]
axes = plots.heat_map(pd.DataFrame(shift, styles, styles), "mean change in the profile")
axes.set(ylabel="style injected", xlabel="style that the text encoder reads from the list")
page.figure(
    axes,
    "Each row is one injection. If injection works, the diagonal is the largest entry of its row, "
    f"as it is in {(shift.argmax(axis=1) == np.arange(len(styles))).sum()} of these {len(styles)}.",
    alt="A heat map of injected style against detected style, with each change written in its cell.",
)

# %% [markdown]
# ## Three more ways to steer
#
# An item's *guess* is its chance of having the wanted style.
#
# - `rerank-text` is the chapter's `rerank`, with the text encoder's guesses. Those know nothing of
#   which items are clicked together.
# - `steered` trains a copy of SCR on wishes. At each step it hides some of a user's clicks,
#   pretends that she asked for a style that the hidden ones have, and rewards the network for
#   finding them, above all those of that style. It also has a learnt bonus for each style and item,
#   which starts as `rerank`'s.
# - `rerank-trained` is the control for `steered`. It gets the same further training with meaningless
#   wishes, and is then re-ranked.
#
# That further training is not just more of the same. It predicts *hidden* clicks where SCR rebuilds
# shown ones, it has no noise and no KL term, and it halves the dropout. So the step from `rerank`
# to `rerank-trained` is a change of objective. Only the step from there to `steered` is owed to the
# wishes.

# %%
swept = injection.compare(models, results, METHODS)

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.8), sharex=True)
for name, look in plots.lines(swept.curves).items():
    curve = swept.curves[name]
    left.plot(swept.lifts[name], [o.ndcg.mean() for o in curve], label=name, **look)
    right.plot(swept.lifts[name], [o.style_ndcg_by_user().mean() for o in curve], **look)
for panel, measure in ((left, "ndcg@20"), (right, "style-ndcg")):
    panel.axvline(swept.lift, color=plots.GREY, linestyle=":")
    panel.set(xlabel="presence-lift", ylabel=measure, ylim=0)
figure.legend(loc="outside lower center", ncols=4)
page.figure(
    figure,
    f"Presence against relevance, on validation. Each line is one method, at strengths from 0 to "
    f"{injection.STRENGTHS[-1]}. The dotted line marks the lift at which we test.",
    alt="Two panels with a curve for each method: NDCG, and style NDCG, against the lift in presence.",
)

# %% tags=["hide-input"]
page.say(*sentences.about_strengths(swept))
headline = ["presence-lift", "ndcg-kept", "style-ndcg"]
page.results_table(results.frame(shop.name, "").query("metric in @headline"))
steps = [("rerank", "rerank-text"), ("rerank-trained", "rerank"), ("steered", "rerank-trained")]
for pair in steps:
    gaps = {m: results.difference(shop.name, *pair, m) for m in ("style-ndcg", "ndcg@20")}
    page.say(*(page.compare(*pair, metric, gap) for metric, gap in gaps.items()))

# %% [markdown]
# ### The model, or the product?
#
# The chapter's `ours` differs from `rerank-ease` in two ways: it stands on trimmed EASE, and it
# multiplies where the other adds. Here are all four pairings, on validation, at the lift of the
# dotted line.

# %% tags=["hide-input"]
users, rows = prepared.validation.at_most(2000), {}
for base, model in models.linear.items():
    for method, rule in {"rerank-ease": "adding", "ours": "multiplying"}.items():
        restyler = injection.fit_restyler(prepared, model, method)
        curve = injection.curve(prepared, restyler, users)
        presence = np.maximum.accumulate([o.presence.mean() for o in curve])
        target = (1 + swept.lift) * swept.curves["one-hot-dial"][0].presence.mean()
        found = {"presence": presence, "ndcg@20": [o.ndcg.mean() for o in curve]}
        found["style-ndcg"] = [o.style_ndcg_by_user().mean() for o in curve]
        name = f"{'EASE' if base == 'ease' else 'trimmed EASE'}, {rule}"
        rows[name] = {key: np.interp(target, presence, values) for key, values in found.items()}
page.table(pd.DataFrame(rows).T)

# %% [markdown]
# ## Does injection diversify?
#
# The paper offers it as a way to do so, and gives no measure. `diversity` is 1 minus the mean
# cosine between the text vectors of two items in one list. `coverage` is the share of the catalogue
# that is shown to anyone, when everyone asks for the same style. Each list may grow more varied
# while different people's lists grow more alike, so we judge both, as our readings of the word. One
# style is a small part of the catalogue, so we also measure coverage with the styles dealt out in
# turn, one to each user.

# %% tags=["hide-input"]
page.results_table(results.frame(shop.name, "").query("metric in ('diversity', 'coverage')"))
gap = results.difference(shop.name, "one-hot", "plain", "diversity")
page.verdict(results, shop, "injection diversifies, read as variety within a list", 0, gap)
(before, *_), after = ([places.sign() for places in runs[name][0]] for name in ("plain", "one-hot"))
turn = np.arange(len(test))[:, None] % len(styles)
dealt = sum(lists.multiply(turn == style) for style, lists in enumerate(after)).tocsr()
for asking, lists in {"all ask for one style": after, "the styles are dealt out": [dealt]}.items():
    gap = coverage_gap(lists, [before])
    results.put(shop.name, "one-hot", "coverage", gap, asking, minus="plain")
    page.verdict(results, shop, f"injection diversifies, read as coverage when {asking}", 0, gap)
change = results.lift(shop.name, "one-hot", "plain", "ndcg@20")
page.say(
    f"Injection changes NDCG@20 by {change:+.0%}. The paper speaks of keeping relevance, but never",
    "measures NDCG after injection. So we report that as a cost, with no verdict.",
)

# %% [markdown]
# ## Does an opposed style fall back?
#
# The paper says that injection does not take when the style is negatively correlated with the
# user's own, and that her list then falls back, gracefully, to what it was. So we ask, for each
# user, for the style whose correlation with her leading one is lowest. If it does not take, its
# presence should stay where it was. We allow a rise of 2 points.
#
# Two of our own choices make the decoder heed the profile: dropout spares it, and its weights learn
# at the full rate. So we also train an SCR without them, in which the profile is just a few more
# entries of the latent vector.

# %%
plainly = scr.fit_vae(prepared, "scr", seed, plain_condition=True)
variants = {"our SCR": runs, "a plain condition": injection.plain_and_injected(prepared, [plainly])}

links = pd.DataFrame(plainly.text_encoder.profiles(prepared.train.matrix)).corr().fillna(0)
links = links.mask(np.eye(len(styles), dtype=bool)).iloc[own.argmax(axis=1)]
asks = {"opposed": links.idxmin(axis=1), "allied": links.idxmax(axis=1)}

# %% tags=["hide-input"]
truth, everyone, rows, gaps = prepared.labels.to_numpy(), np.arange(len(test)), {}, {}
for variant, lists in variants.items():
    before, after = (Outcome.of(lists[name], test, truth).presence for name in ("plain", "one-hot"))
    survives = np.mean(list(map(steering.overlap, *lists.values(), strict=True)), axis=0)
    columns = {"presence before": before, "presence after": after, "list that survives": survives}
    for ask, style in asks.items():
        rows[f"{variant}, {ask}"] = {k: v[everyone, style].mean() for k, v in columns.items()}
    gaps[variant] = intervals.paired_difference(
        *(v[everyone, asks["opposed"]] for v in (before, after))
    )
    results.put(
        shop.name, "plain", "presence", gaps[variant], f"opposed, {variant}", minus="one-hot"
    )
page.table(pd.DataFrame(rows).T.map("{:.0%}".format))
for variant, gap in gaps.items():
    claim = (
        f"an opposed style does not take, with {variant} (presence before minus after, in points)"
    )
    page.verdict(results, shop, claim, 0, gap, "+.1%", tolerance=0.02)
page.say(
    f"With a plain condition, validation NDCG@20 is {max(plainly.validation_ndcg):.3f}, against",
    f"{max(models.vaes[0].validation_ndcg):.3f}. A shop that wants a fallback should set one with the",
    "strength, and not hope for one.",
)

# %% [markdown]
# Read the second verdict beside the table's last row. On `goodbooks`, with a plain condition, an
# *allied* style does not take either: that decoder all but ignores its profile. So neither of our
# models does what the paper describes, which is to heed some wishes and not others. It also means
# that the chapter's large rise in presence rests on our two choices.
#
# ## Her last five items
#
# The paper also suggests reading the profile from her last five items, so that the list follows her
# mood while the latent vector still holds her whole history. We give that profile to the decoder
# alone. It needs times, so we try it on `boutique`, our **simulated** shop. Its tastes never
# change, so this shows only the mechanism.

# %%
boutique = simulate().shop
small = scr.fit_vae(
    injection.prepare(boutique, settings.but(min_items=5, min_users=5)), "scr", seed
)
visitors = TimedClicks.from_table(boutique["interactions"], small.clicks.items)
recent, seen = feedback.from_recent(small.text_encoder, visitors), visitors.matrix
old, new = (top_places(small.inject(seen, profile), seen, 20).sign() for profile in (None, recent))
page.say(f"In the simulated shop, they replace {(new > old).sum(axis=1).mean():.1f} of a top 20.")

# %% [markdown]
# ## Take-aways
#
# - When a method makes two changes, give each its own control.
# - A word such as "diverse" is not a measure. Say which you mean, since two can move opposite ways.
# - Before you fault a paper, run the test without your own departures from it.

# %% tags=["remove-cell"]
results.save(output_dir)

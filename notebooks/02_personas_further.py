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
# # Further: networks with no head start
#
# This optional page goes on from [chapter 2](02_personas.ipynb). There, the frozen network had been
# pre-trained on the very classes that it was asked about. The post's network had not, and yours
# will not have been. So here we ask again whether the results are terrible, and what would improve
# them, with networks that never saw these classes:
#
# - **VGG16** is VGG11's deeper sibling, trained to name the objects in ImageNet's photos.
# - **DINOv2** is a transformer that was trained on photos with no labels at all.
#
# Where a figure has several panels, read each one's own axes: their scales usually differ.
#
# ## Set-up

# %% tags=["parameters"]
data: str = "fashion-mnist,abstract-paintings"  # the first is split; the others are cross-validated
seed: int = 0  # fixes the split and the first model
n_seeds: int = 1  # how many times each last layer is trained
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/02_personas_further"  # where metrics.csv goes
backbones: str = "timm/vgg16.tv_in1k,facebook/dinov2-small"  # the first is studied closely
picture_size: int = 84  # pixels a side, for the first data set
other_picture_size: int = 140  # and for the others
n_test: int = 2000  # pictures to test on, at most
epochs: int = 100  # passes of a last layer over the training pictures
unfrozen_epochs: int = 20  # further layers learn much faster, and cost much more

# %% tags=["hide-input"]
from dataclasses import replace  # noqa: I001

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import KFold, train_test_split

from stylerec.book import chapter, page, plots, sentences
from stylerec.book import pictures as figures
from stylerec.chapters import pictures
from stylerec.chapters.personas import (
    both_heads, fit_heads, fit_ridge, majority_vote, prepare, record,
)  # fmt: skip
from stylerec.data import load_all
from stylerec.evaluation.intervals import mean
from stylerec.evaluation.splits import Split
from stylerec.personas import metrics, rivals
from stylerec.personas.backbones import Pixels

results = chapter.start(globals())
settings = results.settings.but(n_train=645, n_validation=174, n_raters=10, pretrain_epochs=1)
shop, *other_shops = load_all(data)

# %% [markdown]
# ## Which network?
#
# Each frozen network gets both of the chapter's last layers: the post's recipe (`-kl`) and ours
# (`-kl-best`). The split is the chapter's. These networks give ours their last layer's
# features alone, where the in-house VGG11 gives it three layers.


# %%
def networks(shop, size):
    asked = [
        settings.but(backbone=name.strip(), picture_size=size) for name in backbones.split(",")
    ]
    chosen = [pictures.choose_backbone(shop, one) for one in asked]
    page.introduce(shop, *(sentences.about_network(shop, network) for network in chosen))
    return chosen


# %%
prepared = prepare(shop, settings.but(backbone="auto"))
split, outsiders = prepared.split, networks(shop, picture_size)
features = {n.name: prepared.extract(n, n_views=3) for n in [Pixels(), *outsiders]}
predicted = {"prior": [rivals.mean_target(split.train.targets, len(split.test))]}
for name in features:
    predicted |= both_heads(name, features[name], settings)

# %% [markdown]
# The in-house VGG11 joins them, where the data allows one. We also **unfreeze** its last block of
# convolutions and its two hidden layers, and train them with a fiftieth of the learning rate. That
# run has fewer epochs (`unfrozen_epochs`), and millions more weights to fit to the same pictures.
# In the chart, the post's recipe is orange on a frozen VGG, and grey on anything else.

# %%
if shop.pretraining:
    own, block = prepared.features, prepared.network.last_block()
    thawed = fit_heads(own, settings, unfrozen=block, epochs=unfrozen_epochs)
    predicted |= both_heads("vgg11", own, settings)
    predicted["vgg11-kl-unfrozen"] = [head.predict(own.test.layers) for head in thawed]

# %% tags=["hide-input"]
record(results, shop.name, split.test.targets, predicted)
learnt = results.frame(shop.name, "").query("model != 'prior'")
page.figure(
    plots.intervals(learnt, ["kl", "top1"], [name for name in predicted if name.endswith("best")]),
    f"The test pictures of {shop.name}, with our last layer in blue. Lower KL is better. Lines are "
    f"95% bootstrap intervals over pictures, from {page.count(n_seeds, 'seed')}.",
    alt="A dot and an interval for each network and last layer. The table gives the values.",
)
page.results_table(results.frame(shop.name, ""))
pairs = [(f"{n.name}-kl-best", "pixels-kl-best") for n in outsiders] + [
    ("vgg11-kl-unfrozen", "vgg11-kl")
]
for model, rival in pairs:
    if model in predicted:
        gap = results.difference(shop.name, model, rival, "kl")
        page.say(page.compare(model, rival, "kl", gap, lower_wins=True))

# %% [markdown]
# ## The post's question, with no head start
#
# We repeat the chapter's checks on the first of these networks. Does training on the shares beat
# training on the majority vote, even with temperature scaling? Is it calibrated? How far is it from
# people?

# %%
name = outsiders[0].name
hard = majority_vote(name, features[name], settings)
record(results, shop.name, split.test.targets, hard)

# %% tags=["hide-input"]
entrants = hard | {model: predicted[model] for model in (f"{name}-kl", f"{name}-kl-best")}
page.results_table(results.frame(shop.name, "").query("model == 'prior' or model in @entrants"))
head = fit_heads(features[name], settings)[0]
page.say(sentences.about_overfitting(head))
for rival in hard:
    gap = results.difference(shop.name, f"{name}-kl", rival, "kl")
    page.say(page.compare(f"{name}-kl", rival, "kl", gap, lower_wins=True))
page.figure(
    figures.calibration_plot(split.test.targets, {k: runs[0] for k, runs in entrants.items()}),
    "Every predicted share on the test pictures, grouped in tenths. Below the diagonal at the "
    "right, a model is surer than people are.",
    alt="Predicted share against people's share for four models, with a diagonal for perfection.",
)

# %% tags=["hide-input"]
has_votes = split.test.votes is not None and (split.test.votes.sum(axis=1) > 10).sum() > 1
if has_votes:
    usable, remaining, people = rivals.panel(split.test.votes, split.validation.votes, 10, seed)
    models = {k: [run[usable] for run in predicted[k]] for k in ("prior", f"{name}-kl")}
    record(results, shop.name, remaining, models | {"panel": [people]}, "remaining votes")
    page.say("Here are the floor, the recipe and a panel of ten, against the remaining votes.")
    page.results_table(results.frame(shop.name, "remaining votes"))
    gap = results.difference(shop.name, f"{name}-kl", "panel", "top1", "remaining votes")
    page.say(page.compare(f"{name}-kl", "panel", "top1", gap))
else:
    page.say(f"A panel needs more than ten votes a picture, and {shop.name} has not got them.")

# %% [markdown]
# ## More pictures, or more raters?
#
# A **learning curve** retrains on less data, to see what more would buy. We shrink the number of
# pictures with ten votes each, and then change the number of votes with all the pictures. Both
# curves use our last layer, which has no randomness of its own.


# %%
def test_kl(train):
    ours = fit_ridge(replace(features[name], train=train))
    return metrics.kl(split.test.targets, ours.predict(features[name].test.layers))


by_pictures, by_raters = {}, {}
for size in sorted({max(4, len(split.train) // part) for part in (16, 8, 4, 2, 1)}):
    by_pictures[size] = mean(test_kl(features[name].train.rows(np.arange(size))))
for size in (1, 2, 5, 10, 20, 40) if has_votes else ():
    targets = pictures.split_pictures(shop, settings.but(n_raters=size)).train.targets
    by_raters[size] = mean(test_kl(replace(features[name].train, targets=targets)))

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, sharey=True)
for panel, (unit, curve) in zip(
    panels, {"pictures": by_pictures, "raters": by_raters}.items(), strict=True
):
    value, low, high = np.reshape(list(curve.values()), (-1, 3)).T
    panel.errorbar(list(curve), value, [value - low, high - value], marker="o", markersize=4)
    panel.set(xscale="log", xlabel=f"{unit} in training")
    panel.set_xticks(list(curve), map(str, curve))
    panel.minorticks_off()
    for size, found in curve.items():
        results.put(shop.name, f"{name}-kl-best", "kl", found, f"{size} {unit}")
panels[0].set(ylabel="test KL", ylim=0)
half, whole = list(by_pictures.values())[-2:]
caption = f"Halving the pictures changes the KL by {half.value - whole.value:+.3f}."
if has_votes:
    caption += f" Halving the raters changes it by {by_raters[5].value - by_raters[10].value:+.3f}."
    caption += " Either halves the labelling work, so economise on whichever changes it less."
page.figure(
    figure,
    f"{caption} Bars are 95% intervals over test pictures; validation keeps its ten votes throughout.",
    alt="Two curves of test KL: against the number of training pictures, and of raters.",
)

# %% [markdown]
# ## The price of choosing the epoch on the set that you report
#
# As we read it, the post picks the best of 100 epochs on 174 pictures, and reports its score on
# those same pictures. The winner is partly just lucky on them. To measure that luck, we draw a
# small set from our test pictures, pick the best epoch on it, and compare its score there with its
# score on all the other test pictures. We do so a thousand times.

# %%
runs = (head.at_epoch(n).predict(features[name].test.layers) for n in range(1, epochs + 1))
hits = np.array([metrics.top_k(split.test.targets, run, 2) for run in runs])  # epochs × pictures


def optimism(hits, rng):
    small, rest = np.split(rng.permutation(hits.shape[1]), [min(174, hits.shape[1] // 2)])
    best = hits[:, small].mean(axis=1).argmax()
    return hits[best, small].mean() - hits[best, rest].mean()


rng = np.random.default_rng(seed)
luck = np.array([optimism(hits, rng) for _ in range(1000)])

# %% tags=["hide-input"]
low, high = np.percentile(luck, [2.5, 97.5])
page.say(
    f"On average the reported top-2 is {100 * luck.mean():.1f} points too high. In 95% of the draws",
    f"its error lies between {100 * low:+.1f} and {100 * high:+.1f} points, since a small set is",
    "noisy whether or not it was used for choosing.",
)

# %% [markdown]
# ## A subjective task, on colour pictures
#
# "Is this a sandal?" has an answer. "Is this romantic?" hardly has one. The nearest public match to
# the post's task that we know asks people which emotion an abstract painting stirs.
#
# With so few pictures we use **cross-validation**. The pictures are dealt into five folds, and each
# fold is predicted by a model that learnt from the other four. A fifth of those four is kept for
# validation, so no picture helps to choose the model that is scored on it.


# %%
def cross_validate(name, everything):
    found = {}
    for rest, fold in KFold(5, shuffle=True, random_state=seed).split(everything.targets):
        train, validation = train_test_split(rest, test_size=0.2, random_state=seed)
        parts = Split(*map(everything.rows, (train, validation, fold)))
        floor = {"prior": [rivals.mean_target(everything.targets[rest], len(fold))]}
        for model, runs in (floor | both_heads(name, parts, settings)).items():
            found.setdefault(model, np.zeros((len(runs), *everything.targets.shape)))[:, fold] = (
                runs
            )
    return found


for other in other_shops:
    targets = pictures.all_targets(other)
    labelled = pictures.Labelled(targets.index, targets.to_numpy())
    page.say(f"There are {len(targets):,} pictures. The classes are {', '.join(targets.columns)}.")
    for network in [Pixels(), *networks(other, other_picture_size)]:
        found = cross_validate(network.name, pictures.extract(network, other, labelled, n_views=3))
        record(results, other.name, labelled.targets, found)

# %% tags=["hide-input"]
for other in other_shops:
    table = results.frame(other.name, "")
    page.figure(
        plots.intervals(
            table, ["kl", "top1", "top2"], [m for m in table["model"] if m.endswith("best")]
        ),
        f"Every picture of {other.name}, predicted from the other folds. Lower KL is better. The post "
        "reports about 0.40 for top-1 and 0.60 for top-2 on its own eight personas.",
        alt="A dot and an interval for each model, for KL, top-1 and top-2.",
    )
    gaps = {
        m: results.difference(other.name, m, "prior", "kl") for m in table["model"].unique()[1:]
    }
    page.say("These are the paired differences from the prior. Below zero is better.")
    page.results_table(results.differences(other.name))
    if all(gap.high >= 0 for model, gap in gaps.items() if model.endswith("-kl")):
        page.say(
            "On this task, the post's recipe is not clearly better in KL than ignoring the picture."
        )
if not other_shops:
    page.say("This run names no second data set, so there is nothing to cross-validate.")

# %% tags=["hide-input"]
for other in other_shops:
    models = results.frame(other.name, "")["model"].unique()
    recipe = next(model for model in models if model.endswith("-kl") and model != "pixels-kl")
    claim = f"a hope that the recipe learns a subjective label ({recipe}'s top-1, over the prior)"
    page.verdict(results, other, claim, 0, results.difference(other.name, recipe, "prior", "top1"))

# %% [markdown]
# ## Take-aways
#
# - Always try raw pixels. A famous network may add little on pictures unlike those that it knows.
# - Before paying for more labels, draw the learning curves: they say which kind to buy.
# - On a subjective task, look at the prior before you judge your own score. It can be hard to beat.

# %% tags=["remove-cell"]
results.save(output_dir)

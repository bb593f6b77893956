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
# # 2. Style personas from pictures
#
# A dress-rental shop wants carousels called "romantic", "edgy" or "boho". Its stylists can rate a
# dress on eight such **personas**, but they are busy, and have rated only a few hundred. Can a
# network learn their eye from those few, and rate the rest from the photo alone?
#
# The Rent the Runway blog post behind chapter 1 tries this in one evening, by **fine-tuning** a
# network called VGG11: taking it ready-trained, and training a little more. It ends by asking
# whether the model has overfitted, and whether the results are terrible. This chapter rebuilds the
# recipe, and then does what it takes to answer.
#
# **You will learn to**
#
# - turn people's disagreeing opinions into a target, and train towards it with a KL loss;
# - reuse a trained network by giving it a new last layer;
# - judge a score by putting a floor beneath it and a panel of people beside it.
#
# **You need** [logarithms](../book/appendix/maths.md#logarithms) and [the
# softmax](../book/appendix/maths.md#from-scores-to-probabilities), and to know that a neural
# network is a stack of layers trained by gradient steps. **Time:** about 40 minutes.
#
# ## Set-up
#
# The first cell holds everything that you can change when you re-execute the chapter.

# %% tags=["parameters"]
data: str = "fashion-mnist"  # names or folders, comma-separated; the first is walked through
seed: int = 0  # fixes the split and the first model
n_seeds: int = 3  # how many times each last layer is trained
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/02_personas"  # where the results and the export go
backbone: str = "auto"  # in-house, a hub name or a folder; auto is VGG16 for your own photos
picture_size: int = 112  # pixels a side, unless the backbone is in-house
pretrain_epochs: int = 1  # passes over the pre-training pictures, if it is
n_train: int = 645  # pictures to train on, at most
n_validation: int = 174  # pictures to choose the epoch on, at most
n_test: int = 2000  # pictures to test on, at most
n_raters: int = 10  # votes kept for each training and validation picture
epochs: int = 100  # passes of the last layer over the training pictures
models: str = ""  # classes of your own to add to the comparison, such as mine.py:Mine
export_model: str = ""  # rates a shop's own pictures; empty takes the best on validation

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch

from stylerec.book import chapter, page, plots, sentences, yours
from stylerec.book import pictures as figures
from stylerec.book.exercises import check
from stylerec.chapters.personas import TABLES, compare, export, fit_heads, prepare, record
from stylerec.data import load_all
from stylerec.personas import metrics, rivals
from stylerec.personas.backbones import InHouse
from stylerec.personas.features import most_alike
from stylerec.personas.targets import rating_targets

results = chapter.start(globals())
settings = results.settings
shop, *other_shops = load_all(data, TABLES)

# %% [markdown]
# ## Look at the data
#
# The shop's ratings are private, so we need other pictures about which many people have given an
# opinion. We copy the post's poverty: 645 of its 819 pictures train, which leaves 174 for
# **validation**, with ten people's opinions of each. Then we add what the post lacked: a separate
# **test** set, which plays no part in any choice, and is scored against all the opinions that there
# are.

# %%
prepared = prepare(shop, settings)
split, personas = prepared.split, prepared.personas

# %% tags=["hide-input"]
page.introduce(
    shop,
    f"Here {len(split.train):,} pictures train, {len(split.validation):,} validate",
    f"and {len(split.test):,} test.",
)
agreement = split.train.targets.max(axis=1)
spread = np.argsort(-agreement, kind="stable")[np.linspace(0, len(agreement) - 1, 5).astype(int)]
pictures = [shop.picture(item) for item in split.train.ids[spread]]
page.figure(
    figures.gallery(pictures, personas, {"people's share": split.train.targets[spread]}),
    "Five training pictures, from the most agreed to the most disputed. The leading class holds "
    f"{agreement.mean():.0%} of the weight on average, so one label would throw the rest away.",
    alt="Five product pictures, each above a bar chart of how people divided among the classes.",
)

# %% [markdown]
# ## The idea, on a toy
#
# ### From ratings to a target
#
# The post's stylists rate every persona from 1 to 8. Its recipe takes the median rating, subtracts
# 1, drops any dress that is left with nothing, and divides by the sum.
#
# Here are three made-up raters and two dresses. The gown's medians are 7, 3 and 1, which become 6,
# 2 and 0, and then shares of 8. The smock's medians are all 1, so it is dropped. (Where people cast
# votes in place of ratings, the target is just each class's share of the votes.)

# %%
toy = pd.DataFrame({"item_id": ["gown"] * 3 + ["smock"] * 3, "romantic": [7, 8, 6, 1, 1, 2]})
toy = toy.assign(boho=[3, 1, 4, 1, 1, 1], edgy=[1, 1, 5, 1, 3, 1])
page.table(rating_targets(toy).reset_index(), index=False)

# %% [markdown]
# ### From a target to a loss
#
# The model also gives each persona a share. The **Kullback–Leibler (KL) divergence** says how far
# its shares $q$ are from people's shares $p$, summing over the personas $c$:
#
# $$\text{KL}(p \,\|\, q) = \sum_c p_c \log \frac{p_c}{q_c}$$
#
# It is 0 when the two agree, and grows without limit when the model rules out something that people
# chose. Try three guesses for the gown.

# %%
gown = rating_targets(toy).to_numpy()
guesses = {"close": [0.7, 0.25, 0.05], "no idea": [1 / 3] * 3, "too sure": [0.998, 0.001, 0.001]}
guesses = pd.DataFrame(guesses, index=["romantic", "boho", "edgy"]).T
page.table(guesses.assign(KL=metrics.kl(gown, np.log(guesses.to_numpy()))))

# %% [markdown]
# The last guess names the right persona, and still does worse than having no idea. Accuracy would
# never show you that.
#
# ## Step 1: borrow a network
#
# A few hundred pictures cannot teach a network to see. So we take one that was **pre-trained** on
# many others, and **freeze** it: its weights stay fixed. We cut off its last layer, and read the
# numbers that would have gone into it. Those are the picture's **features**.
#
# VGG11 has eight convolutional layers, which find shapes, and three fully connected ones.

# %% tags=["hide-input"]
names = [
    "picture",
    "8 convolutional\nlayers",
    "2 hidden\nlayers",
    "features",
    "new last\nlayer",
    "persona\nshares",
]
boxes = dict(zip(names, [(x, 0) for x in (0, 1.25, 2.6, 3.7, 4.8, 5.9)], strict=True))
page.figure(
    plots.diagram(boxes, [(n, n + 1) for n in range(5)], learnt=[4]),
    "Fine-tuning VGG11. Only the blue layer learns from the stylists. All before it is frozen.",
    alt="A chain of boxes from a picture, through frozen layers and a new last layer, to shares.",
)

# %% [markdown]
# The post used a ready-trained VGG11, presumably from the ImageNet photo collection, and mentions
# the shop's own in-house network as the other option. The `backbone` parameter allows both.

# %%
network, features = prepared.network, prepared.features
width = features.train.last.shape[1]
page.say(sentences.about_network(shop, network), f"It turns each picture into {width:,} features.")

# %% [markdown]
# A frozen network always gives a picture the same features, so we compute them once. For
# **augmentation** we also store three slightly shifted copies of each training picture, and draw
# one of the four at random at every step.
#
# ## Step 2: train the last layer
#
# The new layer gives each persona a score, or *logit*. A softmax turns the logits into shares that
# add up to 1, and the loss is the KL divergence, averaged over the pictures.
#
# In PyTorch that is `kl_div(logits.log_softmax(dim=1), targets, reduction="batchmean")`. It wants
# logarithms first and plain shares second. The default reduction also averages over the personas,
# and so is not a KL.
#
# We follow the post: 100 **epochs**, or passes over the training pictures, with dropout (features
# blanked at random) and a **learning rate**, or size of step, that falls now and then. It does not
# give its optimiser or its rates: we use Adam, on centred and rescaled features. The code calls the
# new layer a *head*. The post judges by two accuracies.
# **Top-1** asks whether people's leading persona is the model's first choice, and **top-2** whether
# it is among its first two. The epoch with the best validation top-2 is the one kept.

# %%
heads = fit_heads(features, settings)  # one for each seed

# %% tags=["hide-input"]
history = heads[0].history
kept, last = history["top2"].idxmax(), history.iloc[-1]
figure, panels = plt.subplots(1, 2)
history[["training loss", "validation loss"]].plot(ax=panels[0], style=["--", "-"], ylabel="KL")
history[["top2", "top1"]].plot(ax=panels[1], style=["-", "--"], ylabel="validation accuracy")
for panel in panels:
    panel.axvline(kept, color=plots.GREY, linestyle=":")
panels[0].set_ylim(0)
page.figure(
    figure,
    f"Training with the first seed. The dotted line marks epoch {kept}, which is kept. Its "
    f"validation loss is {history.loc[kept, 'validation loss']:.3f}; the lowest is "
    f"{history['validation loss'].min():.3f}, and the last {last['validation loss']:.3f}.",
    alt="Left: training and validation loss by epoch. Right: validation top-1 and top-2 by epoch.",
)
page.say(sentences.about_overfitting(heads[0]))

# %% [markdown]
# A gap between the two losses is normal. Overfitting is when the *validation*
# loss turns upwards while the training loss goes on falling. Notice too how top-2
# moves in jumps, of one picture each. Choosing the epoch by it is partly a lottery.
#
# Do not expect the test KL to match this validation loss. A target made from ten opinions is itself
# a noisy sample, and no model can predict noise. The more opinions a target has, the lower the KL.
#
# The post also lists top-1 by class. Look for the classes that seldom lead: they have the fewest
# examples, and a model that hedges will rarely put them first. Small counts make rough figures.

# %% tags=["hide-input"]
by_class = {}
for part, pictures in {"validation": features.validation, "test": features.test}.items():
    right = pd.Series(metrics.top_k(pictures.targets, heads[0].predict(pictures.layers), 1))
    groups = right.groupby(np.array(personas)[pictures.targets.argmax(axis=1)])
    by_class |= {f"{part} top-1": groups.mean().map("{:.0%}".format)}
    by_class |= {f"{part} pictures": groups.size().astype(str)}
page.table(pd.DataFrame(by_class).rename_axis("leading class").reset_index(), index=False)

# %% [markdown]
# ## Results: are they terrible?
#
# A score means nothing alone, so we give it company. The dots stand for the frozen network's name.
#
# | Model | What it is | What it shows |
# |---|---|---|
# | `prior` | the average training target, for every picture | the floor |
# | `pixels` | our best last layer, on raw pixels | whether the network helps |
# | `…-temperature` | an in-house network's *own* last layer, temperature-scaled | what it knew |
# | `…-hard` | the recipe, trained on the leading persona alone | what the other votes add |
# | `…-hard-temperature` | the same, temperature-scaled | whether softer shares are all that they add |
# | `…-kl` | the post's recipe | the model on trial |
# | `…-kl-best` | ours | how much the recipe leaves behind |
#
# **Temperature scaling** divides a model's logits by one fitted number, the *temperature*. That
# changes its confidence, and not its order of preference.
#
# Our version keeps the KL loss and the frozen network, and changes the rest. It reads earlier
# layers too, where the network offers them. It describes a picture by its likeness to each training
# picture: "0.9 like this boot, 0.2 like that coat". (That is *kernel logistic regression*, and it
# can learn patterns that a weighted sum of features cannot.) And it replaces the lottery of epochs
# with a penalty on large weights and a temperature, both chosen by validation KL. The recipe has no
# temperature, so some of the gap between the two may be owed to that alone.


# %%
predicted = compare(prepared, results)  # log probabilities, by model and then by seed
recipe, ours = f"{network.name}-kl", f"{network.name}-kl-best"

# %% tags=["hide-input"]
for other in other_shops:
    its = prepare(other, settings.for_others)
    page.introduce(other, sentences.about_network(other, its.network))
    compare(its, results)
learnt = results.frame(shop.name, "").query("model != 'prior'")
page.figure(
    plots.intervals(learnt, ["kl", "top1"], [recipe, ours]),
    f"The test pictures of {shop.name}. Lower KL is better, and higher top-1. Lines are 95% bootstrap "
    f"intervals over pictures; the recipe's figures are means over {page.count(n_seeds, 'seed')}. "
    "The prior is left to the table.",
    alt="A dot and an interval for each model, for KL and for top-1. The table gives the values.",
)
page.results_table(results.frame(setting=""))

# %% tags=["hide-input"]
kinds = [f"{network.name}-{kind}" for kind in ("temperature", "hard", "hard-temperature")]
pairs = [(recipe, rival) for rival in ["prior", "pixels", *kinds] if rival in predicted]
for model, rival in [*pairs, (ours, recipe)]:
    for metric in ("kl", "top1"):
        results.difference(shop.name, model, rival, metric)
page.say("These are the paired differences. One whose interval holds zero may be luck.")
page.differences_table(results.differences(shop.name))
on_kl, on_top1 = (results.get(shop.name, recipe, m, f"minus {kinds[2]}") for m in ("kl", "top1"))
if on_kl.high < 0 and abs(on_top1.value) < 0.02:
    page.say("So training on shares improves the probabilities, and barely moves the first choice.")
before = kinds[0] if kinds[0] in predicted else "prior"
claim = f"a hope that fine-tuning on a few hundred pictures helps (top-1, over {before})"
page.verdict(results, shop, claim, 0, results.get(shop.name, recipe, "top1", f"minus {before}"))
if isinstance(network, InHouse):
    page.say(
        "This network was pre-trained on these very classes, a head start that the post's had not.",
        f"So read what fine-tuning adds from {network.name}-temperature, not from the prior.",
    )
yours.show(results)

# %% [markdown]
# The post reports a top-1 of about 40% and a top-2 of about 60%. Do not hold those to the table:
# its personas are a different task, and it gives no floor or panel of its own. A blind guess among
# eight personas scores 12.5% and 25%, though always naming the commonest would score more. The
# [companion page](02_personas_further.ipynb) tries networks with no head start, and a task as
# subjective as the post's.
#
# ### How well do people do?
#
# Nobody can predict a crowd perfectly, so a KL of 0 is the wrong yardstick. A fair one is a second
# opinion. We draw a **panel** from each test picture's voters, and let it predict the *remaining*
# votes. A class that the panel gave no vote gets a small share, chosen on validation, or the KL
# would be infinite. The models are scored against the same remaining votes.

# %% tags=["hide-input"]
if split.test.votes is None or (split.test.votes.sum(axis=1) > n_raters).sum() < 2:
    page.say(
        f"A panel of {n_raters} needs votes left over to predict, and {shop.name} has too few."
    )
else:
    usable, remaining, people = rivals.panel(
        split.test.votes, split.validation.votes, n_raters, seed
    )
    entrants = {name: [run[usable] for run in predicted[name]] for name in (recipe, ours)}
    record(results, shop.name, remaining, {"panel": [people]} | entrants, "remaining votes")
    page.results_table(results.frame(shop.name, "remaining votes"))
    gap = results.difference(shop.name, ours, "panel", "kl", "remaining votes")
    page.say(f"The panel has {n_raters} people.", page.compare(ours, "panel", "kl", gap, True))
    gap = results.difference(shop.name, ours, "panel", "top1", "remaining votes")
    page.say(page.compare(ours, "panel", "top1", gap))
    if results.difference(shop.name, recipe, "panel", "top1", "remaining votes").low > -0.05:
        page.say("Are the results terrible? No: the recipe's top-1 is within 5 points of people's.")

# %% [markdown]
# A model that beats the panel on KL does not see better than people. Ten votes can only give shares
# in tenths, and often miss a minority view, while a model has pooled the votes on hundreds of
# similar pictures. Top-1 does not suffer from that, so read both.
#
# ### Can the shares be believed?
#
# A model is **calibrated** if, of all the times that it says 70%, people give about 70%. That
# matters as soon as the shares are used as numbers, to weight a carousel, say.

# %% tags=["hide-input"]
shown = {name: predicted[name][0] for name in (f"{network.name}-hard", recipe, ours)}
page.figure(
    figures.calibration_plot(split.test.targets, shown),
    "Every predicted share on the test pictures, grouped in tenths. Where a line lies below the "
    "diagonal at the right, the model is surer than people are.",
    alt="Predicted share against people's share for three models, with a diagonal for perfection.",
)
points = {name: metrics.calibration(split.test.targets, run) for name, run in shown.items()}
worst = [
    f"{(p['predicted'] - p['people']).abs().max():.2f} for {name}" for name, p in points.items()
]
page.say(f"The largest gap from the diagonal is {', '.join(worst)}.")

# %% [markdown]
# ## Common mistake: shares in place of their logarithms
#
# PyTorch's `kl_div` wants the model's *log* shares, and people's plain shares. Give it plain shares
# for both, and it raises no error. We score the gown's three guesses each way.

# %%
people, guessed = torch.tensor(gown), torch.tensor(guesses.to_numpy())
correct = torch.nn.functional.kl_div(guessed.log(), people, reduction="none").sum(dim=1)
mistaken = torch.nn.functional.kl_div(guessed, people, reduction="none").sum(dim=1)
page.table(pd.DataFrame({"with the log": correct, "without it": mistaken}, guesses.index))

# %% [markdown]
# Without the log, the loss is lowest for the guess that is too sure, so training would drive the
# model there. The giveaway is the sign: a KL divergence is never negative.
#
# ## Where it fails
#
# Averages hide what the mistakes look like. Here are a typical test picture or two, and the worst.

# %% tags=["hide-input"]
errors = metrics.kl(split.test.targets, predicted[ours][0])
chosen = np.argsort(errors)[[len(errors) // 2, len(errors) * 3 // 4, -3, -2, -1]]
shares = {"people": split.test.targets[chosen], ours: np.exp(predicted[ours][0][chosen])}
figure = figures.gallery([shop.picture(item) for item in split.test.ids[chosen]], personas, shares)
for panel, error in zip(figure.axes, errors[chosen], strict=False):
    panel.set_title(f"KL {error:.2f}")
worst_tenth = np.sort(errors)[-(len(errors) // 10 or 1) :].sum() / errors.sum()
page.figure(
    figure,
    "From the left: the median picture by KL, one that is three quarters of the way to the worst, "
    f"and the three worst. The worst tenth of the pictures carry {worst_tenth:.0%} of the loss.",
    alt="Five test pictures, each above bars that compare people's shares with the model's.",
)

# %% [markdown]
# ## A bonus: visual search
#
# The same features give "more like this" with no training at all. Two pictures are alike when their
# feature vectors point the same way, which the cosine of their angle measures.

# %%
matches = most_alike(features.test.last, queries=np.arange(len(split.test)), k=6)
leading = split.test.targets.argmax(axis=1)
results.add(
    shop.name,
    network.name,
    "same-class@6",
    (leading[matches] == leading[:, None]).mean(1),
    "search",
)

# %% tags=["hide-input"]
rows = [[shop.picture(item) for item in split.test.ids[[n, *matches[n]]]] for n in range(3)]
chance = (np.bincount(leading) ** 2).sum() / len(leading) ** 2
page.figure(
    figures.neighbours(rows),
    "The first three test pictures, and their nearest neighbours. Over all test pictures, "
    f"{results.get(shop.name, network.name, 'same-class@6', 'search').value:.0%} of the matches have "
    f"the query's leading class, where chance would give {chance:.0%}.",
    alt="Three rows of product pictures: a query on the left, then its closest matches.",
)

# %% [markdown]
# ## On your own shop
#
# Given [your own folder](../book/appendix/your-data.md), the chapter ends by rating every picture,
# with the model that has the lowest validation KL. Testing is over, so that model first learns from
# *all* the rated pictures.

# %% tags=["hide-input"]
made = export(prepared)
page.explain_export(
    shop, made.file, f"It has a share for each persona and picture, rated or not, by {made.name}."
)

# %% [markdown]
# ## Take-aways
#
# - When people disagree, the disagreement is data. Train on the shares, and judge by KL as well as
#   by accuracy.
# - A frozen network and a new last layer make a few hundred labelled pictures enough to start.
# - Put a floor beneath a score, and people beside it. Only then can you say whether it is good.
# - A set that chose the epoch cannot also be the test.
#
# ## Check yourself
#
# <details><summary>
# People split 50:50 between two personas. Which is worse by KL: saying 50:50, or 99:1?
# </summary>
#
# 99:1, by far. Saying 50:50 matches them, and has a KL of 0. Top-1 cannot see the difference.
#
# </details>
# <details><summary>Why can the features be computed just once?</summary>
#
# The network that makes them is frozen, so a picture always gives the same features. Only the last
# layer changes in training.
#
# </details>
# <details><summary>
# The training loss is well below the validation loss. Has the model overfitted?
# </summary>
#
# Not on that evidence alone. It has overfitted if the validation loss has turned upwards, so that
# more training made it worse.
#
# </details>
#
# ## Exercises
#
# ### Exercise 1: `kl_loss`
#
# Write the loss, as the mean over a batch of pictures. A persona that nobody chose has a target of
# 0, and adds nothing, though $\log 0$ is minus infinity. Neither the loss nor its gradient may be
# NaN.


# %% tags=["exercise", "remove-output"]
def kl_loss(logits, targets):
    """Both are tensors of pictures × personas. Return one number, as a tensor."""
    raise NotImplementedError


check(kl_loss)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `torch.xlogy(p, p)` is $p \log p$, and gives 0 at 0. Use `log_softmax`: a softmax can round to 0
# before you take its log.
#
# </details>


# %% tags=["hide-cell"]
def kl_loss(logits, targets):
    terms = torch.xlogy(targets, targets) - targets * logits.log_softmax(dim=1)
    return terms.sum(dim=1).mean()


check(kl_loss)

# %% [markdown]
# Now put your loss to work. This class trains a last layer with it, and any class with `fit` and
# `predict` can join the chapter's comparison. [Your own model](../book/appendix/your-model.md) shows
# how to enter one from a file.


# %%
class MyHead:
    def fit(self, train):
        features, targets = torch.tensor(train.last).float(), torch.tensor(train.targets).float()
        self.mean, self.spread = features.mean(dim=0), features.std()
        self.layer = torch.nn.Linear(features.shape[1], targets.shape[1])
        optimiser = torch.optim.Adam(self.layer.parameters(), lr=0.003, weight_decay=0.01)
        for _ in range(200):
            optimiser.zero_grad()
            kl_loss(self.logits(features), targets).backward()
            optimiser.step()

    def logits(self, features):
        return self.layer((features - self.mean) / self.spread)

    def predict(self, layers):  # pictures × features for each layer; we read only the last
        return self.logits(torch.tensor(layers[-1]).float()).log_softmax(dim=1)


yours.enter(results, MyHead)

# %% [markdown]
# ### Exercise 2: `fit_temperature`
#
# Find the one number to divide the logits by that gives the lowest KL, to within 2%. It lies between
# 0.1 and 10.


# %% tags=["exercise", "remove-output"]
def fit_temperature(logits, targets):
    """Both are tensors of pictures × personas. Return the temperature."""
    raise NotImplementedError


check(fit_temperature)

# %% [markdown]
# <details><summary>Hint</summary>
#
# With one unknown you need no optimiser. Try a few hundred values from `np.geomspace`, and keep the
# best by your `kl_loss`.
#
# </details>


# %% tags=["hide-cell"]
def fit_temperature(logits, targets):
    return min(np.geomspace(0.1, 10, 400), key=lambda t: kl_loss(logits / t, targets))


check(fit_temperature)

# %% [markdown]
# ### Exercise 3: an experiment with the last epoch
#
# What is the test KL of the last epoch? Then think: if it beats the epoch that validation chose, may
# we report it instead?
#
# <details><summary>Hint</summary>
#
# `heads[0].at_epoch(epochs)` is the head as training left it. Give `features.test.layers` to its
# `predict`, and compare with `split.test.targets` by `metrics.kl`.
#
# </details>

# %% tags=["hide-cell"]
for label, head in {"chosen": heads[0], "last": heads[0].at_epoch(epochs)}.items():
    found = metrics.kl(split.test.targets, head.predict(features.test.layers)).mean()
    page.say(f"The {label} epoch has a test KL of {found:.3f}.")
page.say("We may not: that would be choosing on the test set. Try such ideas on validation.")

# %% tags=["remove-cell"]
results.save(output_dir)

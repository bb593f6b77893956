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
# # Further: SCR's variants
#
# This optional page goes on from [chapter 3](03_scr.ipynb). The paper tries several variations on
# its two networks, and explains some results by them. We try each one, and add the paper's other
# baselines and a second shop.
#
# Where a figure has several panels, read each one's own axes: their scales usually differ.
#
# ## Set-up

# %% tags=["parameters"]
data: str = "goodbooks,online-retail"  # the first needs styles; the others run without them
seed: int = 0  # fixes the split and the first model
n_seeds: int = 3  # how many times each text encoder is trained; each VAE is trained once
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/03_scr_further"  # where metrics.csv goes
min_items: int = 0  # users with fewer items are left out; 0 is 15, or less in a small shop
min_users: int = 0  # items with fewer users are left out; 0 is 30, or less in a small shop
labelled_share: float = 0.2  # the share of items whose styles the model may see
word2vec: str = ""  # a file of pre-trained word vectors; empty trains them on the items' texts
epochs: int = 12  # passes of the click VAE over the training users
n_trees: int = 300  # trees in the random forest

# %% tags=["hide-input"]
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from stylerec.book import chapter, page, plots, sentences
from stylerec.chapters import injection, lists, scr
from stylerec.chapters.cache import cached
from stylerec.chapters.steering import Outcome
from stylerec.data import load_all
from stylerec.evaluation import intervals, ranking
from stylerec.recommenders.baselines import EASE, Popularity
from stylerec.recommenders.factors import IALS
from stylerec.recommenders.slim import CollectiveSLIM
from stylerec.scr import content, rivals

results = chapter.start(globals())
settings = results.settings
shop, *other_shops = load_all(data, scr.TABLES)
prepared = injection.prepare(shop, settings)  # chapter 3's, but it insists on styles
vectors = prepared.vectors
page.introduce(shop, "The split is the chapter's.")


# %% [markdown]
# ## The text encoder: all of Table 3
#
# A **prior** is a distribution that the outputs are pulled towards. With one, the encoder gives a
# mean and a variance for each style. In training its output gets that much noise, and a KL
# term pulls it towards the prior, as in the VAE. Under the **Gaussian** prior each style stands
# alone. Under the **Dirichlet** prior they are shares that add up to 1, so they compete. The
# **MSE** variant changes the target: it learns each style's *share* of the five items, by squared
# error.
#
# The paper does not give the KL term's weight. Ours is 0.01 a style; ten times that did no better
# on validation. The second baseline is a **random forest**, a crowd of decision trees. The paper
# grows 1,000 of them. To save time we grow fewer, each on 10,000 examples drawn afresh.


# %%
def fit_encoders(prepared, **changes):
    return [scr.fit_text_encoder(prepared, n, **changes) for n in settings.seeds]


usual = scr.style_predictors(prepared)
predictors = {
    "random-forest": [cached(rivals.Forest(n_trees, seed=seed).fit, *prepared.examples)],
    "logistic-regression": usual["logistic-regression"],
    "scr-mse": fit_encoders(prepared, loss="mse"),
    "scr-mse-dirichlet": fit_encoders(prepared, loss="mse", prior="dirichlet"),
    "scr-dirichlet": fit_encoders(prepared, prior="dirichlet"),
    "scr-gaussian": fit_encoders(prepared, prior="gaussian"),
    "scr": usual["scr"],
}

# %% tags=["hide-input"]
measure = prepared.style_auc("test")
by_style = {name: measure.by_style(runs, vectors) for name, runs in predictors.items()}
page.table(pd.DataFrame(by_style, prepared.styles))
draws = {name: scr.auc_draws(prepared, runs) for name, runs in predictors.items()}
for name, found in draws.items():
    results.put(shop.name, name, "style-auc", intervals.summarise(found, centre=True))
page.figure(
    plots.intervals(results.frame(shop.name, ""), ["style-auc"], ["scr"]),
    "The mean of each column above. Lines are 95% bootstrap intervals over test items. They move "
    "together, so judge a gap by its paired difference, below.",
    alt="A dot and an interval for the mean AUC of each of seven predictors.",
)

# %% [markdown]
# The paper's best encoder has the Gaussian prior. It is 0.172 above logistic regression, 0.006 above
# the encoder with no prior, and 0.005 above the one with a Dirichlet prior. Our rivals start so much
# higher than its own that some of those gaps would need an AUC above 1. So every comparison here gets
# the chapter's rule: what share of the rival's errors, 1 − AUC, does the model remove? The paper's
# shares come from the means of its Table 3.

# %% tags=["hide-input"]
called = {"scr": "the plain text encoder", "scr-gaussian": "the Gaussian prior"}
called |= {"scr-dirichlet": "the Dirichlet prior", "random-forest": "a random forest"}
called |= {"logistic-regression": "logistic regression"}
pairs = [("scr-gaussian", rival) for rival in ("logistic-regression", "scr", "scr-dirichlet")]
for model, rival in [*pairs, ("scr", "random-forest")]:
    gap = intervals.summarise(draws[model] - draws[rival], centre=True)
    results.put(shop.name, model, "style-auc", gap, minus=rival)
    claimed = scr.errors_removed(scr.PAPER_AUC[model], scr.PAPER_AUC[rival])
    found = intervals.summarise(scr.errors_removed(draws[model], draws[rival]), centre=True)
    claim = f"{called[model]} removes {claimed:.0%} of the errors (1 − AUC) of {called[rival]}"
    page.verdict(results, shop, claim, claimed, found, "+.0%")

# %% [markdown]
# ### Does the MSE variant collapse?
#
# The paper reports that it always converged to the same flat profile for every user. Such a model
# would have no spread across users, and an AUC of 0.5. In the paper's version the styles compete
# for one share, and it collapsed with a Dirichlet prior too. So we judge `scr-mse-dirichlet`. In
# `scr-mse`, each style stands alone.

# %%
made_up, _ = content.propagate_labels(measure.histories, vectors, measure.labels, seed)
for name in ("scr", "scr-mse", "scr-mse-dirichlet"):
    spread = predictors[name][0].predict(made_up).std(axis=0).mean()
    auc = results.get(shop.name, name, "style-auc").value
    page.say(
        f"{name}: a style's standard deviation across users is {spread:.2f}; AUC is {auc:.3f}."
    )
lost = (draws["scr"] - draws["scr-mse-dirichlet"]) / (draws["scr"] - 0.5)
claim = "MSE with a Dirichlet prior gives everyone one profile, so loses the whole lead over chance"
page.verdict(results, shop, claim, 1, intervals.summarise(lost, centre=True), "+.1%")

# %% [markdown]
# The verdict's "gain" is really a loss: the share of the lead over chance that the variant gives
# up. A collapse would be 100%. Shares are smaller numbers than yes-or-no targets, so less spread is
# to be expected.
#
# ### Two ways to a higher AUC
#
# The first is the leak: we leave the styles' names in the text. The second is honest, but goes
# beyond the paper. We guess every item's styles from the items that are clicked along with it, as
# [the chapter](03_scr.ipynb#a-profile-without-a-network) does, and train on those guesses too. That
# many more items suit a larger network, so we also try the larger network alone. Guessing uses no
# further label, but it has seen the test items' *clicks*, so it says less about a brand-new item.

# %%
leaky = replace(prepared, mask_names=False)
guessed = (prepared.guesses.to_numpy() > 0.5).astype("float32")
larger = {"hidden": 256, "dropout": 0.05, "steps": 1000 * epochs // 3, "weight_decay": 0.1}
variants = {
    "names left in": (leaky, fit_encoders(leaky)),
    "a larger network": (prepared, fit_encoders(prepared, **larger)),
    "that and guessed labels": (prepared, fit_encoders(prepared, labels=guessed, **larger)),
}

# %% tags=["hide-input"]
for setting, variant in variants.items():
    its = scr.auc_draws(*variant)
    found, gap = (intervals.summarise(values, centre=True) for values in (its, its - draws["scr"]))
    results.put(shop.name, "scr", "style-auc", found, setting)
    results.put(shop.name, "scr", "style-auc", gap, setting, minus="scr")
    page.say(f"With {setting}, the mean AUC is {found.value:.3f}: a change of {gap:+.3f}.")

# %% [markdown]
# ## Both readings of Algorithm 2
#
# The paper's prose gives an example each style that **at least one** of its five items has. Its
# Algorithm 2 wants **more than one**. Its Table 1 says how often each style is a target, and those
# shares add up to 0.973 styles an example. Every labelled item has a style, so "at least one"
# cannot give under 1. That favours the algorithm. The chapter follows the prose, so here we train
# everything both ways. For "more than one" we use only the users who have five labelled items,
# since one item among fewer would be over a fifth. Each AUC is against its own reading's targets.

# %%
readings = {"at least one": prepared, "more than one": replace(prepared, strict=True)}
encoders = {name: scr.fit_text_encoder(its, seed) for name, its in readings.items()}
vaes = {name: scr.fit_vae(its, "scr", seed) for name, its in readings.items()}

# %% tags=["hide-input"]
rows, removed = {}, {}
for name, its in readings.items():
    removed[name] = scr.compare_profiles(its, results, name)
    _, targets = content.training_samples(*its.examples, seed, strict=its.strict)
    runs = injection.plain_and_injected(its, [vaes[name]]).values()
    before, after = (Outcome.of(run, its.test, its.labels.to_numpy()) for run in runs)
    results.add(shop.name, "scr", "ndcg@20", before.ndcg[:, 0], name)
    rows[name] = {
        "styles an example": targets.sum(axis=1).mean(),
        "the text encoder's AUC": results.get(shop.name, "scr", "style-auc", name).value,
        "logistic regression's": results.get(shop.name, "logistic-regression", "style-auc", name)[
            0
        ],
        "SCR's NDCG@20": before.ndcg.mean(),
        "presence after injection": after.presence.mean(),
        "NDCG@20 after injection": after.ndcg.mean(),
    }
page.table(pd.DataFrame(rows))
claimed = scr.errors_removed(scr.PAPER_AUC["scr"], scr.PAPER_AUC["logistic-regression"])
claim = (
    f"with “more than one”, the text encoder removes {claimed:.0%} of logistic regression's errors"
)
page.verdict(results, shop, claim, claimed, removed["more than one"], "+.0%")

# %% [markdown]
# ### What do the profiles look like?
#
# These are the paper's Figure 4 and Table 4, for our training users, by the chapter's reading. Five
# items have room for only a few styles, which pushes every correlation downwards.

# %% tags=["hide-input"]
styles, clicks = prepared.styles, prepared.train.matrix
profiles = {name: pd.DataFrame(e.profiles(clicks), columns=styles) for name, e in encoders.items()}
_, axes = plt.subplots(figsize=(plots.WIDTH, 1 + 0.27 * len(styles)))
usual = profiles["at least one"]
plots.boxes(usual.iloc[:, ::-1], axes, orientation="horizontal", whis=(5, 95), sym="")
axes.set(xlabel="probability in a user's profile")
page.figure(
    axes,
    "A box holds the middle half of the users, and its whiskers the middle 90%.",
    alt="A box plot for each style, on a scale from 0 to 1.",
)
page.figure(
    plots.heat_map(usual.corr().mask(np.eye(len(styles), dtype=bool)), "correlation across users"),
    "Red styles go together in our users' profiles, and blue ones exclude each other.",
    alt="A heat map of the correlation between each pair of styles, with the numbers in its cells.",
)

# %% [markdown]
# The paper says that every pair of styles has a negative correlation. In its own table, 26 of the
# 28 pairs are. We hold it to that share, so a verdict's "gain" here is just our share of negative
# pairs. Its interval can have no width: redrawing the users seldom changes any pair's sign.

# %% tags=["hide-input"]
upper = np.triu_indices(len(styles), k=1)
for name, found in profiles.items():
    share = intervals.bootstrap(lambda p: (np.corrcoef(p.T)[upper] < 0).mean(), found.to_numpy())
    claim = f"93% of the pairs of styles are negatively correlated (with “{name}”)"
    page.verdict(results, shop, claim, 26 / 28, share, ".0%")

# %% [markdown]
# ## The click VAE: one search for both
#
# If only one model is tuned, a comparison measures the tuning. So every setting below is tried on
# SCR and on its ablation with no profile, on validation, and the chapter gives both the same one.
# (We found that one by a wider search on the plain VAE alone, which could favour it a little.) The
# first row is the chapter's: 400 hidden units, 400 latent dimensions, and dropout at the decoder's
# input, where the paper puts it (ours spares the profile). **Dropout** blanks some of a layer's
# inputs at random during training.

# %%
SEARCH = {
    "the chapter's": {},
    "dropout at the input": {"input_dropout": 0.4, "decoder_dropout": 0.0},
    "faster inner layers": {"inner_rate": 1e-3},
}
searched = {
    name: {model: scr.fit_vae(prepared, model, seed, **changes) for model in ("vae-cf", "scr")}
    for name, changes in SEARCH.items()
}

# %% tags=["hide-input"]
scores = pd.DataFrame(searched).T.map(lambda vae: max(vae.validation_ndcg))
page.table(scores.assign(mean=scores.mean(axis=1)))
page.say(f"Those are validation NDCG@20s. The best mean is for: {scores.mean(axis=1).idxmax()}.")

# %% [markdown]
# ### Other priors on the latent vector
#
# The paper found that a Dirichlet prior on the latent vector did not help. It also replaced the KL
# term with an **adversary** ([Makhzani and others, 2015](https://arxiv.org/abs/1511.05644)),
# a small network that tries to tell latent vectors from plain noise
# while the encoder tries to fool it. That gained 0.002 in NDCG@20, for five times as many epochs.
# We let each variant choose between two prices $\beta$, at the usual number of epochs. As in the
# paper, the adversary is then trained for five times as many.

# %%
fitted = {"scr": searched["the chapter's"]["scr"]}
fitted["scr-input-dropout"] = searched["dropout at the input"]["scr"]
for prior, prices in {"dirichlet": (0.17, 0.5), "adversarial": (0.17, 5)}.items():
    tries = [scr.fit_vae(prepared, "scr", seed, prior=prior, beta=beta) for beta in prices]
    if prior == "adversarial":
        beta = max(tries, key=lambda vae: max(vae.validation_ndcg)).beta
        tries.append(scr.fit_vae(prepared, "scr", seed, prior=prior, beta=beta, epochs=5 * epochs))
    fitted[f"scr-{prior}-code"] = max(tries, key=lambda vae: max(vae.validation_ndcg))
    scores = [f"{max(v.validation_ndcg):.3f} (β {v.beta}, {v.epochs} epochs)" for v in tries]
    page.say(f"{prior.capitalize()}, on validation: {', '.join(scores)}. We test the best.")

# %% [markdown]
# ### The paper's other baseline
#
# **cSLIM** (Ning and Karypis, 2012) is a relative of EASE. It predicts each item from a few similar
# items, with weights that may not be negative. The same weights must also rebuild each item's
# *words* from its neighbours' words, which is how the text gets a say. We let validation choose
# how large a say, with none as an option. That one, plain `slim`, is in the table too.


# %%
def fit_cslim(prepared):
    texts, users = prepared.texts, prepared.train
    grid = [CollectiveSLIM(texts, *setting) for setting in [(0, 30), (10, 30), (10, 200)]]
    if not (best := lists.tune({"cslim": grid}, users, prepared.validation).get("cslim")):
        page.say(sentences.about_large_models({"cslim": grid}, len(texts)))
        return {}
    page.say(
        f"cSLIM takes a text weight of {best.text_weight} and a ridge penalty of {best.ridge}."
    )
    return {"cslim": cached(best.fit, users), "slim": cached(grid[0].fit, users)}


def evaluate(name, prepared, models):
    for model, run in models.items():
        results.add_rankings(name, model, [ranking.rank_hidden(run.score, prepared.test)])
    page.results_table(results.frame(name, "").query("metric != 'style-auc'"))
    if "cslim" in models:
        gap = results.difference(name, "cslim", "slim", "ndcg@20")
        page.say(page.compare("cslim", "slim", "ndcg@20", gap))


evaluate(shop.name, prepared, compared := fitted | fit_cslim(prepared))

# %% tags=["hide-input"]
claims = {
    ("scr", "scr-input-dropout"): ("dropout is better at the decoder than at the input", 0),
    ("scr-adversarial-code", "scr"): ("the adversary gains 0.002 in NDCG@20", 0.002),
    ("scr", "cslim"): ("SCR beats cSLIM by 0.062 in NDCG@20", 0.062),
}
for pair, claim in claims.items():
    if pair[1] in compared:
        page.verdict(results, shop, *claim, results.difference(shop.name, *pair, "ndcg@20"))
claim = "the usual prior on the latent vector is no worse than a Dirichlet in NDCG@20"
change = results.lift(shop.name, "scr", "scr-dirichlet-code", "ndcg@20")
page.verdict(results, shop, claim, 0, change, "+.1%", tolerance=0.02)

# %% [markdown]
# These verdicts rest on one seed each, and an interval does not cover the luck of the seed. Trust
# the large gaps.
#
# ## A shop with natural popularity
#
# A finding may belong to one shop's data. Does a condition help elsewhere, and do the linear
# models keep their place? Here we run the models that
# need no labels, with the same filter and the same kind of split, by user.


# %%
def without_labels(its):
    grids = {
        "popularity": [Popularity()],
        "ials": [IALS(n, penalty, seed=seed) for n in (32, 128, 256) for penalty in (10, 40)],
        "ease": [EASE(penalty) for penalty in (30, 100, 300, 1000)],
    }
    tuned = lists.tune(grids, its.train, its.validation)
    models = {name: lists.fitted(model, its.train) for name, model in tuned.items()} | fit_cslim(
        its
    )
    return models | {name: scr.fit_vae(its, name, seed) for name in scr.vae_names(its)[1:3]}


# %% tags=["hide-input"]
for other in other_shops:
    more = scr.prepare(other, settings)
    sizes = f"{len(more.train):,} training users and {len(more.texts):,} items"
    page.introduce(other, f"After the filter it has {sizes}.")
    evaluate(other.name, more, models := without_labels(more))
    page.figure(
        plots.intervals(results.frame(other.name, ""), ["ndcg@20", "recall@20"], ["scr-no-lp"]),
        f"The test users of {other.name}. Lines are 95% bootstrap intervals over users. Clicks are "
        "hidden at random, so do not compare these with chapter 1's split by time.",
        alt="A dot and an interval for each model on two measures. The table gives the values.",
    )
    for model, rival in [("scr-no-lp", "vae-cf"), ("vae-cf", "ease")]:
        if {model, rival} <= models.keys():
            gap = results.difference(other.name, model, rival, "ndcg@20")
            page.say(page.compare(model, rival, "ndcg@20", gap))
    scores = results.frame(other.name, "").query("metric == 'ndcg@20'").set_index("model")["value"]
    page.say(f"From best to worst, the order here is: {', '.join(scores.nlargest(9).index)}.")
if not other_shops:
    page.say("This run names no second data set.")

# %% [markdown]
# ## Take-aways
#
# - Look at a gap's interval before you explain the gap.
# - Before you credit the text with a gain, run the same model without it.
# - Give every model in a comparison the same search.
# - A baseline's score in a paper is one team's tuning of it, on one data set.

# %% tags=["remove-cell"]
results.save(output_dir)

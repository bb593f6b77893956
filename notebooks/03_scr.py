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
# # 3. Style Conditioned Recommendations
#
# A recommender trained on clicks alone knows *that* two items go together, and has no words for
# *why*. If a customer says "show me something more rustic", there is no dial to turn. Experts can
# label items by style, but only a few of them, and nobody labels the customers.
#
# **Style Conditioned Recommendations** (SCR;
# [Iqbal, Aryafar and Anderton, 2019](https://arxiv.org/abs/1907.12388)) stretches a few item labels
# into a style profile for every customer, and builds that profile into the recommender. This
# chapter trains the model and tests it. The next one turns the dial.
#
# **You will learn to**
#
# - turn a few labelled items into many labelled users;
# - train a variational autoencoder on clicks, with and without a style profile;
# - test a published gain with a paired interval, and against a baseline that the paper left out.
#
# **You need** vectors, probabilities, and to know what training a neural network means.
# **Time:** about 40 minutes.
#
# ## Set-up
#
# The first cell holds everything that you can change when you re-execute the chapter.

# %% tags=["parameters"]
data: str = "goodbooks"  # names or folders, comma-separated; the first is walked through
seed: int = 0  # fixes the split and the first model
n_seeds: int = 3  # how many times each network is trained
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/03_scr"  # where metrics.csv goes
min_items: int = 15  # users with fewer items are left out
min_users: int = 30  # items with fewer users are left out
labelled_share: float = 0.2  # the share of items whose styles the model may see
word2vec: str = ""  # a file of pre-trained word vectors; empty trains them on the items' texts
epochs: int = 20  # passes of the click VAE over the training users

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from stylerec import chapter, page, plots
from stylerec.cache import cached
from stylerec.data import load_all
from stylerec.evaluation import ranking
from stylerec.recommenders.baselines import EASE, Popularity
from stylerec.recommenders.search import best_on_validation
from stylerec.scr import auc, content
from stylerec.scr.data import prepare_styles
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder
from stylerec.scr.vae import ClickVAE

results = chapter.start(globals())
shop, *other_shops = load_all(data)

# %% [markdown]
# ## Look at the data
#
# As in the paper, we keep users and items with enough clicks, and then set whole users aside: a
# tenth for **validation**, where we make our choices, and a tenth for the **test**. A fifth of each
# such user's clicks are hidden. The model sees the rest, and must find the hidden ones.
#
# Labels are scarce in a real shop, so we make them scarce here. The model sees the styles of only
# some items. The others' labels are kept back to judge it.

# %%
study = prepare_styles(shop, min_items, min_users, labelled_share, seed)
train, validation, test = study.users.train, study.users.validation, study.users.test
known = study.labels_of("train")

# %% tags=["hide-input"]
page.introduce(
    shop,
    f"After the filter there are {len(train.items):,} items, and {len(train):,} users to train on,",
    f"{len(validation):,} to validate and {len(test):,} to test. The median training user has",
    f"clicked {np.median(train.sizes):.0f} items.",
)
counts = pd.DataFrame({"shown to the model": known.sum(axis=0)}, index=study.styles)
counts["kept back"] = study.labels.sum() - counts["shown to the model"]
axes = counts.sort_values("kept back").plot.barh(stacked=True, color=[plots.BLUE, "#c9c9c9"])
axes.set(xlabel="items with the style")
page.figure(
    axes,
    f"The model sees the styles of {known.any(axis=1).sum():,} items. An item may have several "
    f"styles, and {(~study.labels.any(axis=1)).mean():.0%} have none of these.",
    alt="A bar per style, split into the items whose label is shown and those kept back.",
)

# %% [markdown]
# SCR has two parts, which are trained one after the other.
#
# 1. The **text encoder** reads the descriptions of five of a user's items, and gives the
#    probability that she likes each style. That is her **style profile**.
# 2. The **click VAE** reads her clicks together with that profile, and scores every item.
#
# ## Step 1: from words to vectors
#
# **word2vec** gives each word a vector, so that words used in like company lie close together. An
# item's vector is the mean of its words' vectors. A description that says "a fantasy novel" would
# hand the model its label, so we first remove the styles' own names.

# %%
vectors = study.item_vectors(word2vec, seed)

# %% tags=["hide-input"]
origin = (
    "read from a file" if word2vec else "trained on the items' own texts (the paper's were not)"
)
page.say(
    f"Each item is now {vectors.shape[1]} numbers. The word vectors were {origin}.",
    f"The removed words are: {', '.join(study.style_words)}.",
)

# %% [markdown]
# ## Step 2: from labelled items to labelled users
#
# No user has a label, so the paper makes some up. Take five of a real user's *labelled* items. The
# mean of their vectors is the input, and the target says which styles at least one of them has.
# The paper calls this **label propagation**. Here it is for five made-up items:
#
# | | rustic | modern | glam |
# |---|---|---|---|
# | oak table | 1 | 0 | 0 |
# | barn lamp | 1 | 0 | 0 |
# | wool rug | 1 | 0 | 0 |
# | plank shelf | 1 | 0 | 0 |
# | steel stool | 0 | 1 | 0 |
# | **target** | **1** | **1** | **0** |
#
# Drawing again and again from every training user turns a few labels into many examples.

# %%
page.source(content.labelled_samples)

# %% [markdown]
# The text encoder is a small neural network with one output per style, trained on those examples.
#
# > **Two readings of the paper.** Its Algorithm 2 keeps a style that *more* than one item in five
# > has, which would drop "modern" above, while its prose says *at least* one. We follow the prose.
# > And its loss only rewards saying yes, so answering yes to everything would be perfect. We use
# > the usual binary cross-entropy, which also penalises a wrong yes.


# %%
def fit_encoders(study, vectors):
    inputs = (study.users.train.matrix, vectors, study.labels_of("train"))
    return [cached(TextEncoder(seed=seed + n, device=device).fit, *inputs) for n in range(n_seeds)]


encoders = fit_encoders(study, vectors)

# %% [markdown]
# ### Does it know a style when it sees one?
#
# We make up test users in the same way, from items whose labels were kept back. The measure is
# **AUC**: the chance that a user who has a style scores higher for it than one who does not. 0.5 is
# a coin toss, and 1 is perfect. The baseline is logistic regression, a linear model. It gets the
# same examples, and its penalty is chosen on the validation items.


# %%
def judge_profiles(name, study, vectors, encoders):
    ours, linear = [e.predict for e in encoders], [auc.tuned_linear(study, vectors, seed)]
    unseen = (study.users.test.whole().matrix, vectors, study.labels_of("test"))
    results.put(name, "logistic-regression", "style-auc", auc.mean_auc(linear, *unseen))
    results.put(name, "scr", "style-auc", auc.mean_auc(ours, *unseen))
    gap = auc.mean_auc(ours, *unseen, minus=linear)
    results.put(name, "scr", "style-auc", gap, "minus logistic-regression")
    pair = {"logistic regression": linear, "text encoder": ours}
    return pd.DataFrame(
        {k: auc.auc_by_style(v, *unseen) for k, v in pair.items()}, study.styles
    ), gap


by_style, auc_gap = judge_profiles(shop.name, study, vectors, encoders)

# %% tags=["hide-input"]
_, axes = plt.subplots()
ordered = by_style.sort_values("text encoder")
axes.plot(ordered["logistic regression"], ordered.index, "s", color=plots.GREY)
axes.plot(ordered["text encoder"], ordered.index, "o", color=plots.BLUE)
axes.legend(ordered.columns, loc="upper left")
axes.set(xlabel="AUC on test items", xlim=(min(0.5, ordered.min().min()), 1.01))
page.figure(
    axes,
    f"The text encoder's mean AUC is {results.get(shop.name, 'scr', 'style-auc')}. The paper "
    "reports 0.955 on furniture for this encoder, and 0.787 for logistic regression.",
    alt="For each style, one marker for the text encoder's AUC and one for logistic regression's.",
)
claim = "the text encoder beats logistic regression by 0.167 in mean AUC"
page.verdict(results, shop, claim, 0.167, auc_gap)

# %% [markdown]
# The claim is the gap between two rows of the paper's Table 3. Its headline gap, 0.172, is for a
# variant with a Gaussian prior, which this chapter does not train.
#
# ## Step 3: the click VAE
#
# An **autoencoder** squeezes its input into a short code, and tries to rebuild the input from that
# code. Here the input is a user's clicks. The rebuilt version also gives weight to items that she
# has not clicked but that fit her code, and those are the recommendations.
#
# A **variational** autoencoder (VAE) blurs the code with noise during training, so that it cannot
# memorise each user. SCR makes it **conditional**: the style profile $s$ goes into both halves.
#
# $$\text{clicks},\, s \;\xrightarrow{\;\text{encoder}\;}\; \text{code } z
# \qquad\qquad z,\, s \;\xrightarrow{\;\text{decoder}\;}\; \text{a share } p_i \text{ for each item
# } i$$
#
# The shares add up to 1, so items compete. The loss for one user is
#
# $$-\sum_{i \text{ clicked}} \log p_i \;+\; \beta \cdot \text{KL}$$
#
# The first term is small when her clicked items get large shares. The second, a **KL divergence**,
# measures how far her blurred code strays from plain noise. It charges for the information in the
# code, and the paper sets the price $\beta$ to 0.17.

# %%
page.source(ClickVAE.loss)

# %% [markdown]
# We train two models that differ in one thing only: `scr` gets the frozen text encoder's profile,
# and `vae-cf` gets none. After each **epoch**, or pass over the users, we measure **NDCG@20** on
# validation and keep the best. A hidden item at rank $r$ of the top 20 earns $1/\log_2(1 + r)$: 1
# in first place, 0.5 in third. NDCG is the sum, divided by what a perfect list would earn.


# %%
def fit_vaes(study, encoders):
    vaes = [SCR(e, epochs=epochs, seed=seed + n, device=device) for n, e in enumerate(encoders)]
    return [cached(vae.fit, study.users.train, study.users.validation) for vae in vaes]


vaes = {"vae-cf": fit_vaes(study, [None] * n_seeds), "scr": fit_vaes(study, encoders)}

# %% tags=["hide-input"]
_, axes = plt.subplots()
for (name, runs), style in zip(vaes.items(), [(plots.GREY, "--"), (plots.BLUE, "-")], strict=True):
    curves = np.transpose([run.validation_ndcg for run in runs])
    lines = axes.plot(range(1, epochs + 1), curves, color=style[0], ls=style[1], linewidth=1)
    lines[0].set_label(name)
axes.set(xlabel="epoch", ylabel="validation NDCG@20", ylim=0)
axes.locator_params(axis="x", integer=True)
axes.legend(loc="lower right")
page.figure(
    axes,
    "One line per seed. A gap between the two models means something only if it is wider than the "
    "spread among the seeds.",
    alt="Rising curves of validation NDCG by epoch, for the plain VAE and for SCR.",
)

# %% [markdown]
# ## Results
#
# We add two baselines that the paper does not have. `popularity` shows everyone the most clicked
# items. `ease` ([Steck, 2019](https://arxiv.org/abs/1905.03375)) is a linear regression of each
# item on all the others, with one setting, which we choose on validation. `recall@20` is the share
# of a user's hidden items that reach her top 20.


# %%
def evaluate(name, users, vaes):
    ease = best_on_validation(
        [EASE(p) for p in (30, 100, 300, 1000)], users.train, users.validation
    )
    models = {
        "popularity": [Popularity().fit(users.train)],
        "ease": [ease.fit(users.train)],
        **vaes,
    }
    for model, runs in models.items():
        ranks = [ranking.rank_hidden(run.score, users.test) for run in runs]
        results.add(name, model, "ndcg@20", [ranking.ndcg(r, 20) for r in ranks])
        results.add(name, model, "recall@20", [ranking.recall(r, 20) for r in ranks])


evaluate(shop.name, study.users, vaes)

# %% tags=["hide-input"]
for other in other_shops:
    page.introduce(other)
    more = prepare_styles(other, min_items, min_users, labelled_share, seed)
    more_vectors = more.item_vectors(word2vec, seed)
    more_encoders = fit_encoders(more, more_vectors)
    judge_profiles(other.name, more, more_vectors, more_encoders)
    pair = {"vae-cf": fit_vaes(more, [None] * n_seeds), "scr": fit_vaes(more, more_encoders)}
    evaluate(other.name, more.users, pair)
page.figure(
    plots.intervals(results.frame(shop.name, ""), ["ndcg@20", "recall@20"], ["scr"]),
    f"Finding the hidden clicks of the test users of {shop.name}. Lines are 95% bootstrap "
    f"intervals over users; each VAE is a mean over {page.count(n_seeds, 'seed')}.",
    alt="A dot and an interval for each of four models on two measures. The table gives the values.",
)
page.results_table(results.frame(setting="").query("metric != 'style-auc'"))

# %% [markdown]
# The paper reports an NDCG@20 of 0.157 for SCR and 0.140 for the plain VAE, a gain of 12%. Absolute
# scores do not travel between data sets, but a relative gain might. We compare the two models on
# the *same* users, which cancels out the fact that some users are easier than others.

# %%
gain = results.lift(shop.name, "scr", "vae-cf", "ndcg@20")
page.verdict(results, shop, "SCR beats the plain VAE by 12% in NDCG@20", 0.12, gain, "+.1%")
page.say(
    page.compare("scr", "ease", "ndcg@20", results.difference(shop.name, "scr", "ease", "ndcg@20"))
)

# %% [markdown]
# ## Where it fails
#
# A profile can help only if it tells the VAE something that the clicks do not. But the profile is
# computed *from* five of those clicks. All that it adds is what the descriptions know, and the
# price is the luck of the draw. To see that price, we draw each test user's five items twice.

# %%
first, second = (encoders[0].profiles(test.shown.matrix, seed=draw) for draw in (0, 1))
changed = (first.argmax(axis=1) != second.argmax(axis=1)).mean()
page.say(f"Between two draws, the leading style changes for {changed:.0%} of the test users.")

# %% [markdown]
# So the profile is a noisy summary of things that the VAE already sees. Its real use is that it is
# an input with a *meaning*, which we are free to change. That is the next chapter.
#
# ## Take-aways
#
# - Averaging small random sets of labelled items gives many labelled users from few labels.
# - Remove the words that name the label before you claim to have learnt it from text.
# - To test one idea, train two models that differ in that idea alone, and pair the comparison.
# - Run a strong simple baseline. A gain over the model that you extended is not a gain over all.
#
# ## Exercises
#
# **1.** A user has two hidden items, and they land in places 1 and 3. What is her NDCG@20?

# %% tags=["hide-cell"]
earned, perfect = 1 + 1 / np.log2(4), 1 + 1 / np.log2(3)
one_user = ranking.Ranks(case=np.array([0, 0]), rank=np.array([1, 3]), candidates=np.array([100]))
page.say(f"By hand: {earned / perfect:.3f}. By the library: {ranking.ndcg(one_user, 20)[0]:.3f}.")

# %% [markdown]
# **2.** Why five items, and not all of them? Average 1, 5 and 15 items per training user with
# `content.sample_items` and `content.average`, and measure how much users' vectors differ.

# %% tags=["hide-cell"]
for k in (1, 5, 15):
    spread = content.average(content.sample_items(train.matrix, seed, k), vectors).var(axis=0)
    page.say(
        f"With {page.count(k, 'item')}, the mean variance across users is {spread.mean():.2f}."
    )
page.say("Longer histories would give flatter inputs. A fixed five puts every user on one scale.")

# %% tags=["remove-cell"]
results.save(output_dir)

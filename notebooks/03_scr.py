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
# **You need** [vectors and probabilities](../book/appendix/maths.md), and to know what training a
# neural network means.
# **Time:** about 50 minutes.
#
# ## Set-up
#
# The first cell holds everything that you can change when you re-execute the chapter.

# %% tags=["parameters"]
data: str = "goodbooks"  # names or folders, comma-separated; the first is walked through
seed: int = 0  # fixes the split and the first model
n_seeds: int = 3  # how many times each network is trained
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/03_scr"  # where the results and the export go
min_items: int = 0  # users with fewer items are left out; 0 is 15, or less in a small shop
min_users: int = 0  # items with fewer users are left out; 0 is 30, or less in a small shop
labelled_share: float = 0.2  # the share of items whose styles the model may see
word2vec: str = ""  # a file of pre-trained word vectors; empty trains them on the items' texts
epochs: int = 12  # passes of the click VAE over the training users
ks: list[int] = [20, 50]  # lengths of list to score; 20 is always among them
export_model: str = ""  # makes a shop's own lists; empty takes the best on validation

# %% tags=["hide-input"]

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict

from stylerec.book import chapter, page, plots, sentences
from stylerec.book.exercises import check
from stylerec.chapters import scr
from stylerec.data import load_all
from stylerec.evaluation import intervals, ranking
from stylerec.scr import content

# %% tags=["hide-input"]
results = chapter.start(globals())
settings = results.settings
shop, *other_shops = load_all(data, scr.TABLES)

# %% [markdown]
# ## Look at the data
#
# As in the paper, we keep users and items with enough clicks, and then set whole users aside: a
# tenth for **validation**, where we make our choices, and a tenth for the **test**. A fifth of each
# such user's clicks are hidden. The model sees the rest, and must find the hidden ones.
#
# Labels are scarce in a real shop, so we make them scarce here. The model sees the styles of only
# some items. The other items are split in two, and their labels are kept back: half for validation,
# and half for the test. (The paper says that 2% of its items have labels, but its counts, 8,136 of
# 40,926, make 20%. We follow the counts.)

# %%
prepared = scr.prepare(shop, settings)
train, validation, test = prepared.train, prepared.validation, prepared.test
known = prepared.labels_of("train")

# %% tags=["hide-input"]
page.introduce(
    shop,
    sentences.about_filter(prepared),
    f"Then there are {len(train.items):,} items, and {len(train):,} users to train on,",
    f"{len(validation):,} to validate and {len(test):,} to test. The median training user has",
    f"clicked {np.median(train.sizes):.0f} items.",
)
if prepared.styles:
    counts = pd.DataFrame({"shown to the model": known.sum(axis=0)}, index=prepared.styles)
    counts["kept back"] = prepared.labels.sum() - counts["shown to the model"]
    bars = counts.sort_values("kept back").plot.barh
    page.figure(
        bars(stacked=True, color=[plots.BLUE, "#c9c9c9"], xlabel="items with the style"),
        f"The model sees the styles of {known.any(axis=1).sum():,} items. An item may have several "
        f"styles, and {(~prepared.labels.any(axis=1)).mean():.0%} have none of these.",
        alt="A bar per style, split into the items whose label is shown and those kept back.",
    )
else:
    page.say(
        f"{shop.name} does not have two styles, with text to learn them from. So this run skips",
        "everything that needs labels, and compares the models that need none.",
    )

# %% [markdown]
# SCR has two parts, which are trained one after the other.
#
# 1. The **text encoder** reads the descriptions of five of a user's items, and gives the
#    probability, for each style, that at least one of them has it. That is her **style profile**.
# 2. The **click VAE** reads her clicks together with that profile, and scores every item.

# %% tags=["hide-input"]
boxes = {"five of her\nitems' texts": (0, 1), "text\nencoder": (1.2, 1), "style\nprofile": (2.4, 1)}
boxes |= {
    "all her\nclicks": (0, 0),
    "encoder": (1.2, 0),
    "latent\nvector": (2.4, 0),
    "decoder": (3.6, 0),
}
boxes |= {"a score for\neach item": (4.8, 0)}
arrows = [(0, 1), (1, 2), (2, 4), (2, 6), (3, 4), (4, 5), (5, 6), (6, 7)]
page.figure(
    plots.diagram(boxes, arrows, learnt=[1, 4, 6]),
    "SCR. The blue boxes are neural networks, and the bottom row is the click VAE.",
    alt="Texts pass through the text encoder to a style profile, which feeds both halves of the VAE.",
)

# %% [markdown]
# ## Step 1: from words to vectors
#
# **word2vec** gives each word a vector, so that words used in like company lie close together. We
# drop words such as "the", cut the rest to their stems ("dragons" becomes "dragon"), and take the
# mean of their vectors as the item's vector.
#
# There is a trap. A description that says "a fantasy novel" hands the model its label, and then a
# high score proves nothing. That is a **leak**, so we measure it, and remove the styles' own names.

# %%
vectors = prepared.vectors if prepared.has_text else None

# %% tags=["hide-input"]
if prepared.styles:
    named, labels = prepared.names_style(), prepared.labels
    leak = {"that have it": named.where(labels > 0), "that do not": named.where(labels == 0)}
    leak = pd.DataFrame({f"named by items {k}": v.mean() for k, v in leak.items()})
    page.table(leak.map("{:.0%}".format, na_action="ignore"))
    origin = (
        "read from a file" if word2vec else "trained on the items' texts (the paper's were not)"
    )
    page.say(
        "Those are the shares of items whose text names the style.",
        f"We remove: {', '.join(prepared.style_words)}. Each item is then {vectors.shape[1]} numbers.",
        f"The word vectors were {origin}.",
    )

# %% [markdown]
# A *user's* vector is the mean over five of her items, drawn at random. Why not all of them? The
# more items go into a mean, the closer it comes to everyone else's. Heavy users would all look
# alike, and unlike the light users. A fixed number puts everyone on one scale.

# %% tags=["hide-input"]
if prepared.has_text:
    heavy = train.matrix[train.sizes >= np.quantile(train.sizes, 0.75)]
    sizes = [k for k in (1, 2, 5, 10, 20, 40) if k <= np.diff(heavy.indptr).min()]
    means = {k: content.average(content.sample_items(heavy, seed, k), vectors) for k in sizes}
    spread = pd.DataFrame({k: mean.var(axis=0) for k, mean in means.items()})
    _, axes = plt.subplots(figsize=(plots.WIDTH, 2.6))
    plots.boxes(spread, axes)
    axes.set(xlabel="items averaged", ylabel="variance across users", ylim=0)
    page.figure(
        axes,
        "The more items are averaged, the less users' vectors differ. These are the quarter of our "
        "users with most clicks, and a box covers the middle half of the vector's entries. The paper "
        "draws this as its Figure 7, and settles on five items.",
        alt="Boxes that fall towards zero as more items are averaged.",
    )

# %% [markdown]
# ## Step 2: from labelled items to labelled users
#
# No user has a label, so the paper makes some up. Take five of a real user's *labelled* items, or
# all of them if she has fewer. The mean of their vectors is the input, and the target says which
# styles at least one of them has. The paper calls this **label propagation**. Here it is for five
# made-up items:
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

# %% tags=["hide-input"]
if prepared.styles:
    _, targets = content.training_samples(train.matrix, vectors, known, seed)
    n_labelled = train.matrix @ known.any(axis=1)
    page.say(
        f"The draws give {len(targets):,} examples, and {(n_labelled[n_labelled > 0] < 5).mean():.0%}",
        "of them have fewer than five items. Here is the paper's Table 1 for them: how often each",
        "style is in the target.",
    )
    page.table(
        pd.DataFrame([targets.mean(axis=0)], columns=prepared.styles).map("{:.0%}".format), False
    )

# %% [markdown]
# The text encoder is a small neural network with one output per style, trained on those examples.
#
# > **Two readings of the paper.** Its Algorithm 2 keeps a style that *more* than one item in five
# > has, which would drop "modern" above, while its prose says *at least* one. We follow the prose.
# > And its loss only rewards saying yes, so answering yes to everything would be perfect. We use
# > the usual yes-or-no loss, *binary cross-entropy*, which also penalises a wrong yes.


# %%
text_encoders = [scr.fit_text_encoder(prepared, n) for n in settings.seeds if prepared.styles]

# %% [markdown]
# ### Does it know a style when it sees one?
#
# We make up test users in the same way, from five test items each. The measure is
# **AUC**: the chance that a user who has a style scores higher for it than one who does not. 0.5 is
# a coin toss, and 1 is perfect. The baseline is logistic regression, a linear model. It gets the
# same examples, and its penalty is chosen on the validation items.


# %%
if prepared.styles:
    predictors, measure = scr.compare_profiles(prepared, results), prepared.style_auc("test")
    by_style = {model: measure.by_style(runs, vectors) for model, runs in predictors.items()}

# %% tags=["hide-input"]
if prepared.styles:
    auc_gap = results.get(shop.name, "scr", "style-auc", "minus logistic-regression")
    page.figure(
        plots.dots(pd.DataFrame(by_style, prepared.styles).sort_values("scr"), "AUC on test items"),
        f"The text encoder's mean AUC is {results.get(shop.name, 'scr', 'style-auc')}. On furniture, "
        "the paper's Table 3 averages 0.955 for it, and 0.787 for logistic regression.",
        alt="For each style, a marker for the text encoder's AUC and one for logistic regression's.",
    )
    claim = "the text encoder beats logistic regression by 0.167 in mean AUC"
    page.verdict(results, shop, claim, 0.167, auc_gap)

# %% [markdown]
# A gap as large as the paper's needs a weak baseline: no model can beat one that scores 0.9 by more
# than 0.1. And the input is a *mean* of vectors, so adding a style's item tends to push it one way,
# which is just what a linear model can see. The [companion page](03_scr_further.ipynb) has the rest
# of Table 3, with the variant behind the paper's headline gap of 0.172.
#
# ### What do the profiles look like?
#
# A user can have several styles at once, so a profile need not add up to 1. Some styles tend to
# come together and others to exclude each other, which will matter when chapter 4 asks for a new
# one.

# %% tags=["hide-input"]
if prepared.styles:
    profiles = pd.DataFrame(text_encoders[0].profiles(train.matrix), columns=prepared.styles)
    _, axes = plt.subplots(figsize=(plots.WIDTH, 1 + 0.27 * len(prepared.styles)))
    plots.boxes(profiles.iloc[:, ::-1], axes, orientation="horizontal", whis=(5, 95), sym="")
    axes.set(xlabel="probability in a user's profile")
    page.figure(
        axes,
        "How strongly each style shows in our training users' profiles, after the paper's Figure 4. "
        "A box holds the middle half of the users, and its whiskers the middle 90%.",
        alt="A box plot for each style, on a scale from 0 to 1.",
    )
    links = profiles.corr().mask(np.eye(len(prepared.styles), dtype=bool))
    page.figure(
        plots.heat_map(links, "correlation across users"),
        "Red styles go together in our users' profiles, and blue ones exclude each other. "
        f"Here {(links < 0).sum().sum() // 2} of the {links.count().sum() // 2} "
        "pairs of styles are negatively correlated; in the paper's Table 4, 26 of 28 are. Five items "
        "have room for only a few styles, which pushes every pair that way.",
        alt="A heat map of the correlation between each pair of styles, with the numbers in its cells.",
    )

# %% tags=["hide-input"]
if prepared.styles:
    pairs = np.triu_indices(len(prepared.styles), k=1)
    opposed = intervals.bootstrap(lambda p: -np.corrcoef(p.T)[pairs].mean(), profiles.to_numpy())
    claim = (
        "styles exclude each other, with a mean correlation 0.09 below zero (we give how far below)"
    )
    page.verdict(results, shop, claim, 0.09, opposed)

# %% [markdown]
# That verdict's figure is how far the mean correlation lies *below* zero, so a positive one agrees
# in direction with the paper.
#
# ## Step 3: the click VAE
#
# An **autoencoder** squeezes its input into a short **latent vector**, and tries to rebuild the
# input from that. Here the input is a user's clicks. The rebuilt version also gives weight to items
# that she has not clicked but that fit her latent vector, and those are the recommendations.
#
# A **variational** autoencoder (VAE) adds noise to the latent vector during training, so that it
# cannot memorise each user. SCR makes it **conditional**: the style profile $s$ goes into both
# halves.
#
# $$\text{clicks},\, s \;\xrightarrow{\;\text{encoder}\;}\; \text{latent } z
# \qquad\qquad z,\, s \;\xrightarrow{\;\text{decoder}\;}\; \text{a share } p_i \text{ for each item
# } i$$
#
# A **softmax** makes the shares add up to 1, so items compete. The loss for one user is
#
# $$-\sum_{i \text{ clicked}} \log p_i \;+\; \beta \cdot \text{KL}$$
#
# The first term is small when her clicked items get large shares. The second, a **KL divergence**,
# measures how far her noisy latent vector strays from plain noise. It charges for the information in
# that vector, and the paper sets the price $\beta$ to 0.17.
#
# The first term is the **negative log-likelihood** of her clicks under a *multinomial*, which is a
# die with a face for each item. With $\beta = 1$, the whole loss is minus the **ELBO** (evidence
# lower bound), a floor under the log probability of her clicks.
#
# The encoder gives a mean $\mu$ and a spread $\sigma$, and we draw $z = \mu + \sigma \varepsilon$,
# where $\varepsilon$ is standard normal noise. Written so, the draw lets gradients through to $\mu$
# and $\sigma$. That is the **reparameterisation trick**.
#
# We train three models with the same settings. They differ only in the condition.
#
# | Model | Its condition |
# |---|---|
# | `vae-cf` | none: the plain VAE, which has only the clicks (*collaborative filtering*) |
# | `scr-no-lp` | a text encoder with no label propagation, which learns from the VAE's loss alone |
# | `scr` | the text encoder of step 2, **frozen** so that its outputs keep their meaning |
#
# After each **epoch**, or pass over the users, we measure NDCG@20 on validation and keep the best.
# As in chapter 0, a hidden item at rank $r$ of the top 20 earns $1/\log_2(1 + r)$, and NDCG is the
# sum, divided by what a perfect list would earn.

# %%
vaes = scr.fit_vaes(prepared)  # by model, and then by seed

# %% tags=["hide-input"]
_, axes = plt.subplots()
looks = {"vae-cf": (plots.GREY, "--"), "scr-no-lp": (plots.ORANGE, ":"), "scr": (plots.BLUE, "-")}
for name, runs in vaes.items():
    curves = np.transpose([run.validation_ndcg for run in runs])
    curves = pd.DataFrame(curves, range(1, epochs + 1)).iloc[epochs // 3 :]
    lines = axes.plot(curves, looks[name][1], color=looks[name][0], lw=1.2)
    lines[0].set_label(name)
axes.set(xlabel="epoch", ylabel="validation NDCG@20")
axes.locator_params(axis="x", integer=True)
axes.legend(loc="lower right")
page.figure(
    axes,
    "One line per seed, without the first third of training. A gap between two models means "
    "something only if it is wider than the spread among the seeds.",
    alt="Rising curves of validation NDCG by epoch, for each of the VAEs.",
)

# %% [markdown]
# ## Results
#
# This is the paper's Table 2, with three baselines from chapter 1 that it left out: `popularity`,
# the factorisation `ials`, and `ease`, a linear regression of each item on all the others. Their
# settings are chosen on validation. `recall@20` is the share of a user's hidden items that reach
# her top 20. (The paper's other baseline, cSLIM, is on the companion page.)


# %%
compared = scr.compare(prepared, results)  # tunes the baselines, and scores every model on test
if note := sentences.about_large_models(scr.candidates(settings), len(train.items)):
    page.say(note)

# %% tags=["hide-input"]
for other in other_shops:
    its = scr.prepare(other, settings.for_others)
    page.introduce(other, "" if its.styles else "It has no styles, so only some models run on it.")
    if its.styles:
        scr.compare_profiles(its, results)
    scr.compare(its, results)
page.figure(
    plots.intervals(results.frame(shop.name, ""), ["ndcg@20", "recall@20"], ["scr"]),
    f"Finding the hidden clicks of the test users of {shop.name}. Lines are 95% bootstrap "
    f"intervals over users; ials and the VAEs are means over {page.count(n_seeds, 'seed')}.",
    alt="A dot and an interval for each model on two measures. The table gives the values.",
)
page.results_table(results.frame(setting="").query("metric != 'style-auc'"))

# %% [markdown]
# The paper reports an NDCG@20 of 0.157 for SCR, with or without label propagation, and 0.140 for
# the plain VAE: a gain of 12%. Absolute scores do not travel between data sets, but a relative gain
# might. We compare models on the *same* users, which cancels out the fact that some users are
# easier than others. The paper also says that label propagation costs no accuracy. No test can
# show that a cost is exactly nothing, so we ask if it is under 2%.

# %% tags=["hide-input"]
if prepared.styles:
    gain = results.lift(shop.name, "scr", "vae-cf", "ndcg@20")
    page.verdict(results, shop, "SCR beats the plain VAE by 12% in NDCG@20", 0.12, gain, "+.1%")
    change = results.lift(shop.name, "scr", "scr-no-lp", "ndcg@20")
    claim = "label propagation costs nothing in NDCG@20"
    page.verdict(results, shop, claim, 0, change, "+.1%", tolerance=0.02)
for rival in list(compared.tuned)[1:]:
    gap = results.difference(shop.name, list(vaes)[-1], rival, "ndcg@20")
    page.say(page.compare(list(vaes)[-1], rival, "ndcg@20", gap))

# %% [markdown]
# ## Common mistake: recommending what she already has
#
# An autoencoder is trained to rebuild its input, so its highest scores go to the items that she has
# already clicked. Those must be removed before the list is cut to 20. Here we forget to.

# %%
raw = vaes["vae-cf"][0].score
careless = ranking.rank(lambda users: raw(test.shown.matrix[users]), test.hidden)
careful = ranking.rank_hidden(raw, test)
left_in, taken_out = (ranking.ndcg(ranks, 20).mean() for ranks in (careless, careful))
page.say(f"NDCG@20 is {left_in:.3f} with her own items left in, and {taken_out:.3f} without them.")

# %% [markdown]
# The harm is greatest for the models that remember best, so this mistake can also reverse a
# comparison.
#
# ## Where it fails
#
# A profile can help only if it tells the VAE something that the clicks do not. But the profile is
# computed *from* five of those clicks, and the VAE sees them all. Two checks show how much is left
# to add. Can a linear model guess a user's profile from a short summary (by PCA) of the plain VAE's
# scores? And how well does
# her profile agree with *itself*, when we draw five items again?

# %%
if prepared.styles:
    some = test.at_most(2000).shown.matrix
    first, second = (text_encoders[0].profiles(some, seed=draw) for draw in (0, 1))
    scores = vaes["vae-cf"][0].score(some)
    summary = PCA(min(50, min(scores.shape) // 4 + 1), random_state=seed).fit_transform(scores)
    from_clicks = cross_val_predict(LinearRegression(), summary, first, cv=min(5, len(test)))
    by_vae, by_draw = (
        pd.DataFrame(g).corrwith(pd.DataFrame(first)).mean() for g in (from_clicks, second)
    )

# %% tags=["hide-input"]
if prepared.styles:
    page.say(
        f"The guess has a correlation of {by_vae:.2f} with her profile.",
        f"A second draw has {by_draw:.2f}.",
        "So the plain VAE, which has never seen a word or a label, knows her styles as well as the "
        "profile does. What the profile adds is mostly the luck of the draw."
        if by_vae >= by_draw
        else "So the profile holds something that this guess does not.",
    )

# %% [markdown]
# Text may help more in a shop whose clicks say less, or whose plain VAE is weaker.
#
# So the profile need not make recommendations better. Its real use is that it is an input with a
# *meaning*, which we are free to change. That is the next chapter.
# ## On your own shop
#
# Given [your own folder](../book/appendix/your-data.md), the chapter ends by making lists. The
# filter and the hidden labels were only for the test. So the model that was best on validation now
# learns from every user, every clicked item and every label.

# %% tags=["hide-input"]
made = scr.export(prepared, compared)
page.explain_export(
    shop,
    made.file,
    f"It has each user's best 20 unseen and available items, by {made.name}.",
    sentences.FALLBACK,
)

# %% [markdown]
# ## Take-aways
#
# - Averaging small random sets of labelled items gives many labelled users from few labels.
# - Remove the words that name the label before you claim to have learnt it from text.
# - To test one idea, train two models that differ in that idea alone, and pair the comparison.
# - Run a strong simple baseline. A gain over the model that you extended is not a gain over all.
#
# ## Check yourself
#
# <details><summary>
# Why is a user's vector the mean of five items, and not of all her items?
# </summary>
#
# A mean of many items is close to everyone else's. A fixed number keeps heavy and light users on
# one scale.
#
# </details>
# <details><summary>Why is the text encoder frozen while the VAE trains?</summary>
#
# Otherwise the VAE's loss would bend its outputs to any useful purpose, and they would stop meaning
# the styles that they are named after.
#
# </details>
# <details><summary>
# A new model beats the model that it extends. What have you not yet shown?
# </summary>
#
# That it beats the best alternative. A simple model from another family may be ahead of both.
#
# </details>
#
# ## Exercises
#
# ### Exercise 1: `reparameterise`
#
# The encoder gives each entry of the latent vector a mean $\mu$ and a log variance $\log \sigma^2$.
# Draw a latent vector from that Gaussian, in such a way that gradients reach both. This is the
# *reparameterisation trick*.


# %% tags=["exercise", "remove-output"]
def reparameterise(mu, log_var):
    """Both are tensors of users × latent size. Return one draw, of the same shape."""
    raise NotImplementedError


check(reparameterise)

# %% [markdown]
# <details><summary>Hint</summary>
#
# A random draw has no gradient. So draw plain noise with `torch.randn_like`, and then stretch it by
# $\sigma$ and shift it by $\mu$.
#
# </details>


# %% tags=["hide-cell"]
def reparameterise(mu, log_var):
    return mu + (log_var / 2).exp() * torch.randn_like(mu)


check(reparameterise)

# %% [markdown]
# ### Exercise 2: `gaussian_kl`
#
# The KL term of the loss has a closed form, summed over the entries $d$ of the latent vector. Write
# it.
#
# $$\text{KL} = \tfrac12 \sum_d \big(\mu_d^2 + \sigma_d^2 - 1 - \log \sigma_d^2\big)$$


# %% tags=["exercise", "remove-output"]
def gaussian_kl(mu, log_var):
    """Both are tensors of users × latent size. Return one value for each user."""
    raise NotImplementedError


check(gaussian_kl)

# %% [markdown]
# <details><summary>Hint</summary>
#
# $\sigma^2$ is `log_var.exp()`. Sum over `dim=1` alone.
#
# </details>


# %% tags=["hide-cell"]
def gaussian_kl(mu, log_var):
    return (mu**2 + log_var.exp() - 1 - log_var).sum(dim=1) / 2


check(gaussian_kl)

# %% [markdown]
# ### Exercise 3: `ConditionalDecoder`
#
# Write SCR's decoder as a module. It joins the latent vector to the style profile, and passes them
# through one hidden layer with a tanh (which squeezes each number to between −1 and 1), and then a
# layer with an output for each item.


# %% tags=["exercise", "remove-output"]
class ConditionalDecoder(torch.nn.Module):
    def __init__(self, n_latent, n_styles, n_hidden, n_items):
        super().__init__()
        raise NotImplementedError

    def forward(self, latent, profile):
        """Users × n_latent, and users × n_styles. Return log probabilities, users × n_items."""
        raise NotImplementedError


check(ConditionalDecoder)

# %% [markdown]
# <details><summary>Hint</summary>
#
# You need two `torch.nn.Linear` layers, `torch.cat` along `dim=1`, and `log_softmax`.
#
# </details>


# %% tags=["hide-cell"]
class ConditionalDecoder(torch.nn.Module):
    def __init__(self, n_latent, n_styles, n_hidden, n_items):
        super().__init__()
        self.hidden = torch.nn.Linear(n_latent + n_styles, n_hidden)
        self.out = torch.nn.Linear(n_hidden, n_items)

    def forward(self, latent, profile):
        joined = torch.cat([latent, profile], dim=1)
        return self.out(self.hidden(joined).tanh()).log_softmax(dim=1)


check(ConditionalDecoder)

# %% [markdown]
# ### Exercise 4: an experiment with β
#
# What does the KL term buy? Train the plain VAE with `beta=0`, so that nothing charges for
# information, and compare its best validation NDCG with the chapter's.
#
# <details><summary>Hint</summary>
#
# `scr.fit_vae(prepared, "vae-cf", seed, beta=0)` trains one. A model keeps each epoch's score in
# `validation_ndcg`, and the chapter's is `vaes["vae-cf"][0]`.
#
# </details>

# %% tags=["hide-cell"]
free = scr.fit_vae(prepared, "vae-cf", seed, beta=0)
for model in (vaes["vae-cf"][0], free):
    page.say(f"With β = {model.beta}, it is {max(model.validation_ndcg):.3f}.")
page.say(
    "Expect a small gap: dropout, which blanks parts of the latent vector, may do a similar job."
)

# %% tags=["remove-cell"]
results.save(output_dir)

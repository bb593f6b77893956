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
# into a style profile for every customer, and builds that profile into a neural recommender. This
# chapter builds it and tests it. The next one turns the dial.
#
# **You will learn to**
#
# - turn descriptions into vectors, and a few labelled items into many labelled users;
# - write a conditional variational autoencoder, its loss and its training loop;
# - see how a published gain depends on its baseline, and build a simpler model to set beside it.
#
# **You need** [chapter 1](01_baselines.ipynb), [logarithms](../book/appendix/maths.md#logarithms) and
# [the softmax](../book/appendix/maths.md#from-scores-to-probabilities), and to have trained a small
# network in PyTorch. **Time:**
# about two hours.
#
# ## Set-up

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
models: str = ""  # classes of your own to add to the comparison, such as mine.py:Mine
export_model: str = ""  # makes a shop's own lists; empty takes the best on validation

# %% tags=["build"]
import numpy as np
import pandas as pd
import torch
from gensim.models import Word2Vec
from gensim.parsing import preprocess_string
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from torch import nn
from torch.nn import functional as F

rng = np.random.default_rng(seed)
_ = torch.manual_seed(seed)

# %% tags=["hide-input"]
from copy import deepcopy

import matplotlib.pyplot as plt

from stylerec.book import chapter, page, plots, sentences, yours
from stylerec.book.exercises import check
from stylerec.chapters import arrivals, scr, style_lessons
from stylerec.data import load_all
from stylerec.recommenders.carousels import attributes
from stylerec.recommenders.titled import TitledEASE
from stylerec.scr import content
from stylerec.scr.vae import ClickBatch

results = chapter.start(globals())
settings = results.settings
shop, *other_shops = load_all(data, arrivals.TABLES)

# %% [markdown]
# ## The problem
#
# The paper's furniture shop is private, so our items are books, and our styles are genres. As in the
# paper, we set whole users aside: a tenth for **validation**, where we try ideas, and a tenth for the
# **test**. A fifth of each such user's clicks are hidden. A model is shown the rest, and must find
# the hidden ones.
#
# Labels are scarce in a real shop, so we make them scarce here. A model may see the labels of only
# some items. Those of the others are kept back: half for validation, and half for the test.

# %% tags=["data"]
prepared = scr.prepare(shop, settings)
lesson, note = style_lessons.styled(prepared)
X = lesson.train.matrix  # training users × items, sparse, of zeros and ones
shown, hidden = lesson.validation.shown.matrix, lesson.validation.hidden  # validation users × items
texts, titles = lesson.texts, lesson.shop.titles()[lesson.train.items].to_numpy()  # one per item
styles, style_words = lesson.styles, lesson.style_words  # their names; and the words that mean them
known, kept_back = lesson.labels_of("train"), lesson.labels_of("validation")  # items × styles

# %% tags=["hide-input"]
page.introduce(
    lesson.shop,
    note,
    sentences.about_filter(lesson),
    f"That leaves {X.shape[1]:,} items, and {X.shape[0]:,} users to train on. Here are some of the",
    "first validation user's items. What is her style?",
)
hers = shown[[0]].indices[:6]
named = [", ".join(np.compress(row, styles)) or "no label" for row in known[hers]]
page.table(pd.DataFrame({"she clicked": titles[hers], "what a model may know": named}), index=False)
counts = pd.DataFrame({"shown to the model": known.sum(axis=0)}, index=styles)
counts["kept back"] = lesson.labels.sum() - counts["shown to the model"]
bars = counts.sort_values("kept back").plot.barh
page.figure(
    bars(stacked=True, color=[plots.BLUE, "#c9c9c9"], xlabel="items with the style"),
    f"We reveal the labels of {(lesson.item_parts == 'train').mean():.0%} of the items. An item may "
    f"have several styles or none, so {known.any(axis=1).mean():.0%} end up with a known style. (The "
    "paper's text says that 2% of its items are labelled, and its counts make 20%.)",
    alt="A bar per style, split into the items whose label is shown and those kept back.",
)

# %% [markdown]
# ## The idea, on a toy
#
# No user has a label, so the paper makes some up. Take five of a real user's *labelled* items, and
# give her each style that at least one of them has.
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
# A **text encoder** learns to predict that last row from the five items' descriptions. Every item has
# a description, so afterwards it can read *any* five items. What it says of a user's five, such as
# (0.9, 0.7, 0.1), is her **style profile**. It need not add up to 1.
#
# A second network, the **click VAE**, reads her clicks beside that profile, and scores every item.

# %% tags=["hide-input"]
boxes = {"five items' mean\nword vector\n(100)": (0, 1.2), "text\nencoder": (1.25, 1.2)}
boxes |= {f"style profile\n({len(styles)})": (2.5, 1.2), f"her clicks\n({X.shape[1]:,})": (0, 0)}
boxes |= {"encoder": (1.25, 0), "latent\nvector\n(200)": (2.5, 0), "decoder": (3.7, 0)}
boxes |= {f"item scores\n({X.shape[1]:,})": (4.9, 0)}
arrows = [(0, 1), (1, 2), (2, 4), (2, 6), (3, 4), (4, 5), (5, 6), (6, 7)]
page.figure(
    plots.diagram(boxes, arrows, learnt=[1, 4, 6]),
    "SCR, with the length of each vector for one user. The blue boxes are neural networks, and the "
    "path from her clicks is the click VAE.",
    alt="Texts pass through the text encoder to a style profile, which feeds both halves of the VAE.",
)

# %% [markdown]
# ## Build it
#
# ### Step 1: from words to stems
#
# gensim's `preprocess_string` splits a text into words, drops those such as "the", and cuts the rest
# to their **stems**, so that "dragons" and "dragon" are one word.
#
# There is a trap. A description that says "a fantasy novel" hands the model its label, and then a
# high score proves nothing. That is a **leak**. We measure it, and remove the styles' own names.

# %% tags=["build"]
banned = set(preprocess_string(" ".join(style_words)))
documents = [[stem for stem in preprocess_string(text) if stem not in banned] for text in texts]
print(f"Removed: {', '.join(sorted(banned))}")
print(f"“{titles[0]}” begins: {documents[0][:6]}")

# %% tags=["hide-input"]
says, labels = lesson.names_style(), lesson.labels
leak = {"items with the style": says.where(labels > 0), "the others": says.where(labels == 0)}
page.say("This is the leak: how often an item's text names a style.")
leak = pd.DataFrame({name: found.mean() for name, found in leak.items()})
page.table(leak.map("{:.0%}".format, na_action="ignore"))

# %% [markdown]
# ### Step 2: from stems to vectors
#
# **word2vec** gives each stem a vector, by learning to guess it from the stems within a `window`
# round it. So stems that keep the same company get similar vectors. The paper's vectors are
# pre-trained; we train ours on the catalogue. An item's vector is the mean of its stems' vectors.

# %% tags=["build"]
words = Word2Vec(
    documents, vector_size=100, window=30, min_count=1, epochs=10, workers=1, seed=seed
)
vectors = np.zeros((len(documents), 100), np.float32)  # items × 100
for item, document in enumerate(documents):
    if document:
        vectors[item] = words.wv.get_mean_vector(document)
vectors = (vectors - vectors.mean(axis=0)) / (vectors.std(axis=0) + 1e-8)  # as networks like them

directions = F.normalize(torch.tensor(vectors))  # of length 1, so a dot product is a cosine
nearest = (directions @ directions[0]).topk(4).indices[1:]
print(f"Nearest to “{titles[0]}”:", *titles[nearest], sep="\n")

# %% [markdown]
# ### Step 3: label propagation
#
# A *user's* vector is the mean over five of her items, drawn at random. Why not all of them? The more
# items go into a mean, the closer it comes to everyone else's, so heavy users would all look alike.
# A fixed number puts everyone on one scale.
#
# To draw from sparse rows, recall chapter 1: `indices` holds the columns of the non-zeros, row after
# row, and `indptr` says where each row starts.


# %% tags=["build"]
def five_items(X):  # users × items; the result has 1/5 at five of hers, or shares 1 among fewer
    picked = X.copy()
    for start, end in zip(X.indptr[:-1], X.indptr[1:], strict=True):
        chosen = rng.permutation(end - start) < 5
        picked.data[start:end] = chosen / max(chosen.sum(), 1)
    return picked  # so that picked @ vectors is a mean of five vectors


def propagate(X, labels, rounds):
    labelled = np.flatnonzero(labels.any(axis=1))
    theirs = X[:, labelled]
    theirs = theirs[theirs.sum(axis=1) > 0]  # users with a labelled item × labelled items
    picked = sparse.vstack([five_items(theirs) for _ in range(rounds)])
    targets = picked @ labels[labelled] > 0  # does at least one of the five have the style?
    return torch.tensor(picked @ vectors[labelled]), torch.tensor(targets).float()


inputs, targets = propagate(X, known, rounds=10)  # examples × 100, and examples × styles
print(f"{known.any(axis=1).sum():,} labelled items give {len(targets):,} examples")
print(dict(zip(styles, targets[0].tolist(), strict=True)))

# %% [markdown]
# The paper calls this **label propagation**. If you look the term up, you will find an algorithm
# that spreads labels along the edges of a graph. This is not that: labels only pass from items to
# small sets of them.
#
# ### Step 4: the text encoder
#
# It is a small network with a raw score, or *logit*, for each style. A **sigmoid** turns each logit
# into a probability $p$, by itself. The loss is **binary cross-entropy**, which charges for the
# probability that was withheld from the right answer $y$, a 1 or a 0:
#
# $$-\,y \log p \;-\; (1 - y) \log (1 - p)$$
#
# When training is over we **freeze** it, so that its outputs keep their meaning from now on.

# %% tags=["build"]
text_encoder = nn.Sequential(
    nn.Dropout(0.2),  # in training, blanks a fifth of the inputs at random
    *(nn.Linear(100, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU()),
    nn.Linear(64, len(styles)),  # logits: examples × styles
)
optimiser = torch.optim.AdamW(text_encoder.parameters(), lr=1e-3, weight_decay=1)
for step in range(1001):
    batch = torch.randint(len(inputs), (256,))
    loss = F.binary_cross_entropy_with_logits(text_encoder(inputs[batch]), targets[batch])
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    if step % 500 == 0:
        print(f"step {step}: loss {loss.item():.3f}")
_ = text_encoder.eval().requires_grad_(False)  # eval() turns dropout off

# %% [markdown]
# Does it know a style when it sees one? We make up new examples, from the validation users and from
# items whose labels it never saw. The measure is **AUC**: the chance that an example with a style
# scores higher for it than one without. 0.5 is a coin toss, and 1 is perfect.


# %% tags=["build"]
def profiles(X):  # users × styles, from any five of her items, labelled or not
    return text_encoder(torch.tensor(five_items(X) @ vectors)).sigmoid()


new_inputs, truth = propagate(shown, kept_back, rounds=3)
varies = truth.std(dim=0) > 0  # an AUC needs both yeses and noes
print(f"mean AUC: {roc_auc_score(truth[:, varies], text_encoder(new_inputs)[:, varies]):.3f}")
pd.DataFrame(profiles(shown[[0]]).tolist(), ["her profile"], styles).round(2)

# %% [markdown]
# > **Two readings of the paper.** Its prose keeps a style that *at least* one of the five has, and
# > we follow that. Its Algorithm 2 asks for *more* than one, which would drop "modern" from the
# > toy. The [companion page](03_scr_further.ipynb) runs both. Its loss also lacks the second term
# > above, without which "yes" to everything would be perfect.
#
# ### Step 5: an autoencoder for clicks
#
# An **autoencoder** squeezes its input into a short **latent vector** $z$, and tries to rebuild the
# input from that. Too short to list her clicks, $z$ must describe her taste. So the rebuilt version
# also gives weight to items that she has *not* clicked, and those are the recommendations.
#
# A **variational** autoencoder (VAE) is unsure of $z$. Its encoder gives each entry a mean $\mu$ and
# a variance $\sigma^2$. A layer's output can be negative and a variance cannot, so it gives
# $\log \sigma^2$. SCR makes the VAE **conditional**, by joining the profile to the input of both
# halves.


# %% tags=["build"]
class ClickVAE(nn.Module):
    def __init__(self, n_items, n_styles, width):  # width: of the hidden layers, and of z
        super().__init__()
        self.from_clicks = nn.Linear(n_items + n_styles, width)
        self.to_latent = nn.Linear(width, 2 * width)
        self.from_latent = nn.Linear(width + n_styles, width)
        self.to_items = nn.Linear(width, n_items)

    def encode(self, clicks, profile):  # users × items, and users × styles
        clicks = F.normalize(clicks)  # each row gets length 1, however much she clicks
        inner = self.from_clicks(torch.cat([clicks, profile], dim=1)).tanh()  # from −1 to 1
        return self.to_latent(inner).chunk(2, dim=1)  # μ and log σ², each users × width

    def decode(self, z, profile):
        z = F.dropout(z, 0.4, self.training)  # the paper found dropout best here
        inner = self.from_latent(torch.cat([z, profile], dim=1)).tanh()
        return self.to_items(inner)  # logits: users × items


vae = ClickVAE(X.shape[1], len(styles), width=200)
print(f"{sum(weights.numel() for weights in vae.parameters()):,} weights")

# %% [markdown]
# ### Step 6: the loss
#
# **Draw $z$.** In training we draw $z$ at random, so that the decoder must cope with all the $z$s
# near $\mu$, and cannot memorise each user. But a random draw has no gradient. So we draw plain
# noise $\varepsilon$, from the standard normal, and compute
#
# $$z = \mu + \sigma\, \varepsilon$$
#
# Now $z$ is ordinary arithmetic on $\mu$ and $\sigma$, and gradients reach both. This is the
# **reparameterisation trick**.
#
# **Rebuild her clicks.** A softmax turns the logits into shares $p_i$ that add up to 1, so items
# must compete. Think of a die with a face for each item, rolled once for each click: a
# **multinomial**. The **negative log-likelihood** of her clicks is
# $-\sum_{i \text{ clicked}} \log p_i$. If she clicked two items and they get 0.1 and 0.01, it is
# $2.3 + 4.6 = 6.9$.
#
# **Keep the noise.** Left alone, the encoder would shrink $\sigma$ to nothing. So we charge it the
# **KL divergence** from the standard normal, which is 0 when $\mu = 0$ and $\sigma = 1$, and grows
# as they stray. Over the entries $d$ of $z$:
#
# $$\text{KL} = \tfrac12 \sum_d \big(\mu_d^2 + \sigma_d^2 - 1 - \log \sigma_d^2\big)
# \qquad\quad \text{loss} = -\sum_{i \text{ clicked}} \log p_i \;+\; \beta \cdot \text{KL}$$
#
# With $\beta = 1$, minus that loss is the **ELBO** (evidence lower bound): a floor under the log
# probability that the model gives to her clicks, which is itself too hard to compute. A smaller
# price $\beta$ lets $z$ say more about her, and recommends better. That is the **β-ELBO**, and the
# paper takes 0.17.


# %% tags=["build"]
def negative_elbo(vae, clicks, profile, beta=0.17):
    mu, log_var = vae.encode(clicks, profile)
    z = mu + (log_var / 2).exp() * torch.randn_like(mu)  # σ = exp(½ log σ²)
    log_shares = vae.decode(z, profile).log_softmax(dim=1)  # users × items
    nll = -(clicks * log_shares).sum(dim=1)  # the zeros drop what she did not click
    kl = (mu**2 + log_var.exp() - 1 - log_var).sum(dim=1) / 2
    return (nll + beta * kl).mean()


some = X[:100]
print(f"untrained: {negative_elbo(vae, torch.tensor(some.toarray()), profiles(some)).item():.0f}")
print(f"an even guess: {some.sum() / 100 * np.log(X.shape[1]):.0f}")

# %% [markdown]
# Always check a first loss like that. An untrained model should do about as well as giving each item
# the same share.
#
# ### Step 7: predict, and measure
#
# To recommend, we want her most likely $z$ and no noise, so we decode $\mu$ itself. The measure is
# chapter 1's NDCG for lists of 20.


# %% tags=["build"]
@torch.no_grad()
def predict(vae, X, profile):  # scores: users × items
    mu, _ = vae.eval().encode(torch.tensor(X.toarray()), profile)
    return vae.decode(mu, profile).numpy()


def top_20(scores, shown):
    scores = np.where(shown.toarray() > 0, -np.inf, scores)  # mask what she has
    return torch.tensor(scores).topk(20).indices.numpy()  # users × 20 item numbers, best first


def ndcg(lists, hidden):
    hits = np.take_along_axis(hidden.toarray(), lists, axis=1)
    credit = 1 / np.log2(1 + np.arange(1, 21))
    ideal = credit.cumsum()[np.minimum(hidden.sum(axis=1), 20).astype(int) - 1]
    return (hits @ credit / ideal).mean()


own = profiles(shown)  # the validation users' profiles, from their shown clicks alone
print(f"untrained NDCG@20: {ndcg(top_20(predict(vae, shown, own), shown), hidden):.3f}")

# %% [markdown]
# ### Step 8: train
#
# From PyTorch's usual random start, this network needs dozens of **epochs**, or passes over the
# users. We give it a head start that is not in the paper. Each item gets the same vector on the way
# in and on the way out, and the two inner layers start by passing their input on. So the network is
# a rough autoencoder before its first step. (One doubles and the other halves, so that $\mu$ stands
# clear of the noise that is added between them.)

# %% tags=["build"]
with torch.no_grad():
    nn.init.normal_(vae.to_items.weight, std=0.05)  # items × width
    vae.from_clicks.weight[:, : X.shape[1]] = vae.to_items.weight.T
    nn.init.eye_(vae.to_latent.weight).mul_(2)  # ones down the diagonal, then doubled
    nn.init.eye_(vae.from_latent.weight).div_(2)
    vae.to_latent.bias[200:] = -2  # log σ² starts low: little noise at first

# %% [markdown]
# An item's own weights, in the outer layers, have only that item's few clicks to learn from. The
# inner layers are shared by every item, and a large step there upsets them all. So they get a much
# smaller **learning rate**. Only one batch at a time is made dense, and each user gets five new
# items for her profile in every epoch.

# %% tags=["build"]
outer = [*vae.from_clicks.parameters(), *vae.to_items.parameters()]
inner = [*vae.to_latent.parameters(), *vae.from_latent.parameters()]
groups = [{"params": outer, "lr": 5e-3}, {"params": inner, "lr": 1e-4}]
optimiser = torch.optim.AdamW(groups, weight_decay=0.1, fused=True)
for epoch in range(1, 6):
    vae.train()  # dropout on
    for rows in np.array_split(rng.permutation(X.shape[0]), min(50, X.shape[0])):
        loss = negative_elbo(vae, torch.tensor(X[rows].toarray()), profiles(X[rows]))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    lists = top_20(predict(vae, shown, own), shown)
    print(f"epoch {epoch}: validation NDCG@20 {ndcg(lists, hidden):.3f}")

# %% tags=["hide-input"]
page.say("Here is our first validation user's list. A tick marks one of her hidden clicks.")
ticks = np.where(hidden[[0]].toarray()[0, lists[0, :8]], "✓", "")
page.table(pd.DataFrame({"SCR recommends": titles[lists[0, :8]], "hit": ticks}), index=False)

# %% [markdown]
# ## Check it
#
# The library has its own SCR, written apart from this page's. We train that, pour its weights into
# our classes, and demand the same profiles, scores and loss.

# %% tags=["check"]
theirs = scr.fit_vae(lesson, "scr", seed)
means = theirs.text_encoder.content(some)  # users × the length of its item vectors
twin = deepcopy(text_encoder)
twin[1] = nn.Linear(means.shape[1], 128)
twin.load_state_dict(style_lessons.encoder_weights(theirs.text_encoder))
profile = twin.eval()(torch.tensor(means)).sigmoid().detach()
np.testing.assert_allclose(profile, theirs.text_encoder.profiles(some), atol=1e-4)

twin = ClickVAE(X.shape[1], len(styles), theirs.hidden)
twin.load_state_dict(style_lessons.vae_weights(theirs))
np.testing.assert_allclose(predict(twin, some, profile), theirs.score(some), atol=1e-3)

torch.manual_seed(seed)  # the same noise for both
ours = negative_elbo(twin, torch.tensor(some.toarray()), profile)
torch.manual_seed(seed)
its = deepcopy(theirs.vae).cpu().negative_elbo(ClickBatch(some, "cpu"), profile, 0.17)
np.testing.assert_allclose(ours.item(), its.item(), rtol=1e-4)

few = X[X @ known.any(axis=1) <= 5]  # with five labelled items or fewer, there is nothing to draw
_, shares = content.propagate_labels(few, vectors, known, seed)
np.testing.assert_array_equal(propagate(few, known, 1)[1], shares > 0)
print("The profiles, the scores, the loss and the propagated labels agree with the library's.")

# %% [markdown]
# The library never makes the clicks dense: it adds up only the weights of the items that she
# clicked. It also has a hand-written gradient for the softmax. That speed buys it a network twice
# as wide and more epochs (the `epochs` parameter), of which it keeps the best on validation.
#
# ## Judge it
#
# The paper reports an NDCG@20 of 0.157 for SCR, and 0.140 for a plain VAE with no profile ([Liang and
# others, 2018](https://arxiv.org/abs/1802.05814)). Scores do not travel between data sets, but that
# gain of 12% might. We add
# chapter 1's baselines, and now use the test users. (The paper also beats a linear model, cSLIM,
# which is on [the companion page](03_scr_further.ipynb).)
#
# | Model | What it is |
# |---|---|
# | `vae-liang` | Liang's VAE: layers of 600 and 200, dropout at the *input*, β rising to 0.2 |
# | `vae-cf` | SCR with the profile taken away, and nothing else changed: an **ablation** |
# | `scr-no-lp` | SCR with no label propagation: its text encoder learns from the VAE's loss alone |
# | `scr` | the whole method |
#
# The paper gives no settings for its baseline, so those are Liang's own. The head start and the
# optimiser are ours. It learns more slowly than the others, so it gets three times the epochs, and
# one seed.

# %%
compared = scr.compare(prepared, results)  # tunes on validation, and scores on test

# %% tags=["hide-input"]
if lesson is not prepared:
    page.introduce(shop)
if not prepared.styles:
    page.say(f"{shop.name} has no styles to learn, so this run compares the models that need none.")
for other in other_shops:
    its = scr.prepare(other, settings.for_others)
    page.introduce(other, "" if its.styles else "It has no styles, so only some models run on it.")
    if its.styles:
        scr.compare_profiles(its, results)
    scr.compare(its, results)
table = results.frame(shop.name, "").query("model != 'ours'")
page.figure(
    plots.intervals(table, ["ndcg@20", "recall@20"], ["scr"]),
    f"Finding the hidden clicks of the test users of {shop.name}. Lines are 95% bootstrap "
    f"intervals over users; ials and the other VAEs are means over {page.count(n_seeds, 'seed')}.",
    alt="A dot and an interval for each model on two measures, with the value above each dot.",
)

# %% tags=["hide-input"]
if prepared.styles:
    gain = results.lift(shop.name, "scr", "vae-liang", "ndcg@20")
    page.verdict(results, shop, "SCR beats Liang's VAE by 12% in NDCG@20", 0.12, gain, "+.1%")
    alone = results.lift(shop.name, "scr", "vae-cf", "ndcg@20")
    page.say(
        f"But is that the profile's doing? Over the ablation, vae-cf, SCR's change is {alone:+z.1%}.",
        "So we find no sign that style helps. Look to the network's other settings."
        if alone.low <= 0
        else "So here the profile itself helps.",
    )
    change = results.lift(shop.name, "scr", "scr-no-lp", "ndcg@20")
    claim = "label propagation costs nothing in NDCG@20"
    page.verdict(results, shop, claim, 0, change, "+.1%", tolerance=0.02)
last = list(compared.vaes)[-1]
for rival in ("ials", "ease"):
    gap = results.difference(shop.name, last, rival, "ndcg@20")
    page.say(page.compare(last, rival, "ndcg@20", gap))

# %% [markdown]
# (No test can show that label propagation costs exactly nothing, so that verdict asks whether it
# costs under 2%.)
#
# ## Improve it
#
# Where a linear model does well, as on `goodbooks`, build on that. Chapter 1's **EASE** predicts each
# item from
# all the others, with one matrix of weights $B$: her scores are her row of clicks times $B$. With
# $P = (X^\top X + \lambda I)^{-1}$, the weights are $B_{ij} = -P_{ij} / P_{jj}$, and 0 on the
# diagonal. We change three things.
#
# 1. **Words.** As in chapter 1, each stem is one more user, who clicked the items that mention it.
# 2. **Trimming.** Most pairs of items share one user or none, so their small weights are noise. We
#    move every weight a little towards 0, and stop there. That is **soft thresholding**.
# 3. **A discount.** Popular items collect weight from everywhere, so we divide each score by a small
#    power of its item's popularity.


# %% tags=["build"]
def ease(rows, penalty):  # rows: anything × items
    gram = (rows.T @ rows).toarray()
    gram[np.diag_indices_from(gram)] += penalty
    B = torch.linalg.inv(torch.from_numpy(gram)).numpy()
    B /= -np.diag(B)
    np.fill_diagonal(B, 0)
    return B  # items × items


def trim(B, threshold):
    return B - B.clip(-threshold, threshold)


def discount(scores, X, power):
    sales = X.sum(axis=0)
    return scores * (np.maximum(sales, 1) / sales.mean()) ** -power


# %% tags=["build"]
tfidf = TfidfVectorizer(analyzer=list, dtype=np.float32)  # the documents are lists already
mentions = tfidf.fit_transform(documents).T  # stems × items
B = ease(sparse.vstack([X, 3 * sparse.csr_array(mentions)], "csr"), penalty=30)
steps = {"EASE with words": shown @ B}
B = trim(B, threshold=0.004)
steps["trimmed"] = shown @ B
steps["and discounted"] = discount(steps["trimmed"], X, power=0.25)
for name, scores in steps.items():
    print(f"{name}: validation NDCG@20 {ndcg(top_20(scores, shown), hidden):.3f}")
print(f"{(B == 0).mean():.0%} of the weights are now 0")

# %% tags=["check"]
small = lesson.train.commonest(300)
named = dict(zip(small.items, lesson.shop.texts()[small.items], strict=True))
its = TitledEASE(30, 3, named, threshold=0.004, discount=0.25).fit(small)
rows = TfidfVectorizer(analyzer=attributes, dtype=np.float32).fit_transform(named.values()).T
M = small.matrix[small.sizes > 0]
weights = trim(ease(sparse.vstack([M, 3 * sparse.csr_array(rows)], "csr"), 30), 0.004)
np.testing.assert_allclose(discount(M @ weights, M, 0.25), its.score(M), atol=1e-3)
print("Trimmed EASE agrees with the library's.")

# %% [markdown]
# In the comparison, trimmed EASE has the id `ours`, and validation chose its settings. It may turn
# all three changes off.

# %% tags=["hide-input"]
page.results_table(results.frame(setting="").query("metric != 'style-auc'"))
if ours := compared.tuned.get("ours"):
    gap = results.difference(shop.name, "ours", "ease", "ndcg@20")
    page.say(
        f"Validation chose a word weight of {ours.word_weight}, a threshold of {ours.threshold} and a",
        f"power of {ours.discount}.",
        page.compare("ours", "ease", "ndcg@20", gap),
    )
yours.show(results)

# %% [markdown]
# On `goodbooks` that only ties with SLIM, an older and slower linear model with sparse weights,
# which [the companion page](03_scr_further.ipynb#the-papers-other-baseline) fits.
#
# ### A profile, without a network
#
# EASE has no profile, but one is easy to add. Guess every *item's* styles, and let a user's profile
# be the mean over all her items. The best clue to an item's style is the company that it keeps: the
# known styles of the items that are clicked with it. We give that and the item's own word vector to
# one logistic regression for each style, and fit it on the labelled items.

# %% tags=["build"]
has_label = known.any(axis=1)
together = (X.T @ X[:, has_label]).toarray()  # items × labelled items: the users that they share
together[has_label, np.arange(has_label.sum())] = 0  # an item must not see its own label
together **= 2  # close company counts most
company = together @ known[has_label] / np.maximum(together.sum(axis=1, keepdims=True), 1)

company = (company - company.mean(axis=0)) / (company.std(axis=0) + 1e-8)
clues = np.c_[company, vectors]  # items × (styles + 100)
guesses = known.copy()  # items × styles; a known label stays as it is
for style, target in enumerate(known[has_label].T):
    if 0 < target.mean() < 1:
        regression = LogisticRegression(alpha=100).fit(clues[has_label], target)  # alpha: a penalty
        chance = regression.predict_proba(clues)[:, 1]
        guesses[:, style] = np.where(has_label, known[:, style], chance)
pd.DataFrame((shown[[0]] @ guesses / shown[[0]].sum()).tolist(), ["her profile"], styles).round(2)

# %% [markdown]
# The library's guesses, which chapter 4 steers by, have one more clue: the mean word vector of the
# item's company. We judge its profiles by AUC on the test items, beside the text encoder's and the
# paper's own baseline, which is logistic regression in place of the text encoder.

# %% tags=["hide-input"]
if prepared.styles:
    removed = scr.compare_profiles(prepared, results)
    page.figure(
        plots.intervals(
            results.frame(shop.name, "").query("metric == 'style-auc'"), ["style-auc"], ["ours"]
        ),
        "Mean AUC over the styles, with 95% intervals over test items. Unlike the other two, ours has "
        "seen those items' clicks, so it would do worse on an item that is brand new.",
        alt="A dot and an interval of AUC for logistic regression, the text encoder and our profile.",
    )
    claimed = scr.errors_removed(scr.PAPER_AUC["scr"], scr.PAPER_AUC["logistic-regression"])
    page.say(
        "On its own data, the paper reports 0.955 for the text encoder and 0.787 for logistic",
        "regression. A stronger baseline leaves no room for such a gap, so we compare how much",
        "1 − AUC shrinks.",
    )
    claim = f"the text encoder removes {claimed:.0%} of logistic regression's errors (1 − AUC)"
    page.verdict(results, shop, claim, claimed, removed, "+.0%")

# %% [markdown]
# ## New arrivals
#
# Every model so far has weights for each item, which it learns from that item's clicks. An item that
# came in this morning has none, so is never recommended. This is the **cold start** problem, and in
# fashion, where much of the stock is new, it is a large one.
#
# A new item does have a description. So we *link* it to the old items that it most resembles, and
# score it for a user by adding up its links to her items. For likeness we take the cosine of two
# items' TF-IDF vectors, which we made above: it is high if they share rare words. To try that, we
# pretend that every fifth item is new, and hide all its clicks.

# %% tags=["build"]
is_new = np.arange(X.shape[1]) % 5 == 0
described = sparse.csr_array(mentions.T)  # items × stems; each row has length 1
likeness = (described[is_new] @ described[~is_new].T).toarray()  # new items × old items


def nearest(likeness, count):
    floor = np.sort(likeness, axis=1)[:, [-count]]
    return likeness * (likeness >= floor)  # all but each row's best become 0


links = nearest(likeness, 60)
titles[is_new][0], titles[~is_new][np.argsort(-links[0])[:3]].tolist()

# %% [markdown]
# Two ideas help. A vague description is a little like everything, so it collects points from every
# history. Squaring favours the close links, and scaling each new item's links to length 1 gives all
# the same total. Then the clicks can help after all: we also link the new item to whatever is
# clicked by the *users* of its neighbours, even if that shares no word with it. The number of
# neighbours, and the weight of these second links, are guesses here; the library tunes both.


# %% tags=["build"]
def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-9)


close = unit(nearest(likeness, 60) ** 2)
shares = (
    X[:, ~is_new] / np.sqrt(X.sum(axis=1))[:, None]
)  # users × old items; a heavy user counts less
audience = close @ shares.T  # new items × users: how much of its neighbours each has
with_company = close + 0.5 * unit(nearest(audience @ shares, 60))  # new items × old items

everything = shown + hidden
judged = everything[everything[:, is_new].sum(axis=1) > 0]  # the users who clicked a new item
history, wanted = judged[:, ~is_new], judged[:, is_new]
for name, its in {"plain": links, "close": close, "with company": with_company}.items():
    found = top_20(history @ its.T, 0 * wanted)  # she has seen none of them
    print(f"{name}: validation NDCG@20 {ndcg(found, wanted):.3f}")

# %% [markdown]
# The library's version, `ours`, can add a likeness in styles and in photos to that in words.
# Validation items choose its settings, and the plain version's number of neighbours. The test is on
# other items again. Only the new items are ranked, so these figures cannot be compared with the
# ones above.

# %% tags=["hide-input"]
launched, why_not = arrivals.attempt(shop, settings, results)
if launched:
    page.results_table(results.frame(shop.name, arrivals.SETTING))
    gap = results.difference(shop.name, "ours", "tfidf-neighbours", "ndcg@10", arrivals.SETTING)
    page.say(page.compare("ours", "tfidf-neighbours", "ndcg@10", gap))
else:
    page.say(f"New arrivals cannot be tested on {shop.name}. {why_not}")

# %% [markdown]
# Books are an easy case, since a sequel's title and description name its series and its author. And
# `goodbooks`' genres come from readers' shelves, which a truly new book would not have yet.
#
# ## Where it fails
#
# A profile can help only if it tells the VAE something that the clicks do not. But it is computed
# *from* five of those clicks, and the VAE sees them all. It is also noisy. Here we draw everyone's
# five items a second time.

# %% tags=["hide-input"]
again, style = profiles(shown), int(own.std(dim=0).argmax())
_, axes = plt.subplots(figsize=(plots.WIDTH, 3))
axes.scatter(own[:, style], again[:, style], s=6, alpha=0.4)
axes.set(
    xlabel=f"{styles[style]}, from five of her items", ylabel="from another draw", aspect="equal"
)
page.figure(
    axes,
    "A dot is a validation user. A steady profile would put them all on the diagonal. For this style, "
    f"the two draws have a correlation of {np.corrcoef(own[:, style], again[:, style])[0, 1]:.2f}.",
    alt="A scatter plot of one style's entry in two draws of the same users' profiles.",
)

# %% [markdown]
# So expect text to help where clicks say little, and not where every user has dozens. The profile's
# real use is that it is an input with a *meaning*, which we are free to change. That is the next
# chapter.
#
# ## Common mistake: recommending what she already has
#
# An autoencoder is trained to rebuild its input, so its highest scores go to the items that she has
# already clicked. Those must be removed before the list is cut to 20. Here we forget to.

# %%
scores = predict(vae, shown, own)
careless = torch.tensor(scores).topk(20).indices.numpy()
print(f"her own items left in: {ndcg(careless, hidden):.3f}")
print(f"taken out: {ndcg(top_20(scores, shown), hidden):.3f}")

# %% [markdown]
# The harm is greatest for the models that remember best, so this mistake can also reverse a
# comparison.
#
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
if launched and (new := arrivals.export(prepared, launched)).model:
    page.say(
        f"It also wrote {new.file}, by {new.name}: up to ten items for each user, from the",
        f"{new.model.available.sum():,} that are available and have no click.",
    )

# %% [markdown]
# ## Take-aways
#
# - Averaging small random sets of labelled items gives many labelled users from few labels.
# - Remove the words that name the label before you claim to have learnt it from text.
# - A VAE for clicks is four layers, a multinomial likelihood and a KL term. It predicts from $\mu$.
# - To credit one idea, train two models that differ in that idea alone.
# - An item with no clicks can borrow those of the items that it resembles.
# - Run a strong simple baseline on your own data. It may win there, whatever it did in the paper.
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
# Your two functions are the heart of a VAE. This class builds a very small one round them, and any
# class with `fit` and `score` can join the chapter's comparison. It trains for only 150 steps, so
# expect it to trail the other VAEs. [Your own model](../book/appendix/your-model.md) shows how to
# enter a better one from a file.


# %%
class MyVAE:
    def fit(self, clicks):
        n_users, n_items = clicks.matrix.shape
        self.encoder, self.decoder = nn.Linear(n_items, 2 * 32), nn.Linear(32, n_items)
        optimiser = torch.optim.Adam([*self.encoder.parameters(), *self.decoder.parameters()], 0.02)
        for _ in range(150):
            batch = torch.tensor(clicks.matrix[torch.randint(n_users, (200,)).numpy()].toarray())
            mu, log_var = self.encoder(F.normalize(batch)).chunk(2, dim=1)
            log_chances = self.decoder(reparameterise(mu, log_var)).log_softmax(dim=1)
            loss = 0.2 * gaussian_kl(mu, log_var) - (batch * log_chances).sum(dim=1)
            optimiser.zero_grad()
            loss.mean().backward()
            optimiser.step()

    def score(self, histories):
        mu, _ = self.encoder(F.normalize(torch.tensor(histories.toarray()))).chunk(2, dim=1)
        return self.decoder(mu)


yours.enter(results, MyVAE, most_items=20_000)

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
# ### Exercise 4: an experiment with a stranger's profile
#
# How much does our trained `vae` lean on the profile? Give each validation user someone else's, and
# measure NDCG@20 again. Guess the answer first.
#
# <details><summary>Hint</summary>
#
# `own` holds the profiles, and `own.roll(1, dims=0)` hands each to the next user. Then use `predict`,
# `top_20` and `ndcg`.
#
# </details>

# %% tags=["hide-cell"]
for whose, profile in {"her own": own, "a stranger's": own.roll(1, dims=0)}.items():
    print(f"{whose}: {ndcg(top_20(predict(vae, shown, profile), shown), hidden):.3f}")
print("If these are level, the clicks already tell the network all that a real profile could.")

# %% tags=["remove-cell"]
results.save(output_dir)

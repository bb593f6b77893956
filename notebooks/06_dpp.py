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
# # 6. Completing a basket with a determinantal point process
#
# A shopper has a dress and a pair of sandals in her cart. What should the shop offer next? A
# best-seller is a fair guess, unless it is another pair of shoes.
#
# A **determinantal point process** (DPP) gives a probability to every possible *set* of items
# ([Kulesza and Taskar, 2012](https://arxiv.org/abs/1207.6083)). It
# favours sets whose items are popular and unlike one another. This chapter builds the Bayesian
# low-rank DPP of [Gartrell, Paquet and Koenigstein
# (2016)](https://cris.tau.ac.il/en/publications/bayesian-low-rank-determinantal-point-processes),
# from a summary of their conference talk
# and from [their code](https://github.com/cgartrel/LowRankDPP.jl).
#
# **You will learn to**
#
# - read a determinant as a probability, fit a DPP, and complete a cart with it;
# - write a sampler that draws many plausible models, and average their predictions;
# - find what a model cannot express, and repair it.
#
# **You need** [vectors](../book/appendix/maths.md#vectors-and-the-dot-product),
# [determinants](../book/appendix/maths.md#determinants) and
# [gradients](../book/appendix/maths.md#losses-and-gradients), and to have written
# a training loop in PyTorch. **Time:** about two hours.
#
# ## Set-up
#
# Most of these parameters govern the comparison in "Judge it". You can leave them alone for now.

# %% tags=["parameters"]
data: str = "polyvore,baby-apparel"  # names or folders; the first is walked through
seed: int = 0  # fixes the split and the first model
n_seeds: int = 3  # how many times each low-rank DPP is trained; once, above 1,000 items
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/06_dpp"  # where the results and the export go
rank: int = 0  # numbers per item, at least the largest basket's size; 0 chooses for each model
largest_basket: int = 80  # larger baskets are counted and left out
steps: int = 800  # gradient steps for the DPPs' point estimates; under 300 shortens logistic-mf too
n_samples: int = 100  # models kept from each of its chains; 8 at most, above 1,000 items
ks: list[int] = [1, 5, 10, 20]  # lengths of list to score; 5 is always among them
models: str = ""  # classes of your own to add to the comparison, such as mine.py:Mine
export_model: str = ""  # completes a shop's carts; empty takes the best on validation

# %% tags=["build"]
from itertools import combinations

import numpy as np
import pandas as pd
import torch
from torch.nn.utils.rnn import pad_sequence

rng = np.random.default_rng(seed)
_ = torch.manual_seed(seed)

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from stylerec.book import baskets as drawings
from stylerec.book import chapter, explorers, page, plots, sentences, yours
from stylerec.book.exercises import check
from stylerec.chapters import basket_lessons, basket_models, chains, dpp
from stylerec.data import load_all
from stylerec.data.clicks import by_row
from stylerec.dpp import gradient, sghmc
from stylerec.evaluation import ranking

results = chapter.start(globals())
settings = results.settings
shop, *other_shops = load_all(data, dpp.TABLES)

# %% [markdown]
# ## The problem
#
# We set whole baskets aside: some for **validation**, where we try ideas, and some for the **test**.
# From each we hide one item, at random. A model is shown the rest, which we call the **cart**, and
# must find the hidden item.

# %% tags=["data"]
prepared = dpp.prepare(shop, settings)
lesson = basket_lessons.bounded(prepared)  # at most 400 items, and 8 in a basket, to stay quick
titles = lesson.shop.titles()[lesson.train.items].to_numpy()  # one per item
train_lists = by_row(lesson.train.matrix)  # for each training basket, an array of item numbers
cart_lists = by_row(lesson.validation.shown.matrix)  # the same for each validation cart
hidden = lesson.validation.hidden.indices.astype(int)  # each cart's hidden item

# %% tags=["hide-input"]
page.introduce(
    lesson.shop,
    lesson.note,
    f"We have {len(titles)} items, {len(train_lists):,} baskets to train on and {len(hidden):,} to",
    "validate. Here are the first few carts. What would you add?",
)
examples = pd.DataFrame({"the cart": [", ".join(titles[cart]) for cart in cart_lists[:5]]})
page.table(examples.assign(hidden=titles[hidden[:5]]), index=False)

# %% [markdown]
# ## The idea, on a toy
#
# Give each item a **trait vector**. Its *length* stands for the item's popularity, and the *angle*
# between two vectors for how different the items are. Here is a made-up shop with three items and
# two traits.

# %% tags=["build"]
toy = pd.DataFrame({"white socks": [2.0, 0.0], "grey socks": [1.5, 0.5], "hat": [0.0, 1.0]}).T

# %% tags=["hide-input"]
page.figure(
    drawings.areas(toy),
    "Two similar items span a thin area. The hat has the shortest vector, yet it spans more "
    "with the white socks, because it points another way.",
    alt="Two parallelograms: a thin one for two pairs of socks, a wide one for socks and a hat.",
)

# %% [markdown]
# Stack the vectors as the rows of a matrix $V$, and let $V_A$ be the rows of the items in a basket
# $A$. Then $V_A V_A^\top$ holds their dot products, and its **determinant** is the *squared* length,
# area or volume that they span. For the two pairs of socks,
#
# $$\det \begin{pmatrix} 4 & 3 \\ 3 & 2.5 \end{pmatrix} = 4 \times 2.5 - 3 \times 3 = 1$$
#
# The first term is what the two would have at a right angle. The second is the price of being alike.
# A DPP makes a basket's probability proportional to this determinant:
#
# $$P(A) = \frac{\det(V_A V_A^\top)}{\det(I + V^\top V)}$$
#
# The empty basket counts as 1. The denominator, or **normaliser**, must be the sum of the numerator
# over every possible basket. A theorem says that it is this one determinant, where $I$ is the
# identity matrix. With three items, we can list all eight baskets and see.

# %% tags=["build"]
subsets = [list(chosen) for size in range(4) for chosen in combinations(toy.index, size)]
volumes = np.array([np.linalg.det(toy.loc[A] @ toy.loc[A].T) for A in subsets])
total = np.linalg.det(np.eye(2) + toy.T @ toy)
print(f"The squared volumes add up to {volumes.sum():g}, and the formula gives {total:g}.")
names = [" + ".join(A) or "(empty)" for A in subsets]
pd.DataFrame({"squared volume": volumes, "probability": volumes / total}, names).abs().round(3)

# %% [markdown]
# Two things follow. A hundred items make $2^{100}$ baskets, but one small determinant sums them
# all. And three vectors in a plane span no volume, so *a basket with more items than there are
# traits is impossible*. The number of traits, $K$, is called the **rank**.
#
# Papers write a DPP by its **kernel** $L = V V^\top$, which is items × items. Learning all of $L$
# takes time that grows with the cube of the catalogue. The authors' first idea is to learn only $V$,
# with a low rank.
#
# **Try it.** Drag the arrows, in a shop with just these two items. A pair's **lift** is how often it
# occurs, over how often it would if its items were independent. How high can you make it?

# %% tags=["hide-input"]
explorers.vectors(toy.iloc[:2])

# %% [markdown]
# ## Build it
#
# ### Step 1: the log-likelihood
#
# Tiny probabilities are easier to handle as logarithms:
#
# $$\log P(A) = \log\det(V_A V_A^\top) - \log\det(I + V^\top V)$$
#
# We want that for hundreds of baskets at once, but they differ in size. So we **pad** them with −1
# to one length, and give each padding place a vector of zeros. That would flatten every volume to
# nothing, so we also put a 1 on its diagonal. A row and column that hold only that 1 multiply the
# determinant by 1.


# %% tags=["build"]
def pad(lists):  # baskets × longest, filled up with -1
    rows = [torch.tensor(items, dtype=torch.long) for items in lists]
    return pad_sequence(rows, batch_first=True, padding_value=-1)


def look_up(V, baskets):
    real = baskets >= 0
    rows = V[baskets] * real[..., None]  # baskets × longest × rank
    return rows, rows @ rows.mT + torch.diag_embed(~real)  # .mT transposes each basket's matrix


def log_normaliser(V):
    return torch.logdet(torch.eye(V.shape[-1]) + V.mT @ V)


def log_likelihood(V, baskets):  # one value for each basket
    _, dots = look_up(V, baskets)  # baskets × longest × longest
    return torch.logdet(dots) - log_normaliser(V)


toy_V = torch.tensor(toy.to_numpy()).float()
print(log_likelihood(toy_V, pad([[2], [0, 1], [0, 2]])).exp())  # find these in the table above

# %% [markdown]
# ### Step 2: the best vectors
#
# Now we move $V$ uphill on the log-likelihood of the $N$ training baskets. The authors subtract a
# penalty on each vector's squared length, divided by the number of baskets $n_i$ that hold the item.
# It is firmest with rare items, about which the data say least.
#
# $$\sum_{A} \log P(A) \;-\; \frac12 \sum_i \frac{\lVert v_i \rVert^2}{n_i}$$
#
# The sum over all the baskets is slow. So we take the mean over a random batch, and multiply it by
# $N$. Adam does the climbing, with a learning rate that fades to 0 so that it comes to rest.
#
# We take a rank of 12, a little above the largest basket. Later, validation will choose it.


# %% tags=["build"]
train, carts = pad(train_lists), pad(cart_lists)
N, M, K = len(train), len(titles), 12  # baskets, items and traits


def random_batch(size=500):
    return train[torch.randint(N, (size,))]


def maximise(objective, *weights):  # changes the weights in place
    optimiser = torch.optim.Adam([w.requires_grad_() for w in weights], lr=0.05, maximize=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 400)
    for _ in range(400):
        value = objective(*weights, random_batch())
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        schedule.step()
    return [w.detach() for w in weights]


# %% tags=["build"]
counts = torch.bincount(train[train >= 0], minlength=M).clamp(min=1)


def penalised(V, batch):
    return N * log_likelihood(V, batch).mean() - (V**2 / counts[:, None]).sum() / 2


start = 0.1 * torch.randn(M, K)
print(f"log-likelihood per basket, before: {log_likelihood(start, train).mean():.2f}")
(V,) = maximise(penalised, start)
print(f"after: {log_likelihood(V, train).mean():.2f}")

# %% [markdown]
# This $V$ is a **point estimate**: the one answer that fits best. What has it learnt? The squared
# cosine of two vectors is 0 at a right angle, where the items ignore each other. It is 1 when they
# lie on one line, and then they never share a basket. So it measures how strongly they **repel**.

# %% tags=["hide-input"]
repulsion, strongest = drawings.repulsion(V, lesson.train, titles)
page.figure(
    repulsion,
    "The commonest items, ordered so that those that repel are neighbours. A dark block is a group "
    "from which a basket seldom takes two. The model saw no names or categories, only baskets.",
    alt="A grid of squared cosines between common items, with dark blocks along the diagonal.",
)
page.say("Among those items, these pairs repel most. Compare the last two columns.")
page.table(strongest, index=False)

# %% [markdown]
# ### Step 3: the next item
#
# Suppose that one more item joins a cart $A$. The chance that it is $i$ is proportional to
# $P(A + i)$, and so to a determinant. One determinant for each item is slow, and there is a short
# cut: volume is base times height. The cart is the base. The **height** is the part of $v_i$ that
# sticks out of the space that the cart spans.
#
# $$\frac{\det(V_{A+i} V_{A+i}^\top)}{\det(V_A V_A^\top)} = \lVert Z v_i \rVert^2
# \qquad\quad Z = I - V_A^\top (V_A V_A^\top)^{-1} V_A$$
#
# The second term of $Z$ is a **projection**: it gives a vector's shadow on the cart's space. So $Z$
# leaves what is not shadow. With the white socks in the cart, the grey socks' height is 0.5 and the
# hat's is 1. Square those, and the chances are 0.2 and 0.8.


# %% tags=["build"]
def as_chances(weights, carts):  # carts × items: 0 for a cart's own items, and adding up to 1
    in_cart = (carts[..., None] == torch.arange(weights.shape[1])).any(dim=1)
    weights = weights.masked_fill(in_cart, 0)
    return weights / weights.sum(dim=1, keepdim=True)


def next_item(V, carts):
    rows, dots = look_up(V, carts)
    Z = torch.eye(V.shape[1]) - rows.mT @ torch.linalg.solve(dots, rows)  # carts × rank × rank
    return as_chances((V @ Z).square().sum(dim=2), carts)


print("white socks in the cart:", next_item(toy_V, pad([[0]])))
cart = cart_lists[0].tolist()
others = [item for item in range(M) if item not in cart]
slow = log_likelihood(V, pad([[*cart, item] for item in others])).softmax(dim=0)  # determinants
gap = (slow - next_item(V, pad([cart]))[0, others]).abs().max()
print(f"On a real cart, the two ways differ by at most {gap:.0e}")

# %% tags=["hide-input"]
page.say("Here are those five carts again. A tick marks the hidden item.")
offers = {
    "best-sellers": as_chances(counts.expand(5, M), carts[:5]),
    "DPP": next_item(V, carts[:5]),
}
page.table(examples.assign(**drawings.offers(offers, titles, hidden)), index=False)

# %% [markdown]
# Ask again and again, and the DPP composes a whole basket. This **greedy** choice is how DPPs are
# most often used at work: to pick a row of items that are good and varied, as in chapter 7.

# %% tags=["build"]
chosen = [int(counts.argmax())]
for _ in range(4):
    chosen.append(int(next_item(V, pad([chosen])).argmax()))
print("by sales: ", ", ".join(titles[counts.topk(5).indices]))
print("by volume:", ", ".join(titles[chosen]))

# %% [markdown]
# ### Step 4: measure it
#
# For each cart, we rank all the items outside it, and find the percentage that are not ahead of the
# hidden one. A tie counts as half ahead.
# The mean of that is the **mean percentile rank** (MPR): 100 is perfect, and a random order gets
# about 50. The first rival of any recommender is plain popularity.


# %% tags=["build"]
def mpr(chances):  # validation carts × items
    right = chances[range(len(carts)), hidden][:, None]
    ahead = (chances > right).sum(dim=1) + (
        (chances == right).sum(dim=1) - 1
    ) / 2  # a tie is a half
    candidates = M - (carts >= 0).sum(dim=1)
    return 100 * (1 - ahead / candidates).mean().item()


popularity = as_chances(counts.expand(len(carts), M), carts)
print(f"popularity: {mpr(popularity):.1f}")
print(f"point estimate: {mpr(next_item(V, carts)):.1f}")

# %% [markdown]
# ### Step 5: the posterior
#
# Many other matrices explain the baskets almost as well as our $V$, and they disagree about the next
# item. The authors' second idea is to keep them all, each weighted by how plausible it is. That
# weighting is the **posterior**. By Bayes' rule it is the likelihood times a **prior**, our belief
# before seeing any data.
#
# The prior here says that every entry of $V$ is normal, around 0, with variance $1/\gamma$. (A
# statistician calls 1 over a variance a **precision**.) So, constants apart, the **log posterior** is
#
# $$\sum_A \log P(A) \;-\; \frac{\gamma}{2} \lVert V \rVert^2$$
#
# where $\lVert V \rVert^2$ is the sum of all the squared entries. Compare that with step 2: a penalty
# is a prior in disguise. A penalised fit finds the highest point of a posterior, and so is called the
# **maximum a posteriori** (MAP) estimate. The two priors differ, though: step 2's has a precision of
# $1/n_i$ for each item, and this one has the same for all.
#
# We do not tune $\gamma$. It is one more unknown, with a prior of its own: a **Gamma distribution**,
# which is a hump over the positive numbers. Its density is proportional to
# $\gamma^{\text{shape} - 1} e^{-\text{rate} \cdot \gamma}$, and its mean is shape over rate. The
# authors take a shape of $\sqrt K$ and a rate of 1.
#
# Why a Gamma? An entry $v$ has a normal density proportional to $\gamma^{1/2} e^{-\gamma v^2 / 2}$,
# which has the same form. Multiply the two, and the exponents add: the shape gains ½, and the rate
# $v^2/2$. With $M$ items, $V$ has $MK$ entries, so
#
# $$\gamma \mid V \;\sim\;
# \text{Gamma}\Big(\sqrt K + \frac{MK}{2},\;\; 1 + \frac{\lVert V \rVert^2}{2}\Big)$$
#
# So short vectors call for a large $\gamma$. Drawing one unknown exactly, given the others, is a
# **Gibbs step**.


# %% tags=["build"]
def log_posterior(V, gamma, batch):
    return N * log_likelihood(V, batch).mean() - gamma / 2 * V.square().sum()


def draw_gamma(V):
    shape, rate = K**0.5 + M * K / 2, 1 + V.square().sum().item() / 2
    return rng.gamma(shape, 1 / rate)  # NumPy asks for the scale, which is 1 over the rate


print("three draws:", [round(draw_gamma(V)) for _ in range(3)])
print(f"1 over the variance of V's entries: {1 / V.var():.0f}")

# %% tags=["hide-input"]
boxes = {"precision γ\n(one number)": (0, 0.6), f"vectors V\n({M} × {K})": (1.5, 0.6)}
boxes |= {
    f"the baskets that we saw\n({N:,})": (3, 1.1),
    f"a cart's next item\n({M} chances)": (3, 0.1),
}
page.figure(
    plots.diagram(boxes, [(0, 1), (1, 2), (1, 3)], learnt=[0, 1]),
    "The Bayesian DPP's story of how baskets arise. We sample the blue boxes, in "
    "turn: γ given V, then V given γ and the baskets.",
    alt="An arrow from gamma to V, and arrows from V to the seen baskets and to the next item.",
)

# %% [markdown]
# ### Step 6: sample it
#
# There is no formula for drawing $V$. So we take a random walk, built to spend time in each place
# in proportion to that place's plausibility. Such a walk is a **chain**, and the method is **Markov
# chain Monte Carlo** (MCMC).
#
# Ours is **stochastic gradient Hamiltonian Monte Carlo** (SGHMC; [Chen, Fox and Guestrin,
# 2014](https://arxiv.org/abs/1402.4102)). Turn the log posterior upside down, so that plausible
# places are valleys, and let $V$ be a ball with velocity $u$. ("Hamiltonian" is the physicists'
# name for such motion.)
#
# $$u \leftarrow (1 - \alpha)\,u + \eta\, g + \sqrt{2 \alpha \eta}\;\varepsilon
# \qquad\quad V \leftarrow V + u$$
#
# The **friction** $\alpha$ slows the ball. The gradient $g$ of the log posterior pulls it, by a
# step size $\eta$. Standard normal noise $\varepsilon$ kicks it. Without the kicks, this is
# gradient ascent with momentum, and it stops at the MAP estimate. With kicks of just this size,
# they put back the energy that friction takes, and it roams the posterior for ever.
#
# The slopes steepen in proportion to $N$, so we divide the step size by $N$. `torch.func.grad(f)`
# is a function that gives the gradient of `f` with respect to its first argument.


# %% tags=["build"]
def move(position, velocity, slope, eta, friction=0.1):
    kick = (2 * friction * eta) ** 0.5 * torch.randn_like(position)
    velocity = (1 - friction) * velocity + eta * slope + kick
    return position + velocity, velocity


def run_chain(V, length, friction=0.1):
    velocity, visited = torch.zeros_like(V), []
    for _ in range(length):
        gamma = draw_gamma(V)  # the Gibbs step
        slope = torch.func.grad(log_posterior)(V, gamma, random_batch(1000))
        V, velocity = move(V, velocity, slope, 0.01 / N, friction)
        visited.append(V)
    return visited


visited = run_chain(V, 1200)  # we start at the point estimate
samples = visited[200::20]
print(f"{len(visited):,} steps give {len(samples)} samples of V")

# %% [markdown]
# We drop the first 200 steps, the **burn-in**, because they still remember the start. Neighbouring
# steps are nearly the same, so we keep one in 20, which is **thinning**. To choose such numbers, plot
# something along the chain. We also try a short chain with no friction. It gets no kicks, but a
# random batch's gradient is noisy, and that shakes the ball too.

# %% tags=["hide-input"]
runs = {"friction 0.1": visited, "no friction": run_chain(V, 400, friction=0)}
_, axes = plt.subplots(figsize=(plots.WIDTH, 2.8))
for (name, run), colour in zip(runs.items(), (plots.BLUE, plots.RED), strict=True):
    fits = [log_likelihood(position, train).mean() for position in [V, *run[19::20]]]
    axes.plot(20 * np.arange(len(fits)), fits, color=colour, label=name)
axes.axvspan(0, 200, color="#eeeeee", label="burn-in")
axes.set(xlabel="step", ylabel="log-likelihood per basket", xlim=0)
axes.legend(loc="lower right")
page.figure(
    axes,
    "A trace plot. A healthy chain leaves the peak, and wanders at a steady level a little below it. "
    "Without friction, nothing drains the energy that the batches' own noise adds, and the fit gets "
    "ever worse; we stop at 400 steps. If your chain keeps sinking, lower η or raise the friction.",
    alt="Two lines along the steps of a chain: a level one with friction, and a falling one without.",
)

# %% [markdown]
# A number backs up the eye. **R-hat** ([Vehtari and others, 2021](https://doi.org/10.1214/20-BA1221))
# cuts some chains in half, and compares the spread of all their
# values with the spread within each half. Near 1, the halves agree: the chains have **mixed**. Above
# 1.05, run them longer before you trust them. We have one chain here; at work, use several.


# %% tags=["build"]
def r_hat(values):  # chains × samples, of any one quantity
    halves = values.reshape(2 * len(values), -1)
    n, within = halves.shape[1], halves.var(dim=1).mean()
    return ((n - 1) / n + halves.mean(dim=1).var() / within).sqrt().item()


lengths = torch.stack([sample[counts.argmax()].norm() for sample in samples])
fits = torch.stack([log_likelihood(sample, carts).mean() for sample in samples])
print(f"R-hat of the best-seller's length: {r_hat(lengths[None]):.2f}")
print(f"R-hat of the carts' log-likelihood: {r_hat(fits[None]):.2f}")

# %% [markdown]
# Our chain is short, to keep the page quick, and may well fail that test. Angles drift far more
# slowly than lengths, so a trace can look level long before the chain has mixed. The cure is more
# steps, or larger batches with a larger $\eta$. The library does the second.
#
# ### Step 7: average the predictions
#
# Each sample is a whole model, so each completes the cart, and we take the mean of their chances.
# Never average the matrices themselves. Turning all the vectors together changes every entry and no
# volume, so two equally good samples can cancel out.

# %% tags=["build"]
each = torch.stack([next_item(sample, carts) for sample in samples])  # samples × carts × items
print(f"point estimate: {mpr(next_item(V, carts)):.1f}")
print(f"one sample: {mpr(each[-1]):.1f}")
print(f"the mean of {len(samples)}: {mpr(each.mean(dim=0)):.1f}")

# %% [markdown]
# That is the whole Bayesian DPP.
#
# ## Check it
#
# We give the library our $V$, and demand the same log-likelihoods, chances, MPR and gradient. Then
# both take a step of SGHMC with the same noise, and draw $\gamma$ many times.

# %% tags=["check"]
theirs, shown = lesson.as_dpp(V), lesson.validation.shown.matrix
np.testing.assert_allclose(log_likelihood(V, carts), theirs.log_likelihood(shown), atol=0.01)
np.testing.assert_allclose(next_item(V, carts), theirs.score(shown), atol=1e-3)
its_mpr = ranking.percentile_rank(ranking.rank_hidden(theirs.score, lesson.validation)).mean()
np.testing.assert_allclose(mpr(next_item(V, carts)), its_mpr, atol=0.05)

slope = torch.func.grad(log_posterior)(V.double(), 50, carts)
its_slope = N * gradient.mean_gradient(V.double(), gradient.Batch(shown)) - 50 * V
np.testing.assert_allclose(slope, its_slope, rtol=1e-3, atol=0.01)

position, velocity = V.clone(), V / 10
torch.manual_seed(seed)
sghmc.sghmc_step(position, velocity, slope.float(), 0.01 / N, 0.1)
torch.manual_seed(seed)
np.testing.assert_allclose(move(V, V / 10, slope, 0.01 / N)[0], position, atol=1e-5)
draws = np.array([(draw_gamma(V), sghmc.draw_precision(V)) for _ in range(1000)])
np.testing.assert_allclose(*draws.mean(axis=0), rtol=0.02)
print(
    "The log-likelihood, the chances, MPR, the gradient and both updates agree with the library's."
)

# %% [markdown]
# The library groups baskets by size in place of padding them, and has a hand-written gradient. In a
# small shop that is quick enough to use *every* basket in each step of a chain, which removes the
# batches' noise and allows much longer steps. It also corrects the mean over samples by each vector's
# mean squared length over *every* step, so that thinning loses less.
#
# ## Judge it
#
# The talk says that the Bayesian DPP's MPR equals or beats that of four rivals. We test two of them
# here, and [the companion page](06_dpp_further.ipynb) tests all four. Beside the outfits, the
# published run has baby registries that the authors used, in which one vest does not rule out
# another.
#
# | Model | What it is |
# |---|---|
# | `co-occurrence` | a baseline: the share of each cart item's baskets with the candidate, added up |
# | `ease` | a baseline: chapter 1's linear model, whose weights can be negative |
# | `logistic-mf` | a rival, trained on this very task; it stands in for the Xbox store's RecoMF |
# | `dpp-full-rank` | a rival: a point estimate with as many traits as items |
# | `dpp`, `dpp-bayes` | the point estimate and the samples, each at its best rank on validation |

# %%
compared = {shop.name: (prepared, dpp.compare(prepared, results))}
for other in other_shops:
    its = dpp.prepare(other, settings.for_others)
    compared[other.name] = (its, dpp.compare(its, results))

# %% tags=["hide-input"]
for its, _ in compared.values():
    about = its.shop.about * (its.shop is not lesson.shop)
    page.say(f"We test on {its.shop.name}.", about, sentences.about_baskets(its))
scores = results.frame(setting="").query("metric == 'mpr'")
page.figure(
    drawings.by_shop(scores.query("model not in ['mixture', 'ours']"), ["dpp", "dpp-bayes"]),
    "Completing the test baskets; note each panel's own scale. We built the two in bold, and "
    "lines are 95% intervals. A catalogue of over 1,000 items leaves out dpp-full-rank.",
    alt="A dot and an interval for each model, in a panel per data set, with the value above each dot.",
)
for name in compared:
    gap = results.difference(name, "dpp-bayes", "co-occurrence", "mpr")
    page.say(
        f"Against counting, on {name}:", sentences.about_gap("dpp-bayes", "co-occurrence", gap)
    )
tested = compared[shop.name][1]
for rival in [name for name in ("dpp-full-rank", "logistic-mf") if name in tested]:
    gap = results.difference(shop.name, "dpp-bayes", rival, "mpr")
    claim = f"the Bayesian DPP's MPR is no worse than that of {dpp.RIVALS[rival]}"
    page.verdict(results, shop, claim, 0, gap, "+.2f", tolerance=0.5)

# %% [markdown]
# Each of those is a paired difference: the two models are compared on the same baskets. On this
# page, a gap of under half a point counts as equal.
#
# ### Does the posterior earn its cost?
#
# A chain takes longer than a fit, and every sample must score every cart. What that buys depends on
# the rank, which is why each model gets its own.

# %% tags=["hide-input"]
page.figure(
    drawings.rank_curves(
        {name: basket_models.rank_search(its) for name, (its, _) in compared.items()}
    ),
    "Validation MPR at each rank that was tried; none may be below the largest basket's size. At a "
    "very low rank, a point estimate can stick in a poor arrangement of vectors, which a chain's kicks "
    "shake loose. At a high one, the prior spreads the vectors out, and weakens real repulsion.",
    alt="MPR against the rank, for the point estimate and the Bayesian model, in a panel per data set.",
)
for name, (its, fitted) in compared.items():
    gap = results.difference(name, "dpp-bayes", "dpp", "mpr")
    checks = chains.convergence(chains.of(fitted["dpp-bayes"])) if its.is_small else None
    page.say(
        f"Now the test baskets of {name}.",
        sentences.about_ranks(fitted),
        sentences.about_gap("dpp-bayes", "dpp", gap),
        "So here, yes."
        if gap.low > 0 and gap.value >= 0.5
        else "So here, for the order alone, no.",
        "" if checks is None else sentences.about_mixing(checks["R-hat"]),
    )

# %% [markdown]
# Where the chains have not mixed, their mean is still a usable prediction, but do not trust their
# spread. The companion page runs longer chains, on the registries only. It also looks there for where
# the posterior does pay: it tries lower ranks, and far fewer baskets.
#
# ## Improve it
#
# ### A DPP can only repel
#
# In the explorer, the lift never passed 1. The area is greatest at a right angle, and there the two
# items are merely independent. No angle makes them *more* likely together. Do real baskets oblige?

# %% tags=["hide-input"]
lifts = {name: drawings.lifts(its.train) for name, (its, _) in compared.items()}
page.figure(
    drawings.lift_histograms(lifts),
    "The lifts of pairs among the 50 commonest items. A DPP can express only those left of the line. "
    + " ".join(
        f"In {name}, {(found < 0.1).mean():.0%} are under 0.1, {(found < 0.5).mean():.0%} under 0.5, "
        f"and {(found > 2).mean():.0%} over 2."
        for name, found in lifts.items()
    ),
    alt="A histogram of the pairs' lifts for each data set, with a vertical line at a lift of one.",
)

# %% [markdown]
# A DPP does best with a spike near 0: groups of items that rule each other out. Pairs far to the
# right go together, such as two products of one brand. Where those matter more, it loses to mere
# counting.
#
# ### A mixture of shoppers
#
# Two items go together when the same *type* of shopper likes both. So let there be 64 types, each
# with a DPP of her own: a **mixture**, with 64 **components**. (The authors went on to [a fuller
# one](https://arxiv.org/abs/1608.04245).) Ours share their angles, since two pairs of shoes clash
# for everyone. Only the lengths differ: type $c$ multiplies item $i$'s squared length by
# $e^{t_{ic}}$, where $t_{ic}$ is her **taste** for it. Call her vectors $V_c$.
#
# Stretching one side stretches the volume alike, so one determinant serves every type:
#
# $$\log P(A \mid c) = \log\det(V_A V_A^\top) + \sum_{i \in A} t_{ic} - \log\det(I + V_c^\top V_c)$$
#
# We do not know a basket's type, so $P(A)$ is the mean over the types. Each taste gets a normal prior
# of variance 2, which is a penalty of $t^2/4$. We leave $V$ unpenalised until we sample it. The
# companion page tries fewer types.


# %% tags=["build"]
def by_type(V, taste, baskets):  # baskets × types: log P(A | c), less the shared first term
    liking = (taste[baskets] * (baskets >= 0)[..., None]).sum(dim=1)
    stretched = (taste.T / 2).exp()[..., None] * V  # types × items × rank
    return liking - log_normaliser(stretched)


def mixture_likelihood(V, taste, baskets):
    mean_over_types = by_type(V, taste, baskets).logsumexp(dim=1) - np.log(taste.shape[1])
    return torch.logdet(look_up(V, baskets)[1]) + mean_over_types  # logsumexp is log Σ exp


def mixture_posterior(V, taste, batch, gamma=0):
    log_prior = -gamma / 2 * V.square().sum() - taste.square().sum() / 4
    return N * mixture_likelihood(V, taste, batch).mean() + log_prior


shared, taste = maximise(mixture_posterior, V.clone(), 0.5 * torch.randn(M, 64))

# %% [markdown]
# To complete a cart, first ask which types would have filled it. By Bayes' rule, that is a softmax
# of their log-likelihoods. Then weight each item's squared height by how much those types like it.
# Within a type, items still repel. But the cart gives the type away, and so *attracts* her
# favourites.


# %% tags=["build"]
def mixture_next(V, taste, carts):
    belief = by_type(V, taste, carts).softmax(dim=1)  # carts × types
    return as_chances(next_item(V, carts) * (belief @ taste.exp().T), carts)


print(f"one DPP: {mpr(next_item(V, carts)):.1f}")
print(f"a mixture: {mpr(mixture_next(shared, taste, carts)):.1f}")
for favourites in taste.T[taste.std(dim=0).topk(4).indices]:  # the four most decided types
    print("a type likes:", ", ".join(titles[favourites.topk(4).indices]))

# %% [markdown]
# **Try it.** These are the two models that we have just trained. Add an item, and see which offers
# leave each list, and which arrive.

# %% tags=["hide-input"]
built = {"one DPP": lesson.as_dpp(V), "the mixture": lesson.as_mixture(shared, taste)}
explorers.basket(built, lesson.shop.titles())

# %% [markdown]
# ### Sample the mixture too
#
# The mixture has several times as many numbers to learn from the same baskets, so it has far more to
# be unsure of. That is a job for the sampler. The tastes move by the same rule as $V$, with longer
# steps for rare items, whose slopes are gentle. We found their step size by trial on validation.

# %% tags=["build"]
slopes = torch.func.grad(mixture_posterior, argnums=(0, 1))  # with respect to V and to taste
W, T, W_velocity, T_velocity = shared, taste, 0 * shared, 0 * taste
taste_eta, drawn = 0.2 / (10 + counts[:, None] / 10), []
for step in range(1, 601):
    W_slope, T_slope = slopes(W, T, random_batch(1000), draw_gamma(W))
    W, W_velocity = move(W, W_velocity, W_slope, 0.01 / N)
    T, T_velocity = move(T, T_velocity, T_slope, taste_eta)
    if step > 100 and step % 20 == 0:
        drawn.append((W, T))
averaged = torch.stack([mixture_next(W, T, carts) for W, T in drawn]).mean(dim=0)
print(f"the mean of {len(drawn)} mixtures: {mpr(averaged):.1f}")

# %% [markdown]
# Last comes a safety net. With few baskets, simple counting may beat anything that has to be
# learnt. So we blend in co-occurrence, and let validation choose its share. (The library always
# keeps a little, to break the ties in a cart as large as the rank.)


# %% tags=["build"]
def ones_and_zeros(baskets):  # baskets × items; the padding lands in a spare last column
    return torch.zeros(len(baskets), M + 1).scatter_(1, baskets.where(baskets >= 0, M), 1)[:, :M]


X = ones_and_zeros(train)
follows = X.T @ X / counts[:, None]  # the share of the row item's baskets that hold the column item
counted = as_chances(ones_and_zeros(carts) @ follows + 1e-6 * counts / N, carts)
for share in (0, 0.1, 0.3, 0.6, 1):
    print(f"share {share}: {mpr((1 - share) * averaged + share * counted):.1f}")

# %% tags=["check"]
its = built["the mixture"].log_likelihood(shown)
np.testing.assert_allclose(mixture_likelihood(shared, taste, carts), its, atol=0.01)
theirs = lesson.as_ours(*map(torch.stack, zip(*drawn, strict=True)), counting=0.3)
np.testing.assert_allclose(0.7 * averaged + 0.3 * counted, theirs.score(shown), atol=1e-3)
print("The mixture's log-likelihood, and the blended mean over samples, agree with the library's.")

# %% [markdown]
# In the comparison, the mixture's point estimate is `mixture`. The sampled and blended one is
# `ours`, which takes its samples from three chains with different starts. Both also learn how
# common each type is.
#
# How much of their gain is the determinant's? To find out we train `independent-mixture`, an
# **ablation**: it has the 64 types, and within a type no repulsion. And how much is the sampler's?
# `three-mixtures` only averages three point estimates.

# %% tags=["hide-input"]
small = {name: fitted for name, (its, fitted) in compared.items() if its.is_small}
for name in small:
    dpp.ablate(compared[name][0], results)
order = ["popularity", "co-occurrence", "logistic-mf", "dpp", "independent-mixture", "mixture"]
order += ["three-mixtures", "ours"]
scores = results.frame(setting="").query("metric == 'mpr' and model in @order")
page.figure(
    drawings.by_shop(
        scores.sort_values("model", key=lambda m: m.map(order.index), kind="stable"), ["ours"]
    ),
    "MPR on the test baskets. dpp has only repulsion, independent-mixture has only types, and mixture "
    "has both. The chains of ours are short, and are not checked for mixing: we use them to predict, "
    "and would not trust them as a measure of doubt.",
    alt="A dot and an interval for each model, in a panel per data set, with the value above each dot.",
)

# %% tags=["hide-input"]
pairs = {
    "the determinant alone (dpp, over popularity)": ("dpp", "popularity"),
    "the types alone, over popularity": ("independent-mixture", "popularity"),
    "the determinant, after the types": ("mixture", "independent-mixture"),
    "averaging three point estimates": ("three-mixtures", "mixture"),
    "sampling and blending, after that": ("ours", "three-mixtures"),
}
gains = {
    name: {step: results.difference(name, *pair, "mpr") for step, pair in pairs.items()}
    for name in small
}
page.say("The points of MPR that each idea adds, with 95% intervals:")
page.table(pd.DataFrame(gains).map(lambda gain: "{:+z.1f} [{:+z.1f}, {:+z.1f}]".format(*gain)))
for name, fitted in small.items():
    rival = max(dpp.MAIN[:4], key=lambda model: results.get(name, model, "mpr").value)
    page.say(
        f"On {name}, co-occurrence got a share of {fitted['ours'][0].counting:g}, and the best model",
        f"that is no DPP is {rival}.",
        sentences.about_gap("ours", rival, results.difference(name, "ours", rival, "mpr")),
    )
yours.show(results)

# %% [markdown]
# ## Where it fails
#
# - **Nothing is ruled out.** Then the determinant adds little. Plot your own lifts first, and look
#   for the spike at 0.
# - **A cart is as large as the rank.** It spans every direction, so all the heights are 0, and the
#   DPP has no opinion. Keep a fallback.
# - **The catalogue is large.** Most pairs have then never met, which could mean that they repel, or
#   only that they are rare. Try a DPP on *kinds* of item, and let another model pick the product.
#
# ## Common mistake: hiding the last item
#
# It is tempting to hide each basket's last item, since that looks like "what came next". But files
# often list a basket in order of id, and ids often follow age or popularity. Here is one model,
# scored each way on the validation baskets.

# %% tags=["hide-input"]
tried = {name: dpp.popularity_by_rule(its) for name, (its, _) in compared.items()}
page.table(pd.DataFrame(tried).rename_axis(columns="popularity's MPR, hiding"))

# %% [markdown]
# Those are different tests, so their scores cannot be compared. Unless you know the true order, hide
# an item at random.
#
# ## On your own shop
#
# Given [your own folder](../book/appendix/your-data.md), the chapter ends by suggesting ten
# items for each unfinished basket in `carts.csv`. It takes the model with the best validation MPR.
# Testing is over, so that model is trained again on the held-out baskets too.

# %% tags=["hide-input"]
made = dpp.export(prepared, tested)
n_carts = made.table["basket_id"].nunique() if made.model else 0
page.explain_export(
    shop,
    made.file,
    f"It completes {page.count(n_carts, 'open cart')} with available items, by {made.name}.",
    "A cart on which the model has no opinion, such as an empty one, gets the best-sellers.",
)

# %% [markdown]
# ## Take-aways
#
# - In a DPP, length is popularity, angle is difference, and squared volume is probability.
# - The next item's chance is its squared height above the cart.
# - SGHMC is gradient ascent with momentum and the right amount of noise. Burn in, thin, and average
#   the predictions. Then measure what that bought: with plenty of baskets, it may be little.
# - A DPP can only repel. Before you trust a model, look in the data for what it cannot express.
# - When a model with two ideas in it wins, take each away before you give out the credit.
#
# ## Check yourself
#
# <details><summary>
# Two items have the same vector. How likely is a basket that holds both?
# </summary>
#
# It is impossible. The two vectors span no area, so the determinant is zero.
#
# </details>
# <details><summary>
# Two chains end with quite different matrices V. Has the sampler failed?
# </summary>
#
# Not necessarily. One may be a rotation of the other, which is the same model. Compare
# probabilities, lengths or angles.
#
# </details>
# <details><summary>Why is the batch's mean gradient multiplied by the number of baskets?</summary>
#
# The posterior depends on all the baskets. Without that factor the sampler would act as if it had
# seen only one, and would be far too unsure.
#
# </details>
#
# ## Exercises
#
# ### Exercise 1: `next_item_probs`
#
# Complete a basket. An item's chance of coming next is in proportion to the determinant of the
# kernel for the basket with that item added.


# %% tags=["exercise", "remove-output"]
def next_item_probs(V, basket):
    """V is an array of items × rank, and `basket` a list of rows. Return a chance for each item."""
    raise NotImplementedError


check(next_item_probs)

# %% [markdown]
# <details><summary>Hint</summary>
#
# The kernel of some rows is `V[rows] @ V[rows].T`, and `np.linalg.det` will do. For a quicker way,
# use step 3's $Z$.
#
# </details>


# %% tags=["hide-cell"]
def next_item_probs(V, basket):
    rows = V[basket]
    Z = np.eye(V.shape[1]) - rows.T @ np.linalg.solve(rows @ rows.T, rows)
    heights = ((V @ Z) ** 2).sum(axis=1)  # 0 for the basket's own items
    return heights / heights.sum()


check(next_item_probs)

# %% [markdown]
# Now put your function to work. This class fits a DPP by the lesson's `log_likelihood`, and completes
# each cart with your function. Any class with `fit` and `score` can join the chapter's comparison.
# [Your own model](../book/appendix/your-model.md) shows how to enter one from a file.


# %%
class MyDPP:
    def fit(self, baskets):
        padded = pad(by_row(baskets.matrix[baskets.sizes <= max(8, baskets.sizes.min())]))
        V = torch.nn.Parameter(0.1 * torch.randn(len(baskets.items), 12 + padded.shape[1]))
        optimiser = torch.optim.Adam([V], lr=0.01, maximize=True)
        for batch in torch.randint(len(padded), (300, 500)):
            optimiser.zero_grad()
            log_likelihood(V, padded[batch]).mean().backward()
            optimiser.step()
        self.V = V.detach().double().numpy()

    def score(self, carts):  # a cart as large as the rank has no answer, so we cut it short
        return [next_item_probs(self.V, cart[: self.V.shape[1] - 1]) for cart in by_row(carts)]


yours.enter(results, MyDPP, most_items=2000)

# %% [markdown]
# ### Exercise 2: `sghmc_step`
#
# Write one step of the sampler in NumPy, from its equation and without looking at `move`. The check
# runs it on a Gaussian, whose mean and spread it must recover.


# %% tags=["exercise", "remove-output"]
def sghmc_step(position, velocity, gradient, size, friction, rng):
    """Three arrays, η, α and a NumPy generator. Return the new (position, velocity)."""
    raise NotImplementedError


check(sghmc_step)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `gradient` is $g$, and already points towards more plausible values. Every entry needs its own
# noise: `rng.normal(size=position.shape)`.
#
# </details>


# %% tags=["hide-cell"]
def sghmc_step(position, velocity, gradient, size, friction, rng):
    noise = np.sqrt(2 * friction * size) * rng.normal(size=position.shape)
    velocity = (1 - friction) * velocity + size * gradient + noise
    return position + velocity, velocity


check(sghmc_step)

# %% [markdown]
# ### Exercise 3: an experiment with little data
#
# Keep only the first 300 training baskets. Fit a point estimate, sample from there, and compare the
# two on validation: by MPR, and by the log-likelihood of the carts. Guess first. Must the two
# measures agree?
#
# <details><summary>Hint</summary>
#
# Our functions read `train`, `N` and `counts`, so set those three. Then repeat steps 2, 6 and 7.
# To average probabilities that are held as logarithms, use `logsumexp`, as the mixture does.
#
# </details>

# %% tags=["hide-cell"]
train, N = train[:300], 300
counts = torch.bincount(train[train >= 0], minlength=M).clamp(min=1)
(few,) = maximise(penalised, 0.1 * torch.randn(M, K))
for name, some in {"point estimate": [few], "samples": run_chain(few, 600)[200::10]}.items():
    chances = torch.stack([next_item(sample, carts) for sample in some]).mean(dim=0)
    each = torch.stack([log_likelihood(sample, carts) for sample in some])
    fit = each.logsumexp(dim=0).mean() - np.log(len(some))
    print(f"{name}: MPR {mpr(chances):.1f}, log-likelihood {fit:.2f}")
print("They need not agree. With little data, the prior has more say. It guards against being too")
print("sure, which the log-likelihood rewards. It also weakens real repulsion, which can cost MPR.")

# %% tags=["remove-cell"]
results.save(output_dir)

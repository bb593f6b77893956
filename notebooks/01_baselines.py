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
# # 1. Success, messy data and baselines
#
# This chapter follows a blog post from Rent the Runway, a dress-rental shop. Its advice to newcomers
# is to leave the model until last. First agree on what success means, then find out what the data
# really holds, and then build something simple. Only after that does a clever model have anything to
# prove.
#
# We try its models on a gift shop's orders, and on Rent the Runway's own rentals.
#
# **You will learn to**
#
# - choose a metric, clean an order log, and split it by time;
# - write recent popularity, item cosine, the post's carousel model, implicit ALS and EASE;
# - make any of them follow the season, and compare them fairly.
#
# **You need** [chapter 0](00_start.ipynb), and [matrix products](../book/appendix/maths.md#matrices)
# and [conditional probability](../book/appendix/maths.md#probability). **Time:** about two hours.
#
# ## Set-up

# %% tags=["parameters"]
data: str = "online-retail,rent-the-runway"  # names or folders; the first is walked through
seed: int = 0  # fixes every random choice
n_seeds: int = 3  # how many times the factorisation is trained
device: str = "auto"  # auto, cpu or cuda; this chapter's models all run on the CPU
output_dir: str = "outputs/01_baselines"  # where the results and the export go
n_carousels: int = 100  # how many of the titles' commonest words get a carousel
ks: list[int] = [20]  # lengths of list to score, beside 20
models: str = ""  # classes of your own to add to the comparison, such as mine.py:Mine
export_model: str = ""  # makes a shop's own lists; empty takes the best on validation

# %% tags=["build"]
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

rng = np.random.default_rng(seed)

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from stylerec.book import chapter, insight, page, plots, sentences, yours
from stylerec.book.exercises import check
from stylerec.chapters import lessons
from stylerec.chapters.baselines import TABLES, compare, export, prepare
from stylerec.data import load_all
from stylerec.data.boutique import simulate
from stylerec.data.timed import TimedClicks
from stylerec.evaluation import intervals
from stylerec.recommenders.baselines import EASE, ItemCosine
from stylerec.recommenders.carousels import Carousels
from stylerec.recommenders.factors import IALS
from stylerec.recommenders.timely import RecentPopularity, SeasonalEASE

results = chapter.start(globals())
settings = results.settings
shop, *other_shops = shops = load_all(data, TABLES)

# %% [markdown]
# ## Choose the metric first
#
# The post weighs three ways to tell whether a recommendation worked.
#
# - **PICKS**: did she rent the dress? This is the real goal, but she can pick only what is in
#   stock.
# - **SESSION_TIME**: was her visit shorter? A quick visit may be a happy one, or a bored one.
# - **HEARTS**: did she mark it as a favourite? She can heart a dress without renting it now.
#
# We have no public data with all three, so this section uses `boutique`, our **simulated** dress
# shop. In it, hearts do not depend on stock. It shows how to make the checks, and says nothing about
# real shoppers.

# %% tags=["hide-input"]
boutique = simulate(n_items=150, n_users=2000)
dresses, early, goal = insight.measures_of_success(boutique)
figure, panels = plt.subplots(1, 2, figsize=(plots.WIDTH, 2.6))
for panel, measure in zip(panels, ["PICKS", "HEARTS"], strict=True):
    panel.scatter(dresses["stock"], dresses[measure], s=10, alpha=0.7)
    panel.set(xlabel="% of weeks in stock", ylabel=f"{measure} per view", ylim=0)
skew = dresses.corr()["stock"]
page.figure(
    figure,
    f"Simulated; a dot is a dress. Stock has a correlation of {skew['PICKS']:.2f} with PICKS, and "
    f"{skew['HEARTS']:z.2f} with HEARTS. So part of what PICKS measures is the warehouse.",
    alt="Two scatter plots. Picks per view rise with time in stock; hearts per view do not.",
)

# %% [markdown]
# So HEARTS is tempting. But it is a **proxy**, a stand-in for the goal, and people may heart dresses
# that they would never wear. Check a proxy before you chase it: measure it in one half-year, and see
# whether it predicts the *goal* in the next, counting only the weeks when a dress was in stock. A
# box headed **Verdict** holds one of a source's claims to our 95% interval. Simulated data gives a
# figure, but can settle no claim.

# %% tags=["hide-input"]
link = intervals.bootstrap(lambda a, b: np.corrcoef(a, b)[0, 1], early.to_numpy(), goal.to_numpy())
page.verdict(
    results, boutique.shop, "hearts go with picks (a correlation above 0)", 0, link, "+.2f"
)

# %% [markdown]
# The post settles on HEARTS, while still watching PICKS. Most shops have only purchases, and so will
# we from here on.
#
# ## The problem
#
# Here is an order log, as it comes out of a shop's till. From the lines up to some day, we want to
# name 20 items that each customer will go on to buy for the first time.

# %% tags=["data"]
lesson = lessons.order_lines(shop)
page.introduce(lesson.shop, lesson.note)
lines, (start, end) = lesson.table, lesson.dates  # a table, and two dates for step 2
lines.head(4)

# %% [markdown]
# ## The idea, on a toy
#
# | Customer | mug | teapot | candle |
# |---|---|---|---|
# | 1 | 1 | 1 | 0 |
# | 2 | 1 | 1 | 0 |
# | 3 | 1 | 0 | 1 |
# | 4, 5 and 6 | 0 | 0 | 1 |
#
# A new customer buys a mug. Popularity offers her the candle, which has four buyers to the teapot's
# two. But two of the three *mug* buyers took the teapot, and only one the candle. Learning from
# customers like her is called **collaborative filtering**. A 0 here does not mean dislike: she may
# never have seen the item. Data of that kind is **implicit feedback**.
#
# ## Build it
#
# ### Step 1: clean the orders
#
# A raw log is not a list of things that people wanted. It holds refunds, postage and book-keeping.
# Never apply a rule without counting what it removes.

# %% tags=["build"]
faults = {
    "cancellation": lines["InvoiceNo"].str.startswith("C"),
    "no quantity or no price": (lines["Quantity"] <= 0) | (lines["UnitPrice"] <= 0),
    "postage, fee or voucher": ~lines["StockCode"].str.match(r"\d{5}"),  # goods have five digits
    "unknown customer": lines["CustomerID"].isna(),
}
keep, tally = pd.Series(True, lines.index), {}
for rule, faulty in faults.items():
    tally[rule] = {"lines removed": (keep & faulty).sum(), "lines left": (keep & ~faulty).sum()}
    keep &= ~faulty
pd.DataFrame(tally).T

# %% [markdown]
# Guests have no id, so our results will say nothing about them. We number the customers and items
# that are left.

# %% tags=["build"]
clean = lines[keep]
orders = pd.DataFrame({"time": clean["InvoiceDate"]})
orders["user"], _ = pd.factorize(clean["CustomerID"])
orders["item"], _ = pd.factorize(clean["StockCode"])
titles = clean["Description"].groupby(orders["item"]).last().str.strip().str.capitalize()
n_users, n_items = shape = (orders["user"].nunique(), orders["item"].nunique())
print(f"{n_users:,} customers and {n_items:,} items")

# %% [markdown]
# ### Step 2: split by time
#
# Chapter 0 hid clicks at random. But a recommender is trained on the past and used in the future, so
# when you have dates, test it that way. We cut the log in three. Models learn from the **training**
# period, and we try ideas and choose settings on the **validation** period. Nothing is learnt from
# the **test** period's purchases, or chosen on them, because a period that chose a model flatters it.
# We do assume that the catalogue and its titles are known in advance.
#
# Only a customer's *first* purchase of an item counts as a right answer. Telling her to re-order is
# easy, and is not discovery.


# %% tags=["build"]
def to_matrix(rows, shape):
    counts = sparse.csr_array((np.ones(len(rows)), (rows["user"], rows["item"])), shape)
    return (counts > 0).astype(np.float32)  # customers × items, of zeros and ones


def split(past, future, shape):
    X, later = to_matrix(past, shape), to_matrix(future, shape)
    fresh = later - later * X  # * is entry by entry, so this drops her re-orders
    returning = np.flatnonzero((X.sum(axis=1) > 0) & (fresh.sum(axis=1) > 0))
    return X, returning, fresh[returning]  # the past; who can be tested; and their right answers


past = orders[orders["time"] < start]
future = orders[(orders["time"] >= start) & (orders["time"] < end)]
X, returning, hidden = split(past, future, shape)
shown = X[returning]
print(f"{len(returning):,} customers come back, and buy {hidden.nnz:,} items that are new to them")

# %% tags=["hide-input"]
part = (orders["time"] >= start).astype(int) + (orders["time"] >= end)
days = pd.crosstab(orders["time"].dt.normalize(), part)
_, axes = plt.subplots(figsize=(plots.WIDTH, 2.4))
for n, name in enumerate(["training", "validation", "test"]):
    colour = ["#b5b5b5", plots.ORANGE, plots.BLUE][n]
    axes.bar(days.index, days[n], width=1, color=colour, linewidth=0, label=name)
axes.set(ylabel="lines per day")
axes.legend(ncols=3, loc="upper left")
page.figure(
    axes,
    f"Validation starts on {start.day} {start:%B %Y}, and the test on {end.day} {end:%B %Y}.",
    alt="A bar per day, coloured by whether it trains, validates or tests.",
)

# %% [markdown]
# We will judge every model by chapter 0's NDCG, for lists of 20. With thousands of items it pays to
# find the best 20 first, with `argpartition`, and sort only those.


# %% tags=["build"]
def top_20(scores, shown):  # both are customers × items
    scores = np.where(shown.toarray() > 0, -np.inf, scores)  # mask what she has
    best = np.argpartition(-scores, 20, axis=1)[:, :20]
    order = np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1)
    return np.take_along_axis(best, order, axis=1)  # customers × 20 item numbers, best first


def ndcg(scores, shown, hidden):
    hits = np.take_along_axis(hidden.toarray(), top_20(scores, shown), axis=1)
    credit = 1 / np.log2(1 + np.arange(1, 21))
    ideal = credit.cumsum()[np.minimum(hidden.sum(axis=1), 20).astype(int) - 1]
    return (hits @ credit / ideal).mean()


# %% [markdown]
# ### Step 3: recent popularity
#
# Shops have seasons, so last week's best-sellers are usually a better guess than last year's. Count
# each item's buyers, with a weight that depends on the **age** of her latest purchase of it, in days.
# For now the weight is 1 under 14 days, and 0 after. An item's `sales` will mean its number of
# buyers.


# %% tags=["build"]
def buyers(past, n_items, weigh):
    latest = past.groupby(["item", "user"])["time"].max()
    age = (latest.max() - latest) / pd.Timedelta(days=1)
    items = latest.index.get_level_values("item")
    return np.bincount(items, weights=weigh(age), minlength=n_items)  # each item's summed weights


sales = X.sum(axis=0)
scores = {"popularity": sales, "recent": buyers(past, n_items, lambda age: age < 14)}
for name in scores:  # one row of scores serves every customer
    print(f"{name}: {ndcg(scores[name], shown, hidden):.3f}")

# %% [markdown]
# ### Step 4: item cosine
#
# Call two items similar if the same people buy them. Raw counts would make a best-seller similar to
# everything, so divide by how much each sells. With $n_i$ buyers of item $i$, and $n_{ij}$ of both,
#
# $$\text{similarity}_{ij} = \frac{n_{ij}}{\sqrt{n_i \, n_j}}$$
#
# That is the **cosine** between their two columns. In the toy, mug and teapot have
# $2 / \sqrt{3 \times 2} = 0.82$, and mug and candle $1 / \sqrt{3 \times 4} = 0.29$. Small cosines are
# mostly noise, so each item keeps only its nearest **neighbours**. An item's score for her is the
# sum of its similarities to all that she has bought.


# %% tags=["build"]
def item_cosine(X, neighbours):
    lengths = np.sqrt(np.maximum(X.sum(axis=0), 1))
    similar = (X.T @ X).toarray() / np.outer(lengths, lengths)  # items × items
    np.fill_diagonal(similar, 0)  # an item is not its own neighbour
    weakest = np.partition(similar, -neighbours, axis=1)[
        :, -neighbours
    ]  # each row's 30th best, say
    return np.where(similar >= weakest[:, None], similar, 0)


similar = item_cosine(X, neighbours=30)
scores["cosine"] = shown @ similar
print(f"cosine: {ndcg(scores['cosine'], shown, hidden):.3f}")
best_seller = sales.argmax()
print(f"Nearest to “{titles[best_seller]}”:")
print(*titles[np.argsort(-similar[best_seller])[:3]], sep="\n")

# %% [markdown]
# ### Step 5: the carousel model
#
# A **carousel** is a themed row on a shop's page. The post proposes to reach an item $s$ from a
# customer $u$ in two hops: how much does she like each carousel $c$, and how popular is the item
# within it?
#
# $$P(s \mid u) = \sum_c P(c \mid u)\, P(s \mid c)$$

# %% tags=["hide-input"]
boxes = {"a customer": (0, 1), '"heart"': (1.5, 2), '"red"': (1.5, 1), '"mug"': (1.5, 0)}
boxes |= {"heart garland": (3, 1.8), "red heart mug": (3, 0.6)}
axes = plots.diagram(boxes, [(0, 1), (0, 2), (0, 3), (1, 4), (1, 5), (2, 5), (3, 5)], [1, 2, 3])
axes.text(0.6, 1.75, "P(c | u)", ha="center")
axes.text(2.2, 2.05, "P(s | c)", ha="center")
axes.figure.set_figheight(2.2)
page.figure(
    axes,
    "Made-up items, and three carousels in blue. Multiply the two probabilities along each path to "
    "an item, and add up its paths.",
    alt="Arrows lead from a customer to three carousels, and from the carousels to two items.",
)

# %% [markdown]
# Both probabilities are counts turned into shares. But one purchase of a mug would make her 100% a
# mug person. So we add $\alpha$ imaginary purchases, spread over the carousels as the whole shop's
# are, in shares $m_c$:
#
# $$P(c \mid u) = \frac{n_{uc} + \alpha \, m_c}{n_u + \alpha}$$
#
# Here $n_{uc}$ is her count in carousel $c$, and $n_u$ is the total of those counts. If mugs are a
# tenth of the shop's sales and $\alpha = 4$, she is $(1 + 0.4) / 5 = 28\%$ a mug person. This is
# **Dirichlet smoothing**, after the distribution that justifies it. The post gives only the
# product, and mentions a Dirichlet. The sum and the details are ours.
#
# We make a carousel from each common word in the titles, so an item may be in several. One with none
# of those words scores 0 here; the library gives such items a carousel of their own.


# %% tags=["build"]
def two_hops(user_counts, item_counts, alpha):  # customers × carousels; items × carousels
    typical = item_counts.sum(axis=0) / item_counts.sum()
    smoothed = user_counts + alpha * typical
    carousel_given_user = smoothed / smoothed.sum(axis=1, keepdims=True)
    item_given_carousel = item_counts / item_counts.sum(axis=0)
    return carousel_given_user @ item_given_carousel.T  # customers × items


finder = CountVectorizer(binary=True, stop_words="english", max_features=n_carousels)
members = finder.fit_transform(titles).toarray()  # items × carousels: one for each common word
item_counts = members * (sales[:, None] + 1)  # an imaginary sale gives unsold items a chance
scores["carousels"] = two_hops(shown @ members, item_counts, alpha=1)
print("Carousels:", *finder.get_feature_names_out()[np.argsort(-members.sum(axis=0))[:8]], "…")
print(f"carousels: {ndcg(scores['carousels'], shown, hidden):.3f}")

# %% [markdown]
# ### Step 6: the post's first model, on its own shop
#
# That formula was borrowed from the model that Rent the Runway already ran, where the middle hop is
# the **event** that she is dressing for. In its words a garment is a *style*:
#
# $$P(\text{style} \mid \text{user}) = \sum_{\text{event}} P(\text{event} \mid \text{user})\,
# P(\text{style} \mid \text{event})$$
#
# The shop estimated both parts from shortlists and views. We have only its reviewed rentals, so we
# test the formula, and not their system.

# %% tags=["data"]
rented = lessons.rentals(shops)
page.introduce(rented.shop, rented.note)
rentals, (rentals_start, rentals_end) = rented.table, rented.dates
rentals.tail(4)

# %% [markdown]
# We number the customers, garments and events, and split by time as before.

# %% tags=["build"]
log = pd.DataFrame({"time": rentals["timestamp"]})
log["user"], renters = pd.factorize(rentals["user_id"])
log["item"], garments = pd.factorize(rentals["item_id"])
log["event"], events = pd.factorize(rentals["occasion"])
before = log[log["time"] < rentals_start]
after = log[(log["time"] >= rentals_start) & (log["time"] < rentals_end)]
R, back, wanted = split(before, after, (len(renters), len(garments)))  # as X, returning, hidden
back, wanted = back[:3000], wanted[:3000]  # enough customers for a first look
print("Events:", ", ".join(events))

# %% [markdown]
# The same `two_hops` serves, with two new tables of counts. As before, each garment gets one
# imaginary rental, which we share among the events.

# %% tags=["build"]
user_events = np.zeros((len(renters), len(events)))
item_events = np.zeros((len(garments), len(events))) + 1 / len(events)
np.add.at(user_events, (before["user"], before["event"]), 1)  # adds 1 for each rental
np.add.at(item_events, (before["item"], before["event"]), 1)
rental_scores = {
    "occasions": two_hops(user_events[back], item_events, alpha=1),
    "popularity": R.sum(axis=0),
    "recent": buyers(before, len(garments), lambda age: age < 60),
}
for name in rental_scores:
    print(f"{name}: {ndcg(rental_scores[name], R[back], wanted):.4f}")

# %% [markdown]
# Set the occasions beside plain popularity, and every score beside the gift shop's. Real rentals are
# a hard case, for two reasons.

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 2.6))
sizes = log.groupby("user")["item"].nunique().clip(upper=6).value_counts(normalize=True)
left.bar(range(1, 7), 100 * sizes.reindex(range(1, 7), fill_value=0), tick_label=[*"12345", "6+"])
left.set(xlabel="garments that she rented", ylabel="% of customers")
quarters = before.groupby(before["time"].dt.to_period("Q").dt.start_time)["item"]
tops = pd.Series({day: set(items.value_counts().index[:100]) for day, items in quarters}).tail(9)
staying = [len(top & tops.iloc[0]) for top in tops]
right.plot(np.arange(len(tops)) * 3, staying, marker="o")
right.set(
    xlabel=f"months after {tops.index[0]:%B %Y}", ylabel="of its top 100, still there", ylim=0
)
page.figure(
    figure,
    f"{sizes.get(1, 0):.0%} of customers appear once, and so have little taste to learn. As for the "
    f"stock, of one quarter's 100 most rented, {staying[-1]} are still among them "
    f"{3 * (len(tops) - 1)} months on.",
    alt="A bar chart of rentals per customer, and a line of how many top garments stay at the top.",
)

# %% [markdown]
# ### Step 7: implicit ALS
#
# Back to the gift shop, for the baseline that the post recommends to newcomers: implicit **matrix
# factorisation**, or its relative for star ratings, SVD++. We build the standard form ([Hu, Koren and
# Volinsky, 2008](https://doi.org/10.1109/ICDM.2008.22)), known as implicit ALS, or **iALS**. Nobody
# names the themes now. Each customer $u$
# gets a short vector $p_u$, and each item $i$ a vector $v_i$. Their entries are called **factors**,
# and her score for the item is the dot product $p_u \cdot v_i$.
#
# **The objective.** We want that score near $x_{ui}$, which is 1 for a purchase and 0 for a blank.
# A blank is weak evidence, so it has a weight $w_{ui}$ of 1, where a purchase has a larger
# one, $w$, called the **confidence**. A **penalty** $\lambda$ on long vectors stops them from
# memorising the log.
#
# $$\text{loss} = \sum_{u,\,i} w_{ui}\,(x_{ui} - p_u \cdot v_i)^2
# + \lambda \Big(\sum_u \lVert p_u \rVert^2 + \sum_i \lVert v_i \rVert^2\Big)$$
#
# **One customer's solve.** Hold the items' vectors still, as the rows of a matrix $V$. Her part of
# the loss is then a linear regression, with weights and a penalty. Its slope is zero where
#
# $$\big(V^\top W V + \lambda I\big)\, p_u = V^\top W x$$
#
# Here $x$ is her row of zeros and ones, $W$ has her weights down its diagonal, and $I$ is the
# identity matrix. That sums over every item, for every customer, which would be slow. But her
# weights differ from 1 only at the few items that she bought. Call their rows $V_u$. Then
#
# $$\big(V^\top V + \lambda I + (w - 1)\, V_u^\top V_u\big)\, p_u = w \sum_{i \text{ bought}} v_i$$
#
# and $V^\top V + \lambda I$ is the same for everyone, so we work it out once.
#
# To find her items, we look inside SciPy's format, CSR. `indices` holds the column of every non-zero,
# row after row, and `indptr` says where each row starts in it.


# %% tags=["build"]
def solve_rows(X, V, penalty, confidence):  # X: rows × columns, sparse; V: columns × factors
    everyone = V.T @ V + penalty * np.eye(V.shape[1])  # factors × factors
    U = np.zeros((X.shape[0], V.shape[1]))
    for row in range(X.shape[0]):
        bought = X.indices[X.indptr[row] : X.indptr[row + 1]]
        hers = V[bought]  # her items × factors
        left = everyone + (confidence - 1) * hers.T @ hers
        U[row] = np.linalg.solve(left, confidence * hers.sum(axis=0))
    return U  # rows × factors


# %% [markdown]
# **The alternation.** The loss treats customers and items alike. So the same function, given the
# transposed matrix, fits the items to the customers. Start from random items, and take turns. That is
# **alternating least squares**, or ALS. It has no learning rate, and no turn can raise the loss.
# Worth trying are 16 to 256 factors, a confidence of 1 to 30, and a penalty of about ten times that.

# %% tags=["build"]
factors, penalty, confidence = 48, 36, 3
V = rng.normal(0, 0.1, (n_items, factors))
by_item = sparse.csr_array(X.T)  # X.T alone is stored by columns, and we need its rows
dense, history = X.toarray(), []  # only to watch the loss
for _ in range(6):
    U = solve_rows(X, V, penalty, confidence)  # customers × factors
    V = solve_rows(by_item, U, penalty, confidence)  # items × factors
    errors = (1 + (confidence - 1) * dense) * (dense - U @ V.T) ** 2
    loss = errors.sum() + penalty * ((U**2).sum() + (V**2).sum())
    history.append({"loss": loss, "validation NDCG@20": ndcg(U[returning] @ V.T, shown, hidden)})

# %% tags=["hide-input"]
curves = pd.DataFrame(history, index=range(1, len(history) + 1))
figure, panels = plt.subplots(1, 2, figsize=(plots.WIDTH, 2.3))
for panel, name in zip(panels, curves, strict=True):
    curves[name].plot(ax=panel, marker="o", xlabel="round", ylabel=name, xticks=curves.index)
page.figure(
    figure,
    "The loss falls at every round, and a few rounds do most of the work.",
    alt="Two curves over the rounds of ALS: a falling loss, and validation NDCG.",
)

# %% [markdown]
# **Folding in.** A visitor who was not in the training data has no vector. She needs no retraining:
# one solve against the finished $V$ gives her one. This is called *folding in*. We score everyone
# that way, so a purchase made a minute ago can count.

# %% tags=["build"]
scores["iALS"] = solve_rows(shown, V, penalty, confidence) @ V.T
print(f"iALS: {ndcg(scores['iALS'], shown, hidden):.3f}")

in_cart = np.argsort(-sales)[1]  # a new visitor, with only the second best-seller
cart = to_matrix(pd.DataFrame({"user": [0], "item": [in_cart]}), (1, n_items))
hers = solve_rows(cart, V, penalty, confidence) @ V.T
print(f"For a cart with “{titles[in_cart]}”:", *titles[top_20(hers, cart)[0, :3]], sep="\n")

# %% [markdown]
# ### Step 8: EASE
#
# Item cosine judges each pair of items alone, so ten near-identical mugs in her past all vote for the
# same teapot. **EASE** ([Steck, 2019](https://arxiv.org/abs/1905.03375)) *learns* the items × items
# weights $B$, by predicting each item's column from all the others at once. The mugs must then share
# one vote.
#
# $$\text{loss} = \lVert X - XB \rVert^2 + \lambda \lVert B \rVert^2
# \qquad \text{with every } B_{ii} = 0$$
#
# $\lVert \cdot \rVert^2$ adds up the squares of all the entries. Without the zeros, each item would
# simply predict itself. Steck shows that the best $B$ takes one matrix inverse, and no loop:
#
# $$Q = (X^\top X + \lambda I)^{-1} \qquad B_{ij} = -Q_{ij} / Q_{jj}$$
#
# The penalty is its only setting. Try values from 10 to 10,000, and expect more with more customers.


# %% tags=["build"]
def ease(X, penalty):
    gram = (X.T @ X).toarray()  # items × items: the buyers that each pair shares
    Q = np.linalg.inv(gram + penalty * np.eye(len(gram), dtype=np.float32))
    B = -Q / np.diag(Q)  # divides each column by its own diagonal entry
    np.fill_diagonal(B, 0)
    return B


scores["EASE"] = shown @ ease(X, penalty=500)
print(f"EASE: {ndcg(scores['EASE'], shown, hidden):.3f}")

# %% [markdown]
# ### Look at one customer
#
# Read some lists before you trust a mean. Of the customers with a short history, this one went on to
# buy the most. A tick marks an item that she did buy.

# %% tags=["hide-input"]
n_past = shown.sum(axis=1)
her = (hidden.sum(axis=1) + 1000 * ((n_past >= 5) & (n_past <= 12))).argmax()
page.say(f"She had bought: {'; '.join(titles[shown[[her]].indices[:12]])}.")
marked = titles.mask(hidden[[her]].toarray()[0] > 0, "✓ " + titles).to_numpy()
lists = {
    name: marked[top_20(np.broadcast_to(scores[name], shown.shape)[[her]], shown[[her]])[0, :6]]
    for name in ("recent", "carousels", "iALS", "EASE")
}
page.table(pd.DataFrame(lists), index=False)

# %% [markdown]
# Even a sensible list is mostly misses, because there are thousands of items and she buys a few.
# That is why NDCG looks so low, and why it means little until you set it beside a baseline's.
#
# ## Check it
#
# We give the library's models the same purchases, of the 300 best-selling items, and require the
# same scores. For iALS we take the library's item vectors, and compare the customers'.

# %% tags=["check"]
common = np.argsort(-sales)[:300]
kept = past[past["item"].isin(common)]
table = kept.rename(columns={"time": "timestamp", "user": "user_id", "item": "item_id"})
clicks = TimedClicks.from_table(table, pd.Index(common))  # the library's form of the same rows
M, n = clicks.matrix, len(common)
themes = members[common][:, members[common].any(axis=0)]  # the carousels that hold any of them
theme_counts = themes * (sales[common, None] + 1)
ials = IALS(8, penalty, confidence).fit(clicks)
pairs = [  # this page's, and then the library's
    (buyers(kept, n_items, lambda age: age < 14)[common], RecentPopularity(14).fit(clicks).counts),
    (M @ item_cosine(M, n), ItemCosine(n).fit(clicks).score(M)),
    (two_hops(M @ themes, theme_counts, 1), Carousels(themes, 1).fit(clicks).score(M)),
    (solve_rows(M, ials.item_factors, penalty, confidence), ials.user_factors(M)),
    (M @ ease(M, 500), EASE(500).fit(clicks).score(M)),
]
for ours, theirs in pairs:
    np.testing.assert_allclose(ours, theirs, atol=1e-3 * np.abs(theirs).max())
print(f"All {len(pairs)} models agree with the library's.")

# %% [markdown]
# The library's iALS is faster because it moves thousands of customers at once, each by one gradient
# step from the last round's answer. Its EASE uses an inverse made for symmetric matrices.
#
# ## Judge it
#
# So far we have picked each setting after a few tries, and a baseline that nobody tuned is not a
# fair rival. This call tunes every model on validation, by moving one setting at a time while
# NDCG@20 rises. Then it fits each again on all that came before the test period, and scores that
# period once. The call covers the next section's improvements too, and we will look at those there.
#
# The post predicts no winner between its two models. The verdict's reading of its advice is ours.

# %%
prepared = prepare(shop, settings)
chosen = {shop.name: compare(prepared, results)}
for other in other_shops:
    chosen[other.name] = compare(prepare(other, settings.for_others), results)

# %% tags=["hide-input"]
for each in shops:
    if each.name not in (lesson.shop.name, rented.shop.name):
        page.introduce(each)
table = results.frame(setting="").query("metric == 'ndcg@20'")
table = table.assign(metric="NDCG@20 on " + table["dataset"])
plain = table[~table["model"].str.match("seasonal|ours")]
page.figure(
    plots.intervals(plain, plain["metric"].unique(), ["ials"]),
    f"Returning customers in the test period, with 95% intervals. iALS is a mean over "
    f"{page.count(n_seeds, 'seed')}.",
    alt="A dot and an interval of NDCG for each model, in a panel for each data set.",
)

# %% tags=["hide-input"]
for each in shops:
    names = chosen[each.name].keys()
    counting = "occasions" if "occasions" in names else "carousels"
    simple = "recent-popularity" if "recent-popularity" in names else "popularity"
    claim = f"implicit factorisation is the baseline to use, which we read as: it beats {counting}"
    gap = results.difference(each.name, "ials", counting, "ndcg@20")
    if each is shop or each.public:
        page.verdict(results, each, claim, 0, gap, "+.4f")
    gap = results.difference(each.name, "ials", simple, "ndcg@20")
    page.say(
        f"{each.name}:",
        page.compare("ials", simple, "ndcg@20", gap, spec="+.4f"),
        f"iALS chose a confidence of {chosen[each.name]['ials'].point['confidence']:g}.",
        sentences.about_absent(each, names),
    )

# %% [markdown]
# In the gift shop, a plain list of recent best-sellers does well. It knows nothing about her, but it
# is the
# only model so far that knows what month it is. That counts for most when the test period is a season
# of its own, such as the weeks before Christmas, so its figures need not match validation's.
#
# ## Improve it
#
# ### The season
#
# Taste changes slowly, and seasons change fast. So take her taste from any model, trained on the
# whole past, and multiply it by each item's **trend**: the share of its sales that are recent. A
# sale counts half once it is a **half-life** old.
#
# $$\text{score} = \max(0, \text{the model's score}) \times
# \frac{\sum_{\text{its sales}} 0.5^{\,\text{age} / \text{half-life}}}{\text{its sales} +
# \text{damping}}$$
#
# A model's score already grows with an item's sales, so this swaps old popularity for new. The
# **damping** stops one sale from making a trend, and the max stops a poor trend from *raising* a
# negative score.


# %% tags=["build"]
def in_season(scores, past, half_life=3, damping=5):  # half_life is in days
    n_items = scores.shape[1]
    recent = buyers(past, n_items, lambda age: 0.5 ** (age / half_life))
    ever = buyers(past, n_items, lambda age: np.ones(len(age)))
    trend = recent / (ever + damping)  # one per item
    return np.maximum(scores, 0) * trend


for name in ("cosine", "carousels", "iALS", "EASE"):
    both = [ndcg(s, shown, hidden) for s in (scores[name], in_season(scores[name], past))]
    print(f"{name:>9}: {both[0]:.3f} alone, and {both[1]:.3f} in season")

# %% [markdown]
# ### Words, and a blend
#
# A new item has few buyers, so EASE knows little about it. But it has a title. Treat each word as one
# more customer, who bought every item with that word in its title. **TF-IDF** weighs the words, with
# more for a rare one. Last, average with iALS, since the two models make different mistakes.

# %% tags=["build"]
words = TfidfVectorizer(dtype=np.float32).fit_transform(titles).T  # words × items
word_weight = 7  # how much a word counts, beside a customer; chosen on validation
with_words = sparse.vstack(
    [X, word_weight * sparse.csr_array(words)], "csr"
)  # (customers + words) × items
scores["EASE with words"] = shown @ ease(with_words, penalty=500)
scores["blend"] = (scores["EASE with words"] + scores["iALS"]) / 2
for name in ("EASE with words", "blend"):
    print(f"{name}: {ndcg(in_season(scores[name], past), shown, hidden):.3f} in season")

# %% tags=["check"]
ours = in_season(M @ ease(M, 500), kept.assign(item=pd.Index(common).get_indexer(kept["item"])))
np.testing.assert_allclose(ours, SeasonalEASE(500, 3).fit(clicks).score(M), atol=1e-4)
print("Seasonal EASE agrees with the library's.")

# %% [markdown]
# ### Judge it again
#
# The seasonal blend has the id `ours`. An idea that would help any model must be offered to the
# baselines too, or we would give our blend the credit that belongs to the calendar. So the comparison
# tuned a season for each. Validation could also turn the season off, or first add a little
# popularity to every score.

# %% tags=["hide-input"]
timely = table[table["model"].str.match("recent|seasonal|ours")]
if len(timely):
    page.figure(
        plots.intervals(timely, timely["metric"].unique(), ["ours"]),
        "The same test, for the models that know the date.",
        alt="A dot and an interval of NDCG for each seasonal model, in a panel for each data set.",
    )
for each in [each for each in shops if "seasonal-ials" in chosen[each.name]]:
    names = chosen[each.name].keys()
    counting = "occasions" if "occasions" in names else "carousels"
    gap = results.difference(each.name, "seasonal-ials", f"seasonal-{counting}", "ndcg@20")
    fairly = page.compare("seasonal-ials", f"seasonal-{counting}", "ndcg@20", gap, spec="+.4f")
    page.say(f"{each.name}:", fairly)
    if "ours" in names:
        page.say(*sentences.about_the_blend(results, each.name, chosen[each.name]["ours"].point))
yours.show(results)

# %% [markdown]
# Where the intervals are wider than the gaps between models, as they are for rentals, the search
# picks a lucky setting, and the luck does not last into the test. The more settings a model has, the
# more luck it can find, so the winner on validation may even lose. With data so thin, prefer the
# simplest model.
# [The companion page](01_baselines_further.ipynb) has every setting that was chosen, the new
# customers, and more of the post's claims.
#
# ## Where it fails
#
# - **New customers.** With no past, every model falls back on best-sellers. All that you can choose
#   is *which* best-sellers.
# - **Large catalogues.** Item cosine and EASE compare every item with every other. At 100,000 items,
#   one such matrix takes 40 GB. iALS compares no pairs. The post, too, warns that cosines do not
# scale.
# - **The trend follows, and never leads.** It will push advent calendars in late December.
#
# ## Common mistake: a random split
#
# It is tempting to hide purchases at random, as in chapter 0. A model then learns from autumn to
# predict spring, and from one half of an order to predict the other half. Let us make that mistake,
# hiding as many purchases as before.

# %%
firsts = (
    pd.concat([past, future]).drop_duplicates(["user", "item"]).sample(frac=1, random_state=seed)
)
X2, who, answers = split(firsts[hidden.nnz :], firsts[: hidden.nnz], shape)
shuffled = {
    "recent": buyers(firsts[hidden.nnz :], n_items, lambda age: age < 14),
    "cosine": X2[who] @ item_cosine(X2, 30),
    "EASE": X2[who] @ ease(X2, 500),
}
by_time = {name: ndcg(scores[name], shown, hidden) for name in shuffled}
at_random = {name: ndcg(shuffled[name], X2[who], answers) for name in shuffled}

# %% tags=["hide-input"]
both = pd.DataFrame({"by time": by_time, "at random": at_random})
axes = both.plot.barh(color=[plots.BLUE, plots.ORANGE], width=0.75, figsize=(plots.WIDTH, 2.2))
axes.invert_yaxis()
axes.set(xlabel="validation NDCG@20")
page.figure(
    axes,
    f"A random split would have promised {at_random['EASE']:.3f} for EASE, against {by_time['EASE']:.3f}"
    f" by time, and {at_random['recent']:.3f} for recent best-sellers, against {by_time['recent']:.3f}.",
    alt="For each of three models, one bar for its NDCG by time and one for a random split.",
)

# %% [markdown]
# Shuffling does not flatter every model. It spreads the test over the whole year, and so hides the
# worth of knowing what sells *now*. In a shop with seasons, you would never have found them.
#
# ## On your own shop
#
# Given [your own folder](../book/appendix/your-data.md), the chapter ends by making lists. Testing
# is over, so the model that was best on validation now learns from *all* the data.

# %% tags=["hide-input"]
made = export(prepared)
page.explain_export(
    shop,
    made.file,
    f"It has each user's best 20 unseen and available items, by {made.name}.",
    sentences.FALLBACK,
)

# %% [markdown]
# ## Take-aways
#
# - Agree on the metric first, and count what each cleaning rule removes.
# - Split by time. A random split answers an easier question.
# - iALS is one weighted regression, solved in turn for customers and for items. EASE is one inverse.
# - Tune the baselines, include recent best-sellers, and offer your improvements to them too.
#
# ## Check yourself
#
# <details><summary>Why does a model tuned on PICKS risk learning the wrong thing?</summary>
#
# She can pick only what is in stock, so picks mix her taste with the state of the warehouse.
#
# </details>
# <details><summary>What does iALS become when the confidence is 1?</summary>
#
# Purchases and blanks weigh the same, so the term in $w - 1$ vanishes. Every customer then has the
# same matrix on the left, and one solve serves them all.
#
# </details>
# <details><summary>Two models' 95% intervals overlap. Can one still be reliably better?</summary>
#
# Yes. Much of each interval comes from customers who are hard for both. The paired difference
# cancels that out, and may well exclude zero.
#
# </details>
#
# ## Exercises
#
# ### Exercise 1: `als_user_step`
#
# Our purchases all had one confidence. Hu, Koren and Volinsky let it grow with the evidence: an item
# that she bought $n$ times has the weight $1 + \alpha n$, where this $\alpha$ is a new setting. Her
# target is still 1 if she bought it at all, and 0 if not. Solve for her vector.


# %% tags=["exercise", "remove-output"]
def als_user_step(V, counts, penalty, alpha):
    """V is items × factors, and `counts` has her purchases of each item. Return her vector."""
    raise NotImplementedError


check(als_user_step)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Use the first form of her equation, with $W$. `V.T * weights` is $V^\top W$, with no need to build
# the diagonal matrix.
#
# </details>


# %% tags=["hide-cell"]
def als_user_step(V, counts, penalty, alpha):
    weighted = V.T * (1 + alpha * counts)  # factors × items
    return np.linalg.solve(weighted @ V + penalty * np.eye(V.shape[1]), weighted @ (counts > 0))


check(als_user_step)

# %% [markdown]
# ### Exercise 2: `ItemKNN`
#
# Two items that were each bought once, by the same person, have a perfect cosine on almost no
# evidence. **Shrinkage** adds a constant below the line, which hurts rare pairs most:
# $n_{ij} / (\sqrt{n_i\,n_j} + \text{shrinkage})$. Write item cosine with shrinkage as a class. Its
# usual name is item-kNN, for *k nearest neighbours*. Return plain scores, and mask nothing.


# %% tags=["exercise", "remove-output"]
class ItemKNN:
    def __init__(self, neighbours, shrinkage):
        self.neighbours, self.shrinkage = neighbours, shrinkage

    def fit(self, clicks):
        """`clicks.matrix` is a sparse customers × items matrix of zeros and ones."""
        raise NotImplementedError

    def score(self, histories):
        """`histories` is sparse too. Return a dense array of the same shape."""
        raise NotImplementedError


check(ItemKNN)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Start from step 4, and keep the similarities on `self`. Take care that an item with no buyers does
# not make you divide zero by zero.
#
# </details>


# %% tags=["hide-cell"]
class ItemKNN:
    def __init__(self, neighbours, shrinkage):
        self.neighbours, self.shrinkage = neighbours, shrinkage

    def fit(self, clicks):
        X = clicks.matrix
        lengths = np.sqrt(np.maximum(X.sum(axis=0), 1))
        similar = (X.T @ X).toarray() / (np.outer(lengths, lengths) + self.shrinkage)
        np.fill_diagonal(similar, 0)
        weakest = np.partition(similar, -self.neighbours, axis=1)[:, -self.neighbours]
        self.similar = np.where(similar >= weakest[:, None], similar, 0)

    def score(self, histories):
        return histories @ self.similar


check(ItemKNN)

# %% [markdown]
# A class with `fit` and `score` can join the chapter's comparison, on the same customers. Does yours
# beat `item-cosine`? [Your own model](../book/appendix/your-model.md) shows how to enter one from
# a file, and how to tune it on validation first, as the others were.

# %%
neighbours = min(30, len(shop.item_ids))
yours.enter(results, ItemKNN, neighbours=neighbours, shrinkage=10, most_items=8000)

# %% [markdown]
# ### Exercise 3: an experiment with the half-life
#
# How fast does this shop change? Score seasonal EASE on validation with half-lives from a few hours
# to a year. Why should both ends do worse than the middle?
#
# <details><summary>Hint</summary>
#
# Nothing needs fitting again. Pass `scores["EASE"]` to `in_season`, and its result to `ndcg`.
#
# </details>

# %% tags=["hide-cell"]
for half_life in (0.2, 1, 3, 30, 365):
    found = ndcg(in_season(scores["EASE"], past, half_life), shown, hidden)
    print(f"{half_life:>5} days: {found:.3f}")
# Too short, and the trend rests on a handful of orders. Too long, and every item has the same one.

# %% tags=["remove-cell"]
results.save(output_dir)

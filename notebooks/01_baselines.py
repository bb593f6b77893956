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
# In a class you are handed clean data and a metric, and asked for a model. At work the order is
# reversed. First you agree on what success means, then you find out what the data really holds, and
# then you build something so simple that it is hard to get wrong. Only after that does a clever
# model have anything to prove.
#
# This chapter follows a data science blog post from Rent the Runway, a dress-rental shop, through
# those steps. It sets the rules by which the rest of the book is judged.
#
# **You will learn to**
#
# - choose a metric, and check that it tracks what the shop wants;
# - clean an order log, and split it by time;
# - build the standard baselines, compare them fairly, and turn one into **carousels**, the themed
#   rows of items on a shop's page.
#
# **You need** Python, a little pandas, and [conditional probability](../book/appendix/maths.md).
# **Time:** about 50 minutes.
#
# ## Set-up
#
# The first cell holds everything that you can change when you re-execute the chapter.

# %% tags=["parameters"]
data: str = "online-retail"  # names or folders, comma-separated; the first is walked through
seed: int = 0  # fixes the random split and the first model
n_seeds: int = 3  # how many times the factorisation is trained
device: str = "auto"  # auto, cpu or cuda; this chapter's models all run on the CPU
output_dir: str = "outputs/01_baselines"  # where the results and the export go
n_carousels: int = 100  # how many of the titles' commonest words get a carousel
ks: list[int] = [20]  # lengths of list to score, beside 20
export_model: str = ""  # makes a shop's own lists; empty takes the best on validation

# %% tags=["hide-input"]
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from stylerec.book import chapter, insight, page, plots, sentences
from stylerec.chapters.baselines import TABLES, candidates, compare, export, prepare, record
from stylerec.data import load_all, retail
from stylerec.data.boutique import simulate
from stylerec.data.download import fetch_folder
from stylerec.evaluation import intervals, periods, ranking
from stylerec.recommenders.base import top_matrix
from stylerec.recommenders.carousels import attribute_carousels, without_overlap

# %% tags=["hide-input"]
results = chapter.start(globals())
settings = results.settings
shop, *other_shops = load_all(data, TABLES)

# %% [markdown]
# ## Choose the metric first
#
# The post weighs three ways to tell whether a recommendation worked.
#
# - **PICKS**: did she rent the dress? This is the real goal, but she can pick only what is in
#   stock.
# - **SESSION_TIME**: was her visit shorter? A quick visit may be a happy one, or a bored one.
# - **HEARTS**: did she mark it as a favourite? She can do that whatever the stock.
#
# No public data has all three, so this section uses `boutique`, our **simulated** dress shop. It
# shows how to make the checks, and says nothing about real shoppers. Its log has a row for each
# view, heart and pick. We work out the three measures for each dress.

# %%
boutique = simulate(n_items=150, n_users=2000)
log = boutique.shop["interactions"]
log["week"] = (log["timestamp"] - log["timestamp"].min().normalize()).dt.days // 7
visit = log.groupby(["user_id", "week"])["timestamp"]
log["minutes"] = (visit.transform("max") - visit.transform("min")).dt.total_seconds() / 60


def per_dress(log):
    events = pd.crosstab(log["item_id"], log["event"])
    rates = {"PICKS": events["pick"] / events["view"], "HEARTS": events["heart"] / events["view"]}
    return pd.DataFrame(rates).assign(SESSION_TIME=log.groupby("item_id")["minutes"].mean())


# %% tags=["hide-input"]
dresses = per_dress(log).assign(stock=100 * boutique.stock.mean())
figure, panels = plt.subplots(1, 2, figsize=(plots.WIDTH, 2.8))
for panel, measure in zip(panels, ["PICKS", "HEARTS"], strict=True):
    panel.scatter(dresses["stock"], dresses[measure], s=10, alpha=0.7)
    panel.set(xlabel="% of weeks in stock", ylabel=f"{measure} per view", ylim=0)
skew = dresses.corr()["stock"]
page.figure(
    figure,
    f"Simulated; a dot is a dress. Stock has a correlation of {skew['PICKS']:.2f} with PICKS, and "
    f"{skew['HEARTS']:z.2f} with HEARTS. A model tuned on PICKS would learn what is in the warehouse.",
    alt="Two scatter plots. Picks per view rise with time in stock; hearts per view do not.",
)

# %% [markdown]
# So HEARTS is tempting. But it is a **proxy**, a stand-in for the goal, and people may heart
# dresses that they would never wear. Check a proxy before you chase it. Measure it on early data,
# and see whether it predicts the *goal* on later data, counting only the moments when the dress was
# in stock.

# %%
stocked = boutique.stock.stack().loc[list(zip(log["week"], log["item_id"], strict=True))]
goal = per_dress(log[(log["week"] >= 26) & stocked.to_numpy()])["PICKS"]
early = per_dress(log[log["week"] < 26]).loc[goal.index]

# %% tags=["hide-input"]
for measure, values in early.items():
    link = intervals.bootstrap(
        lambda a, b: np.corrcoef(a, b)[0, 1], values.to_numpy(), goal.to_numpy()
    )
    if measure == "HEARTS":
        hearts_link = link
    page.say(f"Early {measure} has a correlation of {link:.2f} with later picks when in stock.")
page.verdict(
    results, boutique.shop, "hearts go with picks (a correlation above 0)", 0, hearts_link, "+.2f"
)

# %% [markdown]
# The brackets hold a **95% bootstrap interval**. We redraw the dresses at random, with repeats,
# many times, and keep the middle 95% of the answers. It shows how much a figure owes to the luck of
# the sample, and you will see one beside the main results in this book. A box headed **Verdict**
# holds one of a source's claims to such an interval.
#
# The post reports that in its shop hearts go well with picks, and settles on HEARTS while still
# watching PICKS. An ordinary shop has only purchases, and so will we from here on.
#
# ## Real life is messy
#
# A raw order log is not a list of things that people wanted. It holds refunds, postage and
# book-keeping. These are our rules for `online-retail`, a year of orders from a gift shop.
#
# | Rule | Removes a line if |
# |---|---|
# | cancellation | its invoice number starts with C |
# | no quantity or no price | either is zero or less |
# | postage, fee or voucher | its stock code does not start with five digits |
# | unknown customer | it has no customer id |
#
# Never apply a rule without counting what it removes.

# %%
if shop.public and shop.name == "online-retail":
    lines = retail.raw_lines(fetch_folder("online-retail"))
    left, steps = pd.Series(True, lines.index), {"(the raw file)": (0, len(lines))}
    for rule, faulty in retail.faults(lines).items():
        steps[rule] = ((left & faulty).sum(), (left := left & ~faulty).sum())
    page.table(pd.DataFrame(steps, index=["lines removed", "lines left"]).T.map("{:,}".format))
    page.say("Guests have no id, so our results say nothing about what they would buy.")
else:
    page.say(f"{shop.name} comes as clean tables, so there is nothing for these rules to do.")

# %% [markdown]
# ## Split by time
#
# A recommender is trained on the past and used in the future, so test it that way. We cut the log
# in three. Models learn from the **training** period, and we choose their settings on the
# **validation** period. Then we refit them on both, and score them once on the **test** period.
#
# Only a customer's *first* purchase of an item counts as a right answer: telling her to re-order is
# easy, and is not discovery. Customers with no past are scored apart.


# %%
prepared = prepare(shop, settings)
table, parts = shop["interactions"], prepared.parts  # train, validation or test, for each row
validation, test = prepared.validation, prepared.test

# %% tags=["hide-input"]
has_times = "timestamp" in table
page.introduce(
    shop,
    f"It has {len(shop.item_ids):,} items. The test scores {len(test.returning):,} returning customers",
    f"and {len(test.new):,} new ones.",
    ""
    if has_times
    else "It has no timestamps, so there are no time-aware models. With no split of its own, it is "
    "split at random.",
)
if has_times:
    days = pd.crosstab(table["timestamp"].dt.normalize(), parts)[["train", "validation", "test"]]
    _, axes = plt.subplots(figsize=(plots.WIDTH, 2.6))
    for part, colour in zip(days, ["#b5b5b5", plots.ORANGE, plots.BLUE], strict=True):
        axes.bar(days.index, days[part], width=1, color=colour, linewidth=0, label=part)
    axes.set(ylabel="rows per day")
    axes.legend(ncols=3, loc="upper left")
    starts = table.groupby(parts)["timestamp"].min().dt.strftime("%d %B %Y").str.lstrip("0")
    page.figure(
        axes,
        f"Validation's first row is on {starts['validation']}, and the test's on {starts['test']}.",
        alt="A bar per day, coloured by whether it trains, validates or tests.",
    )

# %% [markdown]
# ### Scoring a list, by hand
#
# Each model ranks every item that a customer has not yet bought, and we look at its top 20. Suppose
# that she went on to buy three items, and the model put them in places 1, 3 and 50.
#
# - `recall@20` is the share that made the list: 2 of 3.
# - `ndcg@20` also cares where. A hit in place $r$ earns $1/\log_2(1 + r)$, and the total is divided
#   by what places 1, 2 and 3 would have earned. (NDCG is *normalised discounted cumulative gain*.)

# %%
credit = 1 / np.log2(1 + np.arange(1, 4))  # for places 1, 2 and 3
by_hand = (credit[0] + credit[2]) / credit.sum()
her = ranking.Ranks(case=np.zeros(3, int), rank=np.array([1, 3, 50]), candidates=np.array([100]))
page.say(
    f"Her NDCG@20 is {by_hand:.3f} by hand, and {ranking.ndcg(her, 20)[0]:.3f} by the library."
)

# %% [markdown]
# ## The baselines
#
# All of them start from one table of customers by items, with a 1 where she has bought it. That is
# **implicit feedback**: a 0 does not mean that she dislikes the item.
#
# **`popularity`** shows everyone the all-time best-sellers, and **`recent-popularity`** those of
# the last few days.
#
# **`item-cosine`** calls two items similar if the same people buy them, measured by the cosine
# between their columns. If 4 people bought a mug, 9 a teapot and 3 both, the cosine is
# $3 / \sqrt{4 \times 9} = 0.5$. Each item keeps its closest `neighbours`, and the model recommends
# what is most similar to her past purchases.
#
# **`ials`** is matrix factorisation for implicit feedback (Hu, Koren and Volinsky, 2008). It gives
# each customer and each item a short vector of **factors**, so that their dot product is near 1 for
# a purchase and near 0 otherwise. A purchase weighs `confidence` times as much as a blank. The post
# recommends this, or SVD++, as the first thing to try. SVD++ is a relative made for star ratings:
# it adds to a customer's vector a sum over the items that she has rated. With no ratings to
# predict, iALS is the one that fits.
#
# **`ease`** ([Steck, 2019](https://arxiv.org/abs/1905.03375)) predicts each item's column from all
# the others by linear regression, with a penalty on large weights.
#
# **`carousels`** is a model that the post proposes. The chance that user $u$ wants item $s$ is how
# much she likes each carousel $c$, times how popular the item is within it:
#
# $$P(s \mid u) = \sum_c P(c \mid u)\, P(s \mid c)$$
#
# The post gives only the product, and mentions a Dirichlet; the sum and the details are ours. Both
# probabilities are just counts, turned into shares. A **Dirichlet prior** adds a few imaginary
# clicks to each, so that one purchase does not decide everything. We make a carousel from each
# common word in the titles.

# %% tags=["hide-input"]
boxes = {"a customer": (0, 1), '"heart"': (1.5, 2), '"red"': (1.5, 1), '"mug"': (1.5, 0)}
boxes |= {"heart garland": (3, 1.8), "red heart mug": (3, 0.6)}
axes = plots.diagram(boxes, [(0, 1), (0, 2), (0, 3), (1, 4), (1, 5), (2, 5), (3, 5)], [1, 2, 3])
axes.text(0.6, 1.75, "P(c | u)", ha="center")
axes.text(2.2, 2.05, "P(s | c)", ha="center")
axes.figure.set_figheight(2.2)
page.figure(
    axes,
    "The carousel model, with made-up items. An item's score is the sum, over the paths that reach it "
    "through a carousel (blue), of the product of the two probabilities on the way.",
    alt="Arrows lead from a customer to three carousels, and from the carousels to two items.",
)

# %% [markdown]
# Taste changes slowly, and seasons change fast. So **`ours`** takes EASE's view of her taste from
# the whole past, and multiplies it by the item's trend: the share of its sales that are recent. A
# sale counts half after `half_life` days.
#
# $$\text{score} = \max(0, \text{EASE's score}) \times
# \frac{\sum_{\text{its sales}} 0.5^{\,\text{age} / \text{half-life}}}{\text{its sales} + 5}$$
#
# The 5 stops one sale from making a trend.
#
# Every model gets a small grid of settings, and the same validation period to choose among them. A
# baseline that nobody tuned is not a fair rival.

# %%
models = compare(prepared, results)  # tunes each one, fits it again, and scores the test period
page.table(insight.settings({name: runs[0] for name, runs in models.items()}), index=False)
if note := sentences.about_large_models(candidates(prepared), len(shop.item_ids)):
    page.say(note)

# %% [markdown]
# ## Results
#
# Accuracy is not everything, so we add two measures of the lists themselves. `coverage` is the
# share of the catalogue that is shown to anyone. `popularity-bias` is the share of a list that
# comes from the best-selling tenth of the items.


# %% tags=["hide-input"]
for other in other_shops:
    page.introduce(other)
    compare(prepare(other, settings.for_others), results)
page.figure(
    plots.intervals(results.frame(shop.name, ""), ["ndcg@20", "coverage"], ["ours"]),
    f"Returning customers of {shop.name} in the test period. Lines are 95% bootstrap intervals over "
    f"customers; ials is a mean over {page.count(n_seeds, 'seed')}.",
    alt="A dot and an interval for each model, for NDCG and coverage. The table gives the values.",
)
page.results_table(results.frame(setting=""))

# %% [markdown]
# Some customers are hard for every model. To cancel that out, compare two models customer by
# customer, and bootstrap the **paired difference**. If its interval excludes zero, the gap is more
# than luck.

# %% tags=["hide-input"]
pairs = [
    ("ials", "recent-popularity"),
    ("ials", "item-cosine"),
    ("carousels", "recent-popularity"),
    ("ours", "ease"),
]
for model, rival in pairs:
    if {model, rival} <= models.keys():
        gap = results.difference(shop.name, model, rival, "ndcg@20")
        page.say(page.compare(model, rival, "ndcg@20", gap))
if has_times:
    if "ours" in models and results.get(shop.name, "recent-popularity", "ndcg@20").value:
        lift = results.lift(shop.name, "ours", "recent-popularity", "ndcg@20")
        page.say(f"Relative to recent-popularity, ours changes NDCG@20 by {lift:+.0%}.")
    rivals = [m for m in ("carousels", "item-cosine", "ials", "ease") if m in models]
    gaps = [results.difference(shop.name, m, "recent-popularity", "ndcg@20") for m in rivals]
    if all(gap.low <= 0 for gap in gaps):
        page.say(
            "Notice that no standard personalised model clearly beats a list of recent best-sellers.",
            "Knowing what sells now can be worth as much as knowing her, most of all if the test",
            "period is a season of its own, such as the weeks before Christmas.",
        )

# %% [markdown]
# A new customer has no past, so every model falls back on best-sellers. All that matters for her is
# *which* best-sellers.

# %% tags=["hide-input"]
if len(test.new) > 1:
    for name in [name for name in ("popularity", "recent-popularity", "ours") if name in models]:
        ranks = ranking.rank_hidden(models[name][0].score, test.new)
        results.add(shop.name, name, "ndcg@20", ranking.ndcg(ranks, 20), "new customers")
    page.results_table(results.frame(shop.name, "new customers"))
else:
    page.say("This test period has too few new customers to score.")

# %% [markdown]
# ## Common mistake: a random split
#
# It is easiest to hide purchases at random. The model then learns from December to predict
# November, and from one half of an order to predict the other half. Let us make that mistake, with
# the same amounts of data and the same tuning.

# %%
shuffled = prepare(shop, settings, periods.parts_at_random(table, seed, like=parts))
_ = compare(shuffled, results, "random split")

# %% tags=["hide-input"]
scores = results.frame(shop.name).query("metric == 'ndcg@20' and setting in ('', 'random split')")
scores = scores.pivot_table("value", "model", "setting", sort=False)
scores.columns = ["by time" if has_times else "the first random split", "at random"]
axes = scores.plot.barh(color=[plots.BLUE, plots.ORANGE], width=0.75, xlabel="NDCG@20", ylabel="")
axes.invert_yaxis()
honest, claimed = scores.loc["ials"]
page.figure(
    axes,
    f"A random split would have claimed {claimed:.3f} for ials, against {honest:.3f}. It would have "
    f"picked {scores['at random'].idxmax()}; the best in our test is {scores.iloc[:, 0].idxmax()}.",
    alt="For each model, one bar for its NDCG in our test and one for a random split.",
)

# %% [markdown]
# Shuffling does not flatter every model. It also spreads the test over the whole year, and so takes
# away the advantage of knowing what is selling *now*.
#
# ## Where it fails
#
# ### Cosines do not scale
#
# The post warns against item cosine. It stores only a few neighbours per item, but to find them it
# must compare items in *pairs*, which a factorisation never does. We fit both on ever larger random
# parts of the catalogue.

# %% tags=["hide-input"]
costs = insight.cosine_costs(test.past, models["ials"][0], seed)
growth = np.polyfit(np.log(costs["items"]), np.log(costs["cosines"] + 1), 1)[0]
page.table(costs.map(lambda n: f"{n:,}" if n == int(n) else f"{n:.3f}"), index=False)
page.say(
    f"Doubling the catalogue multiplies the non-zero cosines by {2**growth:.1f}, while iALS's work at",
    "most doubles.",
    "That is harmless for thousands of items, and serious for millions. EASE has the same weakness.",
)

# %% [markdown]
# ### Carousels overlap
#
# The post worries that its formula assumes carousels to be **independent**, so that each one is
# separate evidence about her. But a "red heart mug" is
# in three, so it is counted as three purchases, and is then recommended by three carousels at once.
# To see what that does, we also fit the model with each item kept in only its smallest carousel.

# %%
members = attribute_carousels(shop.column("title"), n_carousels)
apart = replace(models["carousels"][0], members=without_overlap(members).to_numpy()).fit(test.past)
record(prepared, results, "carousels", [apart], "no overlap")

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
# ### Do the factors mean anything?
#
# The post hopes that a factorisation's dimensions will turn out to be themes that could name a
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
if len(meaning) > 1:
    for column, place in (
        ("one factor", "single factors"),
        ("a mix of factors", "mixes of factors"),
    ):
        claim = f"a hope that {place} will pick out named themes (AUC minus 0.5 is positive)"
        page.verdict(
            results, shop, claim, 0, intervals.mean(meaning[column].to_numpy() - 0.5), "+.2f"
        )

# %% [markdown]
# Both beat a coin toss if their intervals clear zero, but only an AUC near 1 could name a carousel.
# A theme is a *direction* among the factors, and has no reason to lie along an axis: exercise 2
# shows why. If you want dimensions with names, you must teach them with labels, as the next two
# chapters do.
# ## On your own shop
#
# Given [your own folder](../book/appendix/your-data.md), the chapter ends by making lists. Testing
# is over, so the model that was best on validation now learns from *all* the data.

# %% tags=["hide-input"]
made = export(prepared, models)
page.explain_export(
    shop,
    made.file,
    f"It has each user's best 20 unseen and available items, by {made.name}.",
    sentences.FALLBACK,
)

# %% [markdown]
# ## Take-aways
#
# - Agree on the metric first, and check that a proxy predicts the goal.
# - Count what each cleaning rule removes.
# - Split by time. A random split answers an easier question, and may choose another model.
# - Tune the baselines, and include recent best-sellers among them.
#
# ## Check yourself
#
# <details><summary>Why does a model tuned on PICKS risk learning the wrong thing?</summary>
#
# She can pick only what is in stock, so picks mix her taste with the state of the warehouse.
#
# </details>
# <details><summary>
# Why are a model's settings chosen on validation data, and not on the test?
# </summary>
#
# The best of many tries is partly the luckiest. If the test chose it, the test's figure would
# include that luck, and would be too high.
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
# Put each result in a variable named `answer`.
#
# **1.** A customer has bought 3 items from carousel A and 1 from carousel B. A mug has 10% of A's
# sales and 40% of B's. With no prior, what is $P(\text{mug} \mid u)$?

# %% tags=["hide-cell"]
carousel_given_user, mug_given_carousel = np.array([3, 1]) / 4, np.array([0.1, 0.4])
answer = carousel_given_user @ mug_given_carousel
page.say(f"It is {answer:.3f}.")

# %% [markdown]
# **2.** Rotate every item's `factors`, and a customer's, by the same random rotation. The factors
# all change. What is the largest change in any of `customer`'s scores, to three decimals?
# (`np.linalg.qr(m)[0]` makes a rotation from a random square matrix `m`.)

# %% tags=["hide-cell"]
rotation, _ = np.linalg.qr(np.random.default_rng(seed).normal(size=(factors.shape[1],) * 2))
hers = models["ials"][0].user_factors(customer.matrix)
answer = np.abs((hers @ rotation) @ (factors @ rotation).T - hers @ factors.T).max().round(3)
page.say(
    f"The factors change by up to {np.abs(factors @ rotation - factors).max():.2f}, and her scores by",
    f"{answer:.3f}. Every rotation is an equally good model, so no single axis is special.",
)

# %% [markdown]
# **3.** A hundred people bought a tote bag, and 25 a lantern. Ten bought both. What is the cosine
# between the two items?

# %% tags=["hide-cell"]
answer = 10 / np.sqrt(100 * 25)
page.say(f"It is {answer:.1f}. The square root stops a best-seller from being close to everything.")

# %% [markdown]
# **4.** What share of the returning test customers get no hit at all in the top 20 of
# `models["ials"][0]`? Use `ranking.rank_hidden` on `test.returning`, and `ranking.recall`.

# %% tags=["hide-cell"]
ranks = ranking.rank_hidden(models["ials"][0].score, test.returning)
answer = (ranking.recall(ranks, 20) == 0).mean()
page.say(f"It is {answer:.2f}. An average hides how many people a model does nothing for.")

# %% tags=["remove-cell"]
results.save(output_dir)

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
# # 7. One shop, all four methods
#
# So far each method has had its own data and its own score. A shopper sees none of that. She sees
# one page, and either finds a dress or leaves. This chapter chains the four methods into that page,
# and then asks the question that a shop really cares about: does it work better?
#
# No public data has photos, clicks, requests, stock and baskets together, so we use `boutique`, our
# **simulated** dress shop. Its shoppers behave as we programmed them to. The chapter teaches how to
# build and test such a system, and is no evidence about which method real people prefer.
#
# **You will learn to**
#
# - join several models into a pipeline, in a sensible order;
# - size an A/B test before you run it, and read its result;
# - find out what each stage adds, and whether an offline metric would have told you.
#
# **You need** chapter 1, and the take-aways of chapters 2 to 6. **Time:** about 45 minutes.
#
# ## Set-up
#
# The first cell holds everything that you can change when you re-execute the chapter.

# %% tags=["parameters"]
data: str = "boutique"  # names or folders; the first is walked through, the others get a page
seed: int = 0  # fixes the models and the simulated visits
n_seeds: int = 1  # not used: a shop serves one fitted pipeline, and tests that one
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/07_storefront"  # where metrics.csv goes
backbone: str = "auto"  # in-house, a hub name or a folder; auto is VGG16 for your own photos
picture_size: int = 112  # pixels a side, unless the backbone is in-house
encoder: str = "auto"  # a hub name or a folder; auto is a MiniLM that can read your script
epochs: int = 12  # passes of the click VAE over the users
steps: int = 400  # gradient steps for the DPP
rated_share: float = 0.15  # the share of the simulated dresses that stylists have rated
smallest_gain: float = 0.05  # the rise in PICKS that the A/B test must be able to find
customer: str = ""  # whose page is shown; empty takes the first
wish: str = ""  # the style that she ticks in the quiz; empty takes one that is not her usual
query: str = "something long and flowing for a festival"  # what she types

# %% tags=["hide-input"]
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

from stylerec.book import chapter, page, plots
from stylerec.book import pictures as figures
from stylerec.book.exercises import check
from stylerec.chapters import storefront
from stylerec.data import load_all
from stylerec.data.boutique import simulate
from stylerec.personas import metrics
from stylerec.pretrained import model_label
from stylerec.recommenders.baselines import Popularity
from stylerec.storefront import experiment
from stylerec.storefront.pipeline import LENGTH, Visits

results = chapter.start(globals())
settings = results.settings
shop, *other_shops = load_all(data)

# %% [markdown]
# ## The plan
#
# A **pipeline** passes each stage's output to the next. Ours has six stages.
#
# 1. A network looks at each dress's photo, and guesses its **personas**, such as "boho" or "edgy".
# 2. A recommender, SCR, learns each customer's taste from her clicks and those personas.
# 3. She may tick a style in a quiz, which is *injected* to shift her scores towards it.
# 4. Dresses that are out of stock are dropped.
# 5. She may type a request. A *matcher* keeps the 40 dresses that fit it best.
# 6. A DPP chooses six of those that score well and are unlike one another.

# %% tags=["hide-input"]
boxes = {
    "photos": (0, 2),
    "1. personas\n(chapter 2)": (1.3, 2),
    "2. her taste\n(chapter 3)": (2.7, 2),
}
boxes |= {"her clicks": (4, 2), "3. her wish\n(chapter 4)": (2.7, 1), "her quiz": (4, 1)}
boxes |= {"4. in stock?": (1.3, 1), "her request": (0, 0), "5. candidates\n(chapter 5)": (1.3, 0)}
boxes |= {"6. a varied row\n(chapter 6)": (2.7, 0)}
arrows = [(0, 1), (1, 2), (3, 2), (2, 4), (5, 4), (4, 6), (6, 8), (7, 8), (8, 9)]
page.figure(
    plots.diagram(boxes, arrows, learnt=[1, 2, 4, 8, 9]),
    "The storefront. The blue stages are models. Stages 1 to 3 score every dress for her, 4 and 5 "
    "narrow the field, and 6 makes the choice.",
    alt="A flow chart from photos, clicks, a quiz and a request to a row of dresses.",
)
page.introduce(shop, f"It has these tables: {', '.join(shop.tables)}.")

# %% [markdown]
# ## Stage 1: photos give personas
#
# Stylists have rated only a few dresses. Chapter 2's network learns from those, and rates the rest
# from their photos. A dress is then labelled with its leading persona, and any other with a large
# share.


# %% tags=["hide-input"]
def prepare(shop):
    its = storefront.prepare(shop, settings)
    if its.shares is None:
        page.say(f"{shop.name} has no rated pictures, so its own styles are the labels, if any.")
        return its
    page.say(
        f"{len(its.targets):,} of the {len(its.shares):,} pictures are rated. The frozen network is",
        f"{its.network.name}.",
        "It has a head start: we pre-train it on past seasons' dresses, with their true personas."
        if shop.simulated and its.network.name == "vgg11"
        else "",
    )
    return its


prepared, boutique = prepare(shop), simulate() if shop.simulated else None
shares = prepared.shares

# %% tags=["hide-input"]
if shares is not None:
    unrated = shares.drop(prepared.targets.index)
    sample = (unrated if len(unrated) else shares).head(5)
    bars, caption = {"from the photo": sample.to_numpy()}, "Five items, and their personas."
    if shop.simulated and len(unrated) > 1:
        truth = boutique.item_mix.loc[unrated.index]
        bars = {"the planted truth": truth.head(5).to_numpy()} | bars
        right = metrics.top_k(truth.to_numpy(), unrated.to_numpy(), 1)
        results.add(shop.name, "personas", "top1", right, "unrated dresses")
        caption = f"Five unrated dresses. Of all {len(unrated)}, the photo gives the true persona "
        caption += f"for {right.mean():.0%}; a blind guess gets {1 / truth.shape[1]:.0%}."
    page.figure(
        figures.gallery([shop.picture(item) for item in sample.index], list(shares), bars),
        caption,
        alt="Five product pictures, each above a bar chart of its share of each persona.",
    )

# %% [markdown]
# Where labels are a model's guesses, many will be wrong. Every later stage inherits the errors,
# which is why a pipeline must be tested whole.
#
# ## Stages 2 to 6: from a visit to a row
#
# SCR learns from clicks and labels, and the matcher from past requests. The DPP tells which dresses
# are alike from their titles. In the simulated shop we hide a fifth of each customer's clicks, to
# use as an offline test later.


# %%
store = storefront.build(prepared)


# %% [markdown]
# This is all that happens when she arrives.
#
# | Stage | What `store.carousel(visits)` does |
# |---|---|
# | 1, 2 | scores every dress from her clicks and her profile |
# | 3 | if she took the quiz, injects a blend: four parts her wish, one part her own profile |
# | 4 | bars what she has already seen, and what is out of stock |
# | 5 | if she typed a request, keeps its 40 best matches of the rest |
# | 6 | adds dresses one at a time, each the one that most enlarges the row's volume |
#
# The order matters. Stock is checked *before* anything is chosen. If it came last, it would punch
# holes in a row that the DPP had balanced. Follow one customer through, adding a stage at a time.


# %% tags=["hide-input"]
def visit_of(shop, store, user="", wanted=""):
    known = "interactions" in shop.tables
    users = pd.Index([user or (store.clicks.users[0] if known else "a new visitor")])
    history = store.clicks.of(users).matrix
    if not history.nnz:
        page.say(f"The shop has no clicks from {users[0]}, so her taste is taken to be everyone's.")
    if store.styles and not wanted:
        own = store.taste.own_style(history)[0].cpu().numpy()
        wanted = store.styles[np.argsort(own)[len(own) // 2]]
    stock = np.broadcast_to(shop["items"].get("available", True), (1, len(shop.item_ids)))
    return Visits(
        users, [wanted] if store.styles else None, [query] if store.matcher else None, stock
    )


def row(store, visit):
    (chosen,) = store.carousel(visit)
    return store.clicks.items[chosen[chosen >= 0]]


visit = visit_of(shop, store, customer, wish)

# %%
plain, bare = replace(store, directions=None), Visits(visit.users, None, None, None)
rows = {"Her taste alone": row(plain, bare)}
if visit.wishes:
    rows[f"3. She ticks {visit.wishes[0]}"] = row(plain, replace(bare, wishes=visit.wishes))
rows["4. Only what is in stock"] = row(plain, replace(visit, requests=None))
if visit.requests:
    rows[f'5. She types "{query}"'] = row(plain, visit)
rows["6. Chosen for variety"] = row(store, visit)

# %% tags=["hide-input"]
headed, above = {}, None
for heading, items in rows.items():
    headed[heading if above is None else f"{heading} ({(~items.isin(above)).sum()} new)"] = (
        above
    ) = items
page.figure(
    figures.shop_page(shop, headed),
    f"One customer's top {LENGTH}, as each stage is added. "
    + (
        f"The matcher's text encoder is {model_label(store.matcher.frozen.source)}."
        if store.matcher
        else ""
    ),
    alt="Several rows of product pictures with their titles, one row for each stage of the pipeline.",
)

# %% [markdown]
# ## The page that she sees
#
# She puts the first dress in her cart, and chapter 6's model, trained on past baskets, completes
# it.


# %%
def her_page(prepared, store, visit):
    shop = prepared.shop
    on_sale, carousel = shop.item_ids[visit.in_stock[0]], row(store, visit)
    rows = {"Chosen for you": carousel}
    if len(carousel) and (completer := storefront.fit_completer(prepared)):
        extras = completer.recommend_from({"cart": carousel[:1]}, LENGTH, on_sale.drop(carousel))
        rows[f"Goes with your {shop.titles()[carousel[0]]}"] = extras["item_id"]
    best_sellers = Popularity().fit(store.clicks).recommend(visit.users, LENGTH, among=on_sale)
    return rows | ({"Most popular": best_sellers["item_id"]} if len(store.clicks) > 1 else {})


# %% tags=["hide-input"]
def show_page(prepared, store, visit):
    shop, rows = prepared.shop, her_page(prepared, store, visit)
    stock = "All are in stock." if "available" in shop["items"] else "The shop gives no stock."
    page.figure(
        figures.shop_page(shop, rows),
        f"A page of {shop.name}, with {len(rows['Chosen for you'])} items chosen for her. {stock}",
        alt="Headed rows of product pictures with their titles, as on a shop's page.",
    )


show_page(prepared, store, visit)
for other in other_shops:
    page.introduce(other)
    its_store = storefront.build(its := prepare(other))
    show_page(its, its_store, visit_of(other, its_store))
if not shop.simulated:
    page.say("The next three sections' tests need simulated shoppers, so are left out of this run.")

# %% [markdown]
# ## Does it work? An A/B test
#
# A log records what people did with the *old* page, so it cannot say what they would do with a new
# one. For that you run an **A/B test**. Each visit is sent at random to the old page, the
# *control*, or to the new one. Chance is then the only other difference between the two groups,
# called *arms*. (A real shop assigns each *customer*, so that she always sees one version. Our
# simulated visits do not affect each other.)
#
# We test the top row alone, against a control of the most popular dresses in stock. Our shoppers
# arrive in a mood, which they reveal in the quiz and the request. They like a dress more if it
# suits their taste, their mood, and the colour and length that they asked for. A shopper looks
# along the row from the left, may heart each dress, and leaves as soon as she picks one. A
# sigmoid turns her liking into the chance of each, and a repeated colour bores her.
#
# That gives chapter 1's three measures for each visit: HEARTS given, PICKS (1 if she takes a
# dress), and SESSION_TIME in minutes. Choose *one* beforehand to decide the test. Ours is PICKS,
# the real goal.
#
# ### How many visits?
#
# A test that is too small will miss a real gain. Its **power** is its chance of finding one, and
# 80% is the usual aim. If the smallest gain worth finding is $\delta$, and one visit's result has a
# standard deviation of $\sigma$, each arm needs
#
# $$n = 2 \left( \frac{(1.96 + 0.84)\, \sigma}{\delta} \right)^2$$
#
# visits. The 1.96 gives a 95% interval, and the 0.84 gives 80% power. For a yes-or-no result at a
# rate $p$, $\sigma = \sqrt{p(1-p)}$. A small pilot gives us the control's rate, and we take $p$
# halfway between that and the rate that we hope for.

# %%
if shop.simulated:
    control = storefront.best_sellers(store)
    pilot = experiment.arrive(boutique, 2000, seed + 1)
    usual = experiment.browse(pilot, control.carousel(pilot.visits))["PICKS"].to_numpy()
    rate = min(usual.mean() + smallest_gain / 2, 0.99)
    n = experiment.visits_needed(np.sqrt(rate * (1 - rate)), smallest_gain)

# %% tags=["hide-input"]
if shop.simulated:
    rng, sizes = np.random.default_rng(seed), np.linspace(n / 10, 2.5 * n, 13).astype(int) + 2
    rates = np.minimum([usual.mean() + smallest_gain, usual.mean()], 1)[:, None, None]
    trials = (ttest_ind(*(rng.random((2, 1000, size)) < rates), axis=1) for size in sizes)
    _, axes = plt.subplots(figsize=(plots.WIDTH, 2.6))
    axes.plot(sizes, [100 * (trial.confidence_interval().low > 0).mean() for trial in trials], "o-")
    axes.axhline(80, color=plots.GREY, linestyle=":")
    axes.axvline(n, color=plots.GREY, linestyle=":")
    axes.set(xlabel="visits in each arm", ylabel="power, %", ylim=(0, 102))
    page.figure(
        axes,
        f"The control's PICKS is {usual.mean():.2f}. To find a gain of {smallest_gain}, the "
        f"formula asks for {n:,} visits an arm, where the dotted lines cross. As a check, each dot "
        "is 1,000 pretend tests with a gain of just that size.",
        alt="A rising curve of power, which passes 80% at the formula's size.",
    )

# %% [markdown]
# ### The result
#
# We run the test to its planned size, and look once.

# %%
if shop.simulated:
    arm_a, arm_b = (experiment.arrive(boutique, n, seed + offset) for offset in (2, 3))
    a = experiment.browse(arm_a, control.carousel(arm_a.visits))
    b = experiment.browse(arm_b, store.carousel(arm_b.visits))
    gaps = {metric: experiment.gap_between(b[metric], a[metric]) for metric in experiment.METRICS}

# %% tags=["hide-input"]
if shop.simulated:
    for metric, gap in gaps.items():
        results.add(shop.name, "best-sellers", metric, a[metric])
        results.add(shop.name, "storefront", metric, b[metric])
        results.put(shop.name, "storefront", metric, gap, minus="best-sellers")
    rows = results.frame(shop.name).query("metric in @gaps")
    page.results_table(rows.assign(model=rows["model"] + " " + rows["setting"]))
    page.say(
        f"The interval for PICKS {'lies above' if gaps['PICKS'].low > 0 else 'does not clear'}",
        f"zero, so the shop {'switches' if gaps['PICKS'].low > 0 else 'keeps its old page'}.",
        "Visits got shorter too. Only PICKS can tell us that this is good news: a page that "
        "drove people away would also shorten them."
        if gaps["SESSION_TIME"].high < 0 < gaps["PICKS"].low
        else "",
    )

# %% [markdown]
# ## What does each stage add?
#
# Six stages are six things to maintain. So we remove each in turn, which is an **ablation**. A real
# shop would need a new arm for each. A simulator can replay the *same* visits with every version.

# %%
if shop.simulated:
    storefront.compare(prepared, results, store, arm_b)

# %% tags=["hide-input"]
if shop.simulated:
    changes = results.differences(shop.name, "replay").query("model != 'best-sellers'")
    figure = plots.intervals(changes, experiment.METRICS)
    for panel in figure.axes:
        panel.axvline(0, color=plots.RED, linewidth=1)
    picks = changes.query("metric == 'PICKS'").set_index("model")
    page.figure(
        figure,
        "The change from the full storefront when a stage is removed, with 95% paired intervals. PICKS "
        f'falls most with "{picks["value"].idxmin()}".',
        alt="For each removed stage, a dot and an interval for the change in three measures.",
    )

# %% tags=["hide-input"]
if shop.simulated:
    outcomes = {
        "PICKS clearly falls with: {}. Those stages earn their keep.": picks["high"] < 0,
        "It does not clearly change with: {}.": (picks["low"] <= 0) & (picks["high"] >= 0),
        "It clearly rises with: {}. A stage can do harm, however sound its idea.": picks["low"] > 0,
    }
    page.say(
        *(text.format("; ".join(picks.index[met])) for text, met in outcomes.items() if met.any())
    )

# %% [markdown]
# The DPP trades each dress's own appeal for variety, and whether that pays depends on how easily
# shoppers are bored. Two stages that carry the same news can cover for each other, as the quiz and
# the request may. So a small loss does not mean that a stage knows nothing, which is why we also
# remove both. Notice also the stock filter. She can heart a dress that she cannot have, so HEARTS
# may well rise without it. That is the risk in a proxy.
#
# ## Would an offline metric have told us?
#
# Live tests are slow, so teams choose what to test by **offline** metrics, computed from logs. We
# score the same rows by two of them: NDCG against her hidden past clicks, as in chapter 3, and
# whether the row holds the very dress that her request described, as in chapter 5.

# %% tags=["hide-input"]
if shop.simulated:
    table = results.frame(shop.name, "replay").pivot_table("value", "model", "metric", sort=False)
    offline = {f"ndcg@{LENGTH}": "on past clicks", f"recall@{LENGTH}": "of the dress described"}
    figure, panels = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.6), sharey=True)
    for panel, (metric, what) in zip(panels, offline.items(), strict=True):
        for (version, found), marker in zip(table.iterrows(), "*osD^v<PX", strict=True):
            panel.plot(found[metric], found["PICKS"], marker, markersize=8, label=version)
        agreement = table.drop("best-sellers").corr("spearman").loc[metric, "PICKS"]
        panel.set(xlabel=f"offline {metric} {what}", title=f"rank correlation {agreement:+.2f}")
    panels[0].set(ylabel="PICKS in the replay")
    figure.legend(
        *panel.get_legend_handles_labels(),
        loc="outside lower center",
        ncols=5,
        columnspacing=0.8,
        handletextpad=0.1,
    )
    page.figure(
        figure,
        "A marker is a version of the storefront. If an offline metric were a perfect guide, they "
        "would rise from left to right, with a rank correlation of +1. That figure leaves out the "
        "best-sellers, which are easy to place.",
        alt="Two scatter plots of simulated picks against an offline metric, for nine versions.",
    )

# %% tags=["hide-input"]
if shop.simulated:
    winner = table["PICKS"].idxmax()
    page.say(f'The most picks, {table["PICKS"].max():.3f} a visit, go to "{winner}".')
    for metric, what in offline.items():
        choice, outcome = table[metric].idxmax(), "Yes: that is the winner."
        if choice != winner:
            gap = results.difference(shop.name, choice, winner, "PICKS", "replay")
            outcome = "That is clearly worse" if gap.high < 0 else "That is about as good"
            outcome += f", with {table['PICKS'][choice]:.3f}."
        page.say(f'By {metric} {what}, we would have chosen "{choice}". {outcome}')

# %% [markdown]
# Even a metric that names the winner may misplace the rest, so read the correlations too. An
# offline metric sees only what its log holds. Past clicks know nothing of today's mood, and neither
# log knows what is in stock. Use offline metrics to tune a stage and to weed out bad ideas, and a
# live test to choose the page.
#
# ## Common mistake: peeking
#
# It is hard not to check a running test every day, and to stop as soon as it looks **significant**:
# its 95% interval excludes zero, which is what `pvalue < 0.05` checks. To see the harm, we run
# tests in which both arms get the *same* page, so that every "win" is false.

# %%
rng, looks = np.random.default_rng(seed), np.arange(100, 2001, 100)
arms = rng.random((2, 4000, looks[-1])) < 0.5  # two arms, 4,000 tests, and a pick half the time
significant = np.array([ttest_ind(*arms[:, :, :size], axis=1).pvalue < 0.05 for size in looks])
by_peeking = np.logical_or.accumulate(significant).mean(axis=1)

# %% tags=["hide-input"]
_, axes = plt.subplots(figsize=(plots.WIDTH, 2.6))
axes.plot(
    looks, 100 * by_peeking, "o-", color=plots.RED, label="stop at the first significant look"
)
axes.plot(looks, 100 * significant.mean(axis=1), "s-", label="look once, at the end")
axes.set(xlabel="visits in each arm", ylabel="% false results", ylim=0)
axes.legend()
page.figure(
    axes,
    f"With no real difference, one look is fooled {significant[-1].mean():.0%} of the time, as it "
    f"should be. With {len(looks)} looks, it is {by_peeking[-1]:.0%}.",
    alt="A rising line of false results for repeated looks, above a level line near 5% for one look.",
)

# %% [markdown]
# ## Take-aways
#
# - Narrow the catalogue with hard rules first, and choose the final set last.
# - Fix the metric and the size of an A/B test before it starts, and look once.
# - Remove each stage to see what it earns. Some will not pay for their upkeep.
# - An offline metric is a guide to the thing that its log recorded, and no more.
#
# ## Check yourself
#
# <details><summary>Why not launch the new page, and compare this month with last month?</summary>
#
# Much else changes in a month: the season, the stock, the advertising. Random arms run at the same
# time, so they share all of that.
#
# </details>
# <details><summary>
# A test's interval for the gain is −0.01 to +0.09. Is the new page no better?
# </summary>
#
# We do not know. The test cannot rule out zero, nor a large gain. It was too small for the
# question.
#
# </details>
# <details><summary>Does the simulation tell a real shop whether to use a DPP?</summary>
#
# No. We programmed how much a repeated colour bores our shoppers, so the result only gives our own
# assumption back. It takes a live test to learn what real people do.
#
# </details>
#
# ## Exercises
#
# ### Exercise 1: `visits_needed`
#
# Size an A/B test, from this chapter's formula.


# %% tags=["exercise", "remove-output"]
def visits_needed(spread, gain):
    """σ and δ. Return the visits that each arm needs, for a 95% interval and 80% power."""
    raise NotImplementedError


check(visits_needed)

# %% [markdown]
# <details><summary>Hint</summary>
#
# The square covers the whole fraction, and the 2 stands outside it. Round up.
#
# </details>


# %% tags=["hide-cell"]
def visits_needed(spread, gain):
    return int(np.ceil(2 * ((1.96 + 0.84) * spread / gain) ** 2))


check(visits_needed)

# %% [markdown]
# ### Exercise 2: `fill_row`
#
# Fill one customer's row with her best `k` items that are in stock, and not hers already. If too few
# are left, the row is short.


# %% tags=["exercise", "remove-output"]
def fill_row(scores, in_stock, hers, k):
    """A score and a True or False for each item, and her items' numbers. Best first."""
    raise NotImplementedError


check(fill_row)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Filter first, and cut to `k` afterwards.
#
# </details>


# %% tags=["hide-cell"]
def fill_row(scores, in_stock, hers, k):
    return [item for item in np.argsort(-scores) if in_stock[item] and item not in hers][:k]


check(fill_row)

# %% [markdown]
# ### Exercise 3: an experiment with stock
#
# Suppose that stock were checked *after* the row was chosen. How many of the six places would be
# left empty for our one customer?
#
# <details><summary>Hint</summary>
#
# `row(store, replace(visit, in_stock=None))` ignores stock, and `visit.in_stock[0]` marks which of
# `shop.item_ids` are there.
#
# </details>

# %% tags=["hide-cell"]
on_sale = shop.item_ids[visit.in_stock[0]]
empty = LENGTH - row(store, replace(visit, in_stock=None)).isin(on_sale).sum()
page.say(
    f"{empty} of the {LENGTH}. Checked first, stock leaves {LENGTH - len(row(store, visit))} empty."
)

# %% tags=["remove-cell"]
results.save(output_dir)

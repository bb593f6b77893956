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
# one row of dresses, and either finds one or leaves. This chapter builds the code that turns many
# models' scores into that row, and then the experiment that asks whether the row works better.
#
# No public data has photos, clicks, requests, stock and baskets together, so we use `boutique`, our
# **simulated** dress shop. Its shoppers behave as we programmed them to. The chapter teaches how to
# build and test such a system, and is no evidence about which method real people prefer.
#
# **You will learn to**
#
# - write a pipeline: filters, candidates, ranking, variety, and a slot for new arrivals;
# - assign customers to an A/B test, size it, check it and read it;
# - find out what each stage adds, and whether an offline metric would have told you.
#
# **You need** [chapter 1](01_baselines.ipynb), and the take-aways of chapters 2 to 6. **Time:** about
# 90 minutes.
#
# ## Set-up

# %% tags=["parameters"]
data: str = "boutique"  # names or folders; each gets a page, and the first is saved
seed: int = 0  # fixes the models and the simulated visits
n_seeds: int = 1  # not used: a shop serves one fitted pipeline, and tests that one
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/07_storefront"  # where the results and the storefront go
backbone: str = "auto"  # in-house, a hub name or a folder; auto is VGG16 for your own photos
picture_size: int = 112  # pixels a side, unless the backbone is in-house
encoder: str = "auto"  # a hub name or a folder; auto is a MiniLM that can read your script
epochs: int = 12  # passes of the click VAEs over the users
steps: int = 300  # gradient steps for the basket models
rated_share: float = 0.15  # the share of the simulated dresses that stylists have rated
smallest_gain: float = 0.05  # the rise in PICKS that the A/B test must be able to find
customer: str = ""  # whose page is shown; empty takes the first
wish: str = ""  # the style that she ticks in the quiz; empty takes one that is not her usual
query: str = "a long scarlet dress"  # what she types

# %% tags=["build"]
import hashlib

import numpy as np
import pandas as pd
from scipy import stats

rng = np.random.default_rng(seed)

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from stylerec.book import chapter, page, plots
from stylerec.book import pictures as figures
from stylerec.book.exercises import check
from stylerec.chapters import storefront, visits
from stylerec.data import load_all
from stylerec.evaluation.intervals import Estimate
from stylerec.personas import metrics
from stylerec.pretrained import model_label
from stylerec.storefront import experiment

results = chapter.start(globals())
settings = results.settings
shops = load_all(data)

# %% [markdown]
# ## The problem
#
# A customer arrives. We know what she has clicked before. She may tick a style in a quiz, and she may
# type a request. Some dresses are sold out, and some came in this morning, so nobody has clicked
# them. We have six places to fill, and a moment in which to do it.
#
# The earlier chapters' models each give a score for every dress. A **pipeline** is the chain of plain
# steps that turns those scores into a row.

# %% tags=["hide-input"]
boxes = {
    "her clicks": (0, 2.6),
    "her quiz": (1.3, 2.6),
    "photos": (2.6, 2.6),
    "her request": (4, 2.6),
}
boxes |= {"taste\n(chapters 1, 3, 4)": (0.65, 1.6), "personas\n(chapter 2)": (2.6, 1.6)}
boxes |= {"match\n(chapter 5)": (4, 1.6), "1. filter": (0, 0), "2. candidates": (1, 0)}
boxes |= {"3. rank": (2, 0), "4. vary\n(chapter 6)": (3, 0), "5. a new\narrival": (4, 0)}
arrows = [(0, 4), (1, 4), (2, 5), (5, 4), (3, 6), (4, 8), (6, 8), (7, 8), (8, 9), (9, 10), (10, 11)]
page.figure(
    plots.diagram(boxes, arrows, learnt=[4, 5, 6]),
    "The blue boxes are models that we have built already. The five numbered steps are this chapter's.",
    alt="A flow chart from photos, clicks, a quiz and a request, through five steps, to a row.",
)

# %% [markdown]
# First we fit the models. For each job, the earlier chapters' models compete on validation data,
# and the winner is fitted again on everything. In the table, `ours` is whichever improved model
# that chapter ends with. To be like a real shop, ours gives no dress a style, and has had only a
# few rated by stylists. Its last 40 dresses are new arrivals. We also hide a fifth of each
# customer's clicks, for an offline test later.

# %% tags=["data"]
lesson = visits.prepare(settings)
built = storefront.build(lesson)
store = built.store

# %% tags=["hide-input"]
page.introduce(lesson.shop, "The lesson's tests need simulated shoppers, so it uses no other.")
page.table(storefront.stages(store), index=False)
if frozen := store.search.matcher.frozen:
    page.say(f"The search's text encoder is {model_label(frozen.source)}.")

# %% tags=["hide-input"]
unrated = built.shares.drop(lesson.shop["ratings"]["item_id"].unique())
truth = lesson.truth.item_mix.loc[unrated.index, unrated.columns]
right = metrics.top_k(truth.to_numpy(), unrated.to_numpy(), 1)
results.add("boutique", "personas", "top1", right, "unrated dresses")
bars = {"the planted truth": truth.head(5).to_numpy(), "from the photo": unrated.head(5).to_numpy()}
page.figure(
    figures.gallery([lesson.shop.picture(item) for item in unrated.index[:5]], list(unrated), bars),
    f"Chapter 2's model guesses personas from photos. For the {len(unrated)} unrated dresses, "
    f"the leading guess is right {right.mean():.0%} of the time; a blind one gets "
    f"{1 / truth.shape[1]:.0%}.",
    alt="Five product pictures, each above a bar chart of its share of each persona.",
)

# %% [markdown]
# The quiz needs a style for every dress. A dress that has clicks gets it as in chapter 4, from the
# rated dresses that are clicked with it. A new arrival has only its photo to go by.
#
# ## Build the row
#
# We follow one visit. All that we take from the models is three arrays, with a number for each
# dress: `usual` scores it from her clicks, `steered` does so after [chapter 4](04_injection.ipynb)
# has raised the dresses of the style that she ticked, and `match` says how well it suits her
# request. A new arrival has no clicks, so in the first two it has the score that [chapter
# 3](03_scr.ipynb#new-arrivals) gives it from its description.

# %% tags=["data"]
user, style = visits.visitor(store, *([customer, wish] if shops[0].simulated else []))
usual, steered = visits.raw_scores(store, user, ""), visits.raw_scores(store, user, style)
(match,) = store.search.score([query])

titles, in_stock = np.array(store.titles), store.available
is_new = store.items.isin(store.arrivals.items)
has_had = store.barred.of(pd.Index([user])).matrix.toarray()[0] > 0
print(f"{user} has clicked {has_had.sum()} of {len(titles)} dresses. She ticks {style}.")

# %% [markdown]
# ### One scale for taste
#
# EASE's scores lie near 0, a VAE's are logarithms, and best-sellers' are counts. The pipeline should
# not care which model won, so we keep only each dress's **place** in her list, from 0, and set
#
# $$\text{taste} = -\log(10 + \text{place})$$
#
# The logarithm makes the gap between places 0 and 10 as large as that between 90 and 190. The 10
# stops first place from towering over second. New arrivals are put in order among themselves, and
# start from the middle of her list: we neither trust them nor bury them.


# %% tags=["build"]
def as_taste(scores):  # one for each dress
    place = np.empty(len(scores))
    for group, start in ((~is_new, 0), (is_new, (~is_new).sum() / 2)):
        place[group] = start + stats.rankdata(-scores[group], "ordinal") - 1
    return -np.log(10 + place)


taste = as_taste(steered)
print(f"taste runs from {taste.min():.1f} to {taste.max():.1f}")

# %% [markdown]
# ### Step 1: filters
#
# A **filter** is a hard rule, which no score may outweigh. Ours has two parts: the dress must be in
# stock, and she must not have clicked it before. Filter *first*. A rule that is applied to the
# finished row leaves holes in it.


# %% tags=["build"]
def best(scores, allowed, count):
    """The numbers of the best allowed dresses, best first."""
    order = np.argsort(-scores, kind="stable")
    return order[allowed[order]][:count]


allowed = in_stock & ~has_had
print(f"{allowed.sum()} of the {len(allowed)} dresses may be shown")


# %% tags=["hide-input"]
def show(rows, caption):
    headed, above = {}, None
    for heading, row in rows.items():
        changed = "" if above is None else f" ({(~np.isin(row, above)).sum()} of 6 changed)"
        headed[heading + changed], above = store.items[row], row
    alt = "A row of dresses with their titles for each of: " + "; ".join(rows)
    page.figure(figures.shop_page(lesson.shop, headed), caption, alt=alt)


rows = {"Her taste alone": best(as_taste(usual), np.ones(len(titles), bool), 6)}
rows["In stock, and unseen"] = best(as_taste(usual), allowed, 6)
rows[f"She ticks {style}"] = best(taste, allowed, 6)
show(rows, f"The top six for {user}, before the filter, after it, and after her quiz.")

# %% [markdown]
# ### Step 2: candidates
#
# The later steps compare dresses in pairs, which is too slow for a whole catalogue. So **candidate
# generation** takes a few dozen from each cheap source, and pools them. We have two sources: her
# taste, and her request. A large shop has ten or more, and finds each one's best through an index
# without scoring the rest.
#
# How well does a dress fit her request? The matcher's score is a start. We take away its mean and
# divide by its standard deviation, so that any matcher will do, and call the result $z$.
#
# But a matcher is vague, and will happily trade the colour for something else. We want to know
# which *words* she asked for, though she may type "scarlet" where the titles say "red". No list of
# colours is needed. Fit a linear regression that predicts each dress's $z$ from the words of its
# title. If red dresses match well, "red" gets a large weight $w$. A small weight is chance, so only
# what exceeds 0.4 counts. Every dress then earns that for each such word in its title:
#
# $$\text{fit} = 2 z + 8 \sum_{\text{its words}} \max(w - 0.4,\ 0)$$

# %% tags=["build"]
table = pd.Series(titles).str.lower().str.get_dummies(" ")  # dresses × words, 1 where it has one
words, everything = table.to_numpy(float), np.ones(len(titles), bool)


def as_asked(match):
    worth = np.zeros(words.shape[1])
    if not match.any():  # she typed nothing
        return worth, np.zeros(len(match))
    z = (match - match.mean()) / match.std()
    used = words[best(z, everything, 30)].any(axis=0)  # only the best matches' words, for speed
    A = words[:, used]
    worth[used] = np.linalg.solve(A.T @ A + np.eye(used.sum()), A.T @ z)  # ridge regression
    worth = (worth - 0.4).clip(min=0)
    return worth, 2 * z + 8 * words @ worth


worth, fit = as_asked(match)
print(f"{query!r} asks for:", pd.Series(worth, table.columns)[worth > 0].round(2).to_dict())

# %% [markdown]
# A near colour, such as pink, can earn a little too, which helps once the red dresses run out. Learning
# what a request means from its first results is called **pseudo-relevance feedback**. Now we pool the
# best 30 of each source.


# %% tags=["build"]
def candidates(taste, fit, allowed):
    from_request = best(fit, allowed & fit.any(), 30)  # none, if she typed nothing
    return np.union1d(best(taste, allowed, 30), from_request)


pool = candidates(taste, fit, allowed)
print(f"{len(pool)} candidates")

# %% [markdown]
# ### Step 3: ranking
#
# **Ranking** gives each candidate one score, its quality. Ours is a sum, taste + fit. Taste spans
# about 4, and an asked colour is worth several times that, so her request comes first, and her
# taste decides among dresses that fit about equally. When those with every asked word run out,
# those with the weightiest come next. We set the weights on other simulated visits than those of
# the tests below. A real shop can start from these, and then try others in A/B tests.
#
# It is tempting to use the request only to choose the candidates, and then rank by taste. But the
# 30th best match is a poor one, and taste is then free to put it first.

# %% tags=["build"]
by_taste = best(taste, np.isin(np.arange(len(fit)), best(match, allowed, 30)), 6)
ranked = pool[np.argsort(-(taste + fit)[pool], kind="stable")[:6]]
pd.DataFrame({"title": titles, "taste": taste, "fit": fit}).loc[ranked].round(1)

# %% tags=["hide-input"]
rows = {"The 30 best matches, ranked by taste": by_taste, "Ranked by taste + fit": ranked}
show(rows, f'She types "{query}". Keep the match in the score.')

# %% [markdown]
# ### Step 4: variety
#
# Her six best dresses may be much alike, and if she dislikes one she will dislike them all.
# **Re-ranking** chooses the row as a *set*. Chapter 6's DPP gives a set the score
#
# $$\sum_{i \text{ in the set}} \text{quality}_i + \log \det S_{\text{set}}$$
#
# where $S_{\text{set}}$ holds the similarities of the set's dresses, with 1 down its diagonal. For
# two dresses of similarity $s$, the determinant is $1 - s^2$. So an unrelated pair pays
# $\log 1 = 0$, and twins with $s = 0.9$ pay $\log 0.19 = -1.7$.
#
# Take a toy. Dresses 0 and 1 are twins, of quality 3 and 2.5, and dress 2, of quality 1, is unlike
# them. Dress 0 goes first. Its twin would then add $2.5 - 1.7 = 0.8$, and dress 2 adds 1, so dress
# 2 is next. We go on like that, **greedily**: always add the dress that raises the score most.


# %% tags=["build"]
def greedy(S, quality, k):  # S: candidates × candidates
    def score(chosen):
        return quality[chosen].sum() + np.linalg.slogdet(S[np.ix_(chosen, chosen)]).logabsdet

    chosen = []
    for _ in range(min(k, len(S))):
        left = [i for i in range(len(S)) if i not in chosen]
        chosen.append(max(left, key=lambda i: score([*chosen, i])))
    return chosen


greedy(np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]]), np.array([3, 2.5, 1]), k=3)

# %% [markdown]
# Our similarity is 0.9 times the cosine of two titles' words, so that even twins are only
# discouraged. One detail matters. If she asked for red, six red dresses are what she wants, and the
# DPP must not punish them for it. So we leave out the asked words, and vary only the rest.


# %% tags=["build"]
def similarity(pool, worth):
    unasked = words[pool] * (worth == 0)  # candidates × words
    unasked /= np.linalg.norm(unasked, axis=1, keepdims=True).clip(min=1)
    S = 0.9 * unasked @ unasked.T
    np.fill_diagonal(S, 1)
    return S


def varied_row(taste, match, allowed):
    worth, fit = as_asked(match)
    pool = candidates(taste, fit, allowed)
    return pool[greedy(similarity(pool, worth), (taste + fit)[pool], 6)], fit


# %% [markdown]
# ### Step 5: a slot for new arrivals
#
# A dress that is never shown gets no clicks, and one with no clicks is never shown. To break that
# circle, we keep the last place for her best new arrival. It must fit her request no worse than the
# row does already, or we would answer "red" with something blue.


# %% tags=["build"]
def her_row(taste, match, allowed):
    row, fit = varied_row(taste, match, allowed)
    if len(row) and not is_new[row].any():
        suitable = allowed & is_new & (fit >= fit[row].min())
        if suitable.any():
            row[-1] = best(taste + fit, suitable, 1)[0]
    return row


nothing = np.zeros(len(titles))
print(*titles[her_row(taste, match, allowed)], sep="\n")

# %% tags=["hide-input"]
rows = {"Ranked": best(taste, allowed, 6), "Varied": varied_row(taste, nothing, allowed)[0]}
rows["With a new arrival"] = her_row(taste, nothing, allowed)
show(rows, "Steps 4 and 5 show best on a visit with no request, when more is left open.")

# %% [markdown]
# ### Check it
#
# That is the whole pipeline. We give it and the library's the same scores for 200 simulated visits.
# The library is faster because it updates the determinant and does not work it out afresh, and
# because it sorts only the best few dresses.

# %% tags=["check"]
customers = lesson.truth.user_taste.index
some = visits.told(store, lesson, experiment.arrive(lesson.truth, customers[:200], 1, seed).visits)
ours = [her_row(*scores) for scores in zip(*store.scores(some), strict=True)]
np.testing.assert_array_equal(ours, store.carousel(some))
print("All 200 rows agree with the library's.")

# %% [markdown]
# ### Does it do what it is asked?
#
# Before any live test, check the plain promises. We ask for each of the ten colours in five
# wordings, from the bare word to "my sister is getting married and I would love to wear …", for 20
# customers. We use the shop's word ("red"), a word from past requests ("scarlet"), and one that the
# shop has never seen ("crimson"). We ask for the patterns and lengths too.

# %% tags=["hide-input"]
shares = visits.colours_as_asked(lesson, store, results)
shown = shares.set_axis(["places as asked", "rows with all six"], axis=1).map("{:.0%}".format)
page.table(shown.reset_index(), index=False)

# %% [markdown]
# The *bare encoder* is chapter 5's pre-trained model with no training of ours, which is all that a
# shop has until it logs some requests. Neither search can be trusted with a word that the shop has
# never seen, and training on the shop's own words may make that worse. So log each request with the
# item that the shopper went on to pick, and train on those.

# %% [markdown]
# ## Build the A/B test
#
# A log records what people did with the *old* page, so it cannot say what they would do with a new
# one. For that you run an **A/B test**. Each customer is sent at random to the old page, the
# *control*, or to the new one. Chance is then the only other difference between the two groups,
# called *arms*. Our control is a fair one: best-sellers, with the same filters and the same search.
#
# Each simulated customer visits six times. She arrives in a mood, which she ticks in the quiz. On
# half of her visits she also asks for a dress, and then dislikes any other colour or length. She
# looks along the row, may heart each dress, and leaves as soon as she picks one. A repeated colour
# bores her, unless she asked for it.
#
# That gives chapter 1's three measures for each visit: HEARTS given, PICKS (1 if she takes a
# dress), and SESSION_TIME in minutes. Choose *one* beforehand to decide the test. Ours is PICKS,
# the real goal.
#
# ### Who sees which page?
#
# She must get the same page on every visit, on any server, without a stored list. So we do not toss
# a coin. We take a **hash** of her id: a function that scrambles any text into a large number, and
# always into the same one. The test's name goes in too, so that the next test deals the customers
# afresh. (Python's own `hash` will not do. It changes whenever Python restarts.)


# %% tags=["build"]
def gets_new_page(customer, test):
    scrambled = hashlib.sha256(f"{test}:{customer}".encode()).hexdigest()
    return int(scrambled, 16) % 2 == 1


pd.DataFrame(
    {t: {c: gets_new_page(c, t) for c in ["u000", "u001", "u002"]} for t in ["May", "June"]}
)

# %% [markdown]
# ### How many customers?
#
# A test that is too small will miss a real gain. Its **power** is its chance of finding one, and
# 80% is the usual aim. Give each customer one figure, her mean over her visits, and let $\sigma$ be
# the standard deviation of those figures. With $n$ customers in each arm, the difference between
# the arms' means has a **standard error**, or typical chance error, of $\sigma\sqrt{2/n}$.
#
# A gain is found when it is measured at over 1.96 standard errors. For that to happen 80% of the
# time, the true gain must be another 0.84 above that. This is the **minimum detectable effect**,
# $\delta$. Turned round, the formula gives the size of a test.
#
# $$\delta = (1.96 + 0.84)\, \sigma \sqrt{2/n} \qquad\qquad n = 2 \left( \frac{2.8\, \sigma}{\delta}
# \right)^2$$
#
# We get $\sigma$ from last month's log of the old page, which has a row for each visit.

# %% tags=["data"]
control = visits.best_sellers(lesson, store)
customers = lesson.truth.user_taste.index
last_month = visits.log_of(lesson, control, experiment.arrive(lesson.truth, customers, 6, seed + 1))
last_month.head(8)

# %% tags=["build"]
usual_picks = last_month.groupby("customer")["PICKS"].mean()
sigma = usual_picks.std()

detectable = 2.8 * sigma * np.sqrt(2 / (len(customers) / 2))
needed = int(np.ceil(2 * (2.8 * sigma / smallest_gain) ** 2))
print(f"With {len(customers) // 2} customers an arm, we can detect a gain of {detectable:.3f}.")
print(f"A gain of {smallest_gain} needs {needed} an arm.")

# %% tags=["hide-input"]
sizes = np.linspace(needed / 10, min(2.5 * needed, 5000), 13).astype(int) + 2
pretend = (rng.choice(usual_picks, (2, 1000, size)) for size in sizes)
trials = (stats.ttest_ind(new + smallest_gain, old, axis=1) for new, old in pretend)
_, axes = plt.subplots(figsize=(plots.WIDTH, 2.6))
axes.plot(sizes, [100 * (trial.confidence_interval().low > 0).mean() for trial in trials], "o-")
axes.axhline(80, color=plots.GREY, linestyle=":")
axes.axvline(needed, color=plots.GREY, linestyle=":")
axes.set(xlabel="customers in each arm", ylabel="power, %", ylim=(0, 102))
enough = "We have enough." if smallest_gain >= detectable else "We have too few, so may miss it."
page.figure(
    axes,
    f"The dotted lines cross at the formula's size. As a check, each dot is 1,000 pretend tests with a "
    f"true gain of {smallest_gain}. {enough}",
    alt="A rising curve of power, which passes 80% at the formula's size.",
)

# %% [markdown]
# ### Run it, and check it
#
# We run the test for its planned six visits a customer, and keep a log for each arm.

# %% tags=["data"]
in_new = np.array([gets_new_page(who, f"storefront {seed}") for who in customers])
old_visits = experiment.arrive(lesson.truth, customers[~in_new], 6, seed + 2)
new_visits = experiment.arrive(lesson.truth, customers[in_new], 6, seed + 3)
old_log = visits.log_of(lesson, control, old_visits)
new_log = visits.log_of(lesson, store, new_visits)

# %% [markdown]
# Before you look at any result, count the customers in each log. The hash splits them evenly, so a
# lopsided count means that something is losing people: say, the new page crashes on old phones
# before it logs anything. The arms are then no longer alike, and the result is void. This is a
# **sample-ratio mismatch**. `binomtest` gives the chance of so uneven a split from a fair coin, and
# the usual alarm is a chance below 0.001.


# %% tags=["build"]
def sample_ratio(n_old, n_new):
    chance = stats.binomtest(n_new, n_old + n_new, p=0.5).pvalue
    print(f"{n_old:,} and {n_new:,}: chance {chance:.4f},", "STOP" if chance < 0.001 else "fine")


sample_ratio(old_log.index.nunique(), new_log.index.nunique())
sample_ratio(50_000, 48_500)  # a large test that has lost just 3% of one arm

# %% [markdown]
# ### The interval, by customer
#
# We dealt out customers, so customers are what we count. One person's six visits are alike, since a
# keen buyer is keen every time. To treat them as six independent cases would make the interval too
# narrow. So we first take each customer's mean. With $s^2$ for an arm's variance, the 95% interval is
#
# $$\text{mean}_\text{new} - \text{mean}_\text{old} \pm 1.96 \sqrt{s^2_\text{new} / n_\text{new} +
# s^2_\text{old} / n_\text{old}}$$


# %% tags=["build"]
def change(old_log, new_log):
    old, new = (log.groupby("customer").mean() for log in (old_log, new_log))
    gap = new.mean() - old.mean()
    margin = 1.96 * np.sqrt(new.var() / len(new) + old.var() / len(old))
    return pd.DataFrame({"old": old.mean(), "gap": gap, "low": gap - margin, "high": gap + margin})


outcome = change(old_log, new_log)
outcome.round(3)

# %% tags=["check"]
old, new = (log.groupby("customer")["PICKS"].mean() for log in (old_log, new_log))
welch = stats.ttest_ind(new, old, equal_var=False).confidence_interval()
np.testing.assert_allclose(outcome.loc["PICKS", ["low", "high"]], welch, atol=2e-4)
print("The interval agrees with SciPy's.")

# %% [markdown]
# ### A guardrail
#
# A page can win its metric and do harm elsewhere. A **guardrail metric** is one that need not
# improve, but must not get much worse. Fix it and its limit beforehand. Ours is that a visit must
# not take over a quarter of a minute longer. The *whole* interval must be inside the limit, since
# "we found no harm" is also what a tiny test would say. (In our simulator a visit is short when it
# ends in a pick, so this one is easily met. A real shop would also guard returns, revenue and
# loading time.)

# %% tags=["build"]
wins = outcome.loc["PICKS", "low"] > 0
is_safe = outcome.loc["SESSION_TIME", "high"] < 0.25
print(f"More picks: {wins}. Guardrail holds: {is_safe}.")
print("Switch to the new page." if wins and is_safe else "Keep the old page.")

# %% tags=["remove-cell"]
for metric, (_, *gap) in outcome.iterrows():
    for name, log in {"best-sellers": old_log, "storefront": new_log}.items():
        results.add("boutique", name, metric, log.groupby("customer")[metric].mean())
    results.put("boutique", "storefront", metric, Estimate(*gap), minus="best-sellers")

# %% [markdown]
# ## What does each stage add?
#
# Every stage is one more thing to maintain. So we remove each in turn, which is an **ablation**. A
# real shop would need a new arm for each. A simulator can replay the *same* visits with every
# version, and take each customer's own difference, which gives narrow, *paired* intervals. Two
# versions need a word. With "no photos", new arrivals have no style. With "no clicks in the
# styles", every unrated dress takes its style from its photo.

# %% tags=["hide-input"]
visits.compare(lesson, results, built, new_visits)
changes = results.differences("boutique", "replay").query("model != 'best-sellers'")
figure = plots.intervals(changes, experiment.METRICS)
for panel in figure.axes:
    panel.axvline(0, color=plots.RED, linewidth=1)
page.figure(
    figure,
    "The change from the full storefront when a stage is removed, with 95% paired intervals.",
    alt="For each removed stage, a dot and an interval for the change in three measures.",
)

# %% tags=["hide-input"]
picks = changes.query("metric == 'PICKS'").set_index("model")
outcomes = {
    "These versions clearly get fewer picks, so what they lack earns its keep: {}.": picks["high"]
    < 0,
    "These tie with the full storefront: {}.": (picks["low"] <= 0) & (picks["high"] >= 0),
    "These clearly get more, so what they lack has a cost: {}.": picks["low"] > 0,
}
page.say(*(text.format("; ".join(picks.index[met])) for text, met in outcomes.items() if met.any()))
table = results.frame("boutique", "replay").pivot_table("value", "model", "metric", sort=False)
page.say(
    f"New arrivals are {is_new.mean():.0%} of the dresses. They get",
    f"{table['new-share']['storefront']:.0%} of the places, and",
    f"{table['new-share']['no new arrivals']:.0%} without their model and slot.",
)

# %% [markdown]
# A stage that gains nothing here, or loses a little, may still be worth having. The slot for new
# arrivals gives up a safe choice today for clicks to learn from next month, and this test sees only
# the cost. Whether the DPP pays depends on how easily shoppers are bored. And two stages that carry
# the same news can cover for each other, as the quiz and the request do. Notice also the stock
# filter. She can heart a dress that she cannot have, so HEARTS may well rise without it. That is
# the risk in a proxy.
#
# ## Would an offline metric have told us?
#
# Live tests are slow, so teams choose what to test by **offline** metrics, computed from logs. We
# score the same rows by two of them: NDCG against her hidden past clicks, as in chapter 3, and
# whether the row holds the very dress that her request described, as in chapter 5.

# %% tags=["hide-input"]
offline = {"ndcg@6": "on past clicks", "recall@6": "of the dress described"}
figure, panels = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.8), sharey=True)
for panel, (metric, what) in zip(panels, offline.items(), strict=True):
    for (version, found), marker in zip(table.iterrows(), "*osD^v<>PX", strict=True):
        panel.plot(found[metric], found["PICKS"], marker, markersize=8, label=version)
    agreement = table.drop("best-sellers").corr("spearman").loc[metric, "PICKS"]
    panel.set(xlabel=f"{metric} {what}", title=f"rank correlation {agreement:+.2f}")
panels[0].set(ylabel="PICKS in the replay")
figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=3)
page.figure(
    figure,
    "A marker is a version of the storefront. If an offline metric were a perfect guide, they would "
    "rise from left to right, and the agreement of the two orders, or rank correlation, would be +1. "
    "That figure leaves out the best-sellers.",
    alt="Two scatter plots of simulated picks against an offline metric, for ten versions.",
)

# %% tags=["hide-input"]
for metric, what in offline.items():
    choice, verdict = table[metric].idxmax(), "That is the full one."
    if choice != "storefront":
        gap = results.difference("boutique", choice, "storefront", "PICKS", "replay")
        verdict = page.compare("it", "the full storefront", "PICKS", gap)
    page.say(f'By {metric} {what}, we would have chosen "{choice}". {verdict}')

# %% [markdown]
# An offline metric sees only what its log holds. Past clicks know nothing of today's mood, and
# neither log knows what is in stock. Use offline metrics to tune a stage and to weed out bad ideas,
# and a live test to choose the page.
#
# ## Common mistake: peeking
#
# It is hard not to check a running test every day, and to stop as soon as it looks **significant**:
# its 95% interval excludes zero, which is what `pvalue < 0.05` checks. To see the harm, we run
# tests in which both arms get the *same* page, so that every "win" is false.

# %%
looks = np.arange(100, 2001, 100)
arms = rng.random((2, 4000, looks[-1])) < 0.5  # two arms, 4,000 tests, and a pick half the time
significant = np.array([stats.ttest_ind(*arms[:, :, :n], axis=1).pvalue < 0.05 for n in looks])
by_peeking = np.logical_or.accumulate(significant).mean(axis=1)

# %% tags=["hide-input"]
_, axes = plt.subplots(figsize=(plots.WIDTH, 2.6))
axes.plot(
    looks, 100 * by_peeking, "o-", color=plots.RED, label="stop at the first significant look"
)
axes.plot(looks, 100 * significant.mean(axis=1), "s-", label="look once, at the end")
axes.set(xlabel="customers in each arm", ylabel="% false results", ylim=0)
axes.legend()
page.figure(
    axes,
    f"With no real difference, one look is fooled {significant[-1].mean():.0%} of the time, where "
    f"5% is expected. With {len(looks)} looks, it is {by_peeking[-1]:.0%}.",
    alt="A rising line of false results for repeated looks, above a level line near 5% for one look.",
)

# %% [markdown]
# ## The page that she sees
#
# The chapter ends by saving the storefront: that of [your own
# folder](../book/appendix/your-data.md), if you gave one. One call makes a row, and another
# completes a cart with chapter 6's winner. [The manual](../book/appendix/saved-models.md) has the
# rest.
#
# ```python
# shop = load_model("outputs/07_storefront")
# shop.recommend(["u007"], k=6, request="a long red dress", style="boho")
# shop.complete(["d001"])
# ```

# %% tags=["hide-input"]
for shop in shops:
    its, is_first = built, shop is shops[0]
    if not shop.simulated:
        its = storefront.build(storefront.prepare(shop, settings))
        page.introduce(shop, *its.notes)
        page.table(storefront.stages(its.store), index=False)
    rows = visits.page_rows(its.store, customer * is_first, wish * is_first, query)
    page.figure(
        figures.shop_page(shop, rows),
        f"A page of {shop.name}, with {len(next(iter(rows.values())))} items chosen for her.",
        alt="Headed rows of product pictures with their titles, as on a shop's page.",
    )
    if is_first:
        storefront.export(storefront.prepare(shop, settings), its.store)

# %% [markdown]
# ## Take-aways
#
# - Apply hard rules first, and choose the final set last.
# - Keep the request in the score, and vary only what she did not ask for.
# - New items need a way in: a score from their description, and a place of their own.
# - Assign by a hash, and count by customer. Fix the metric, the guardrail and the size beforehand,
#   check the sample ratio, and look once.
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
# ### Exercise 1: `greedy_dpp`
#
# Papers put quality and similarity into one matrix, $L_{ij} = q_i\, S_{ij}\, q_j$ with
# $q = e^{\text{quality}/2}$. The log of the determinant of a set's rows and columns of $L$ is then
# step 4's whole score, so add nothing to it. Choose `k` items greedily by that score. Some items
# are barred by a filter.


# %% tags=["exercise", "remove-output"]
def greedy_dpp(L, allowed, k):
    """L is items × items, and `allowed` has a True or False for each item.

    Return the items' numbers in the order chosen: k of them, or fewer if too few are allowed.
    """
    raise NotImplementedError


check(greedy_dpp)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `L[np.ix_(items, items)]` takes a set's rows and columns, and `np.linalg.det` scores it. In each
# round, try every allowed item that is not yet chosen.
#
# </details>


# %% tags=["hide-cell"]
def greedy_dpp(L, allowed, k):
    chosen, left = [], list(np.flatnonzero(allowed))
    while left and len(chosen) < k:
        scores = [np.linalg.det(L[np.ix_([*chosen, i], [*chosen, i])]) for i in left]
        chosen.append(left.pop(np.argmax(scores)))
    return chosen


check(greedy_dpp)

# %% [markdown]
# ### Exercise 2: `ab_interval`
#
# A real log has both arms in one table, and some customers visit more often than others. Give the
# 95% interval for the new page's gain, with each customer counting once. Use 1.96, as we did. (For
# arms of only a few dozen, a real test would use the wider *t* interval.)


# %% tags=["exercise", "remove-output"]
def ab_interval(customers, is_new_page, values):
    """Three arrays, with an entry for each visit. Return (low, high), for new minus old."""
    raise NotImplementedError


check(ab_interval)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Make a table, and take the mean of each customer in each arm. The variance divides by $n - 1$, as
# pandas does; NumPy needs `ddof=1`.
#
# </details>


# %% tags=["hide-cell"]
def ab_interval(customers, is_new_page, values):
    means = pd.Series(values).groupby([is_new_page, customers]).mean()
    old, new = means.loc[False], means.loc[True]
    margin = 1.96 * np.sqrt(new.var() / len(new) + old.var() / len(old))
    return new.mean() - old.mean() - margin, new.mean() - old.mean() + margin


check(ab_interval)

# %% [markdown]
# ### Exercise 3: an experiment with no difference
#
# An **A/A test** gives both arms the same page, so a sound method finds a gain or a loss in only 5%
# of them. Split `last_month` into two arms under 500 different test names. How often does the
# interval for PICKS exclude zero by customer, and how often if each visit counts as a case?
#
# <details><summary>Hint</summary>
#
# The log's index holds the customer of each visit. `usual_picks` has the customers' means, and
# `stats.ttest_ind(a, b).pvalue < 0.05` says whether an interval excludes zero.
#
# </details>

# %% tags=["hide-cell"]
fooled = {}
splits = pd.DataFrame({who: [gets_new_page(who, n) for n in range(500)] for who in customers})
for unit, cases in {"by customer": usual_picks, "by visit": last_month["PICKS"]}.items():
    x, in_arm = cases.to_numpy(), splits[cases.index].to_numpy()
    fooled[unit] = [stats.ttest_ind(x[a], x[~a]).pvalue < 0.05 for a in in_arm]
print(pd.DataFrame(fooled).mean().to_string())
print("The more that customers differ, and the more often they visit, the wider the gap grows.")

# %% tags=["remove-cell"]
results.save(output_dir)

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
# # 4. Injecting a style
#
# A reader of thrillers ticks "romance" in the shop's style quiz. She does not want the romance
# best-seller list. She wants *her* kind of book, with more romance in it.
#
# The last chapter's model takes a style profile as an input, twice. **Style injection** ([Iqbal,
# Aryafar and Anderton, 2019](https://arxiv.org/abs/1907.12388)) gives the encoder her real profile,
# and tells the decoder a different one. The hope is that the latent vector keeps who she is, while
# the new profile changes the style. Nothing is retrained.
#
# **You will learn to**
#
# - steer a trained model by changing its condition;
# - measure both what steering gains and what it costs, and compare methods at equal gain;
# - notice when a model is marking its own homework.
#
# **You need** chapter 3. **Time:** about 40 minutes.
#
# ## Set-up
#
# The first cell holds everything that you can change when you re-execute the chapter.

# %% tags=["parameters"]
data: str = "goodbooks"  # names or folders, comma-separated; the first is walked through
seed: int = 0  # fixes the split and the first model
n_seeds: int = 3  # how many trained models are steered
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/04_injection"  # where the results and the export go
min_items: int = 0  # users with fewer items are left out; 0 is 15, or less in a small shop
min_users: int = 0  # items with fewer users are left out; 0 is 30, or less in a small shop
labelled_share: float = 0.2  # the share of items whose styles the model may see
word2vec: str = ""  # a file of pre-trained word vectors; empty trains them on the items' texts
epochs: int = 12  # passes of the click VAE over the training users
wanted_lift: float = 3.0  # the methods are compared at this lift, or as near as they can get
export_model: str = ""  # steers a shop's own lists; empty takes the best on validation

# %% tags=["hide-input"]
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from stylerec.book import chapter, explorers, page, plots, sentences
from stylerec.book.exercises import check
from stylerec.chapters import injection, steering
from stylerec.chapters.injection import STRENGTHS, fit_restyler, lists_of
from stylerec.chapters.steering import Outcome
from stylerec.data import load_all
from stylerec.data.boutique import simulate
from stylerec.data.timed import TimedClicks
from stylerec.evaluation import intervals
from stylerec.recommenders.base import top_lists, top_matrix
from stylerec.recommenders.top import top_places
from stylerec.scr import feedback
from stylerec.scr.restyler import METHODS

# %% tags=["hide-input"]
results = chapter.start(globals())
settings = results.settings
shop, *other_shops = load_all(data, injection.TABLES)

# %% [markdown]
# These are chapter 3's models. They come from the cache if that chapter has been executed, and are
# trained here if not.


# %%
prepared = injection.prepare(shop, settings)
models = injection.fit_models(prepared)
model, styles, test = models[0], prepared.styles, prepared.test
page.introduce(shop, f"We steer the lists of its {len(test):,} test users.")

# %% [markdown]
# ## The idea: tell the decoder something else
#
# The encoder gets her own profile, and the decoder gets the one that she wants.

# %% tags=["hide-input"]
boxes = {"her own\nprofile": (1.2, 1), "the wanted\nprofile": (3.6, 1), "her clicks": (0, 0)}
boxes |= {
    "encoder": (1.2, 0),
    "latent\nvector": (2.4, 0),
    "decoder": (3.6, 0),
    "a score for\neach item": (4.8, 0),
}
page.figure(
    plots.diagram(boxes, [(0, 3), (1, 5), (2, 3), (3, 4), (4, 5), (5, 6)], learnt=[3, 5]),
    "Style injection. The blue networks are chapter 3's, unchanged. In training, the two profiles were "
    "always the same.",
    alt="Her clicks and profile enter the encoder; its output and the wanted profile, the decoder.",
)

# %% [markdown]
# This is the whole method. With $s$ for her own profile, and $s'$ for the one that she wants:
#
# $$z = \text{encoder}(\text{clicks},\, s) \qquad \text{scores} = \text{decoder}(z,\, s')$$
#
# The paper's choice of wanted profile is **one-hot**: 1 for the style asked for, and 0 for all the
# rest. With three styles, a reader whose own profile is (0.9, 0.1, 0.4) and who asks for the second
# is decoded as (0, 1, 0).
#
# Here is the first validation user, not a flattering one. We ask for a style from the middle of
# her profile: a plausible wish, but not what she usually reads.

# %%
reader = prepared.validation.shown.rows([0])
own = model.text_encoder.profiles(reader.matrix)[0]
favourite, *others = (styles[number] for number in np.argsort(-own))
wish = others[len(others) // 2]
wanted = feedback.one_hot(styles, wish)

# %% tags=["hide-input"]
page.say(
    f"Her items include: {'; '.join(shop.titles()[reader.items[reader.matrix.indices[:4]]])}.",
    f"The five drawn for her profile make {favourite} her leading style. She asks for {wish}.",
    "Each item's true styles are in square brackets.",
)
names = shop.titles() + " [" + shop.column("styles").str.replace("|", ", ") + "]"
scorers = {"before": model.score, f"after injecting {wish}": partial(model.inject, style=wanted)}
tops = {name: top_lists(score, reader, 8).set_index("rank") for name, score in scorers.items()}
shown = pd.DataFrame({name: top["item_id"].map(names) for name, top in tops.items()})
page.table(shown.replace(r" \[\]$", "", regex=True).reset_index(), index=False)

# %% [markdown]
# Ask two things of the right-hand list. Does it have the style? And would you still know that it is
# hers? If not, the injection has overshot, and the rest of this chapter is about doing better.
#
# ### Where the wanted profile comes from
#
# Any profile can be injected, so each kind of feedback only has to be turned into one. A **blend**
# goes part of the way to the one-hot. A **quiz** sets the styles that she answered, from 1 ("not
# for me") to 5 ("love it"). And the text encoder can read a profile from the items that she **rated
# highest**. With no feedback, she keeps her own profile. Any profile read from five items is noisy.

# %%
profiles = {
    "no feedback": feedback.from_quiz(own, styles, {}),
    "one-hot": wanted,
    "a half blend": feedback.blend(own, wanted, 0.5),
    f"quiz: {wish} 5, {favourite} 2": feedback.from_quiz(own, styles, {wish: 5, favourite: 2}),
}
if "rating" in shop["interactions"]:
    ratings = (shop["interactions"], shop.scale("rating")[1])
    profiles["her ratings"] = feedback.from_ratings(model.text_encoder, reader, *ratings)[0]


# %% tags=["hide-input"]
def new_items(model, users, profile):
    before = top_matrix(model.score, users, 20)
    injected = model.inject(users.matrix, profile)
    return (top_places(injected, users.matrix, 20).sign() > before).sum(axis=1)


summary = pd.DataFrame(profiles, styles).T[[favourite, wish]].add_suffix(" in the profile")
summary["new items in her top 20"] = [new_items(model, reader, p)[0] for p in profiles.values()]
page.table(summary)

# %% [markdown]
# The paper also suggests reading the profile from her **last five** items, so that the list follows
# her mood while the latent vector still holds her whole history. That needs times, so we try it on
# `boutique`, our **simulated** shop. Its tastes never change, so this shows only the mechanism.

# %%
boutique = simulate().shop
few = settings.for_others.but(min_items=5, min_users=5, n_seeds=1)
(small,) = injection.fit_models(injection.prepare(boutique, few))
visitors = TimedClicks.from_table(boutique["interactions"], small.clicks.items)
moved = new_items(small, visitors, feedback.from_recent(small.text_encoder, visitors))
page.say(f"In the simulated shop, the last five items replace {moved.mean():.1f} of a top 20.")

# %% [markdown]
# ## The paper's measure
#
# One list proves nothing. So we ask every test user's list for every style in turn, and keep each
# top 20, both `plain` and `injected`.


# %%
runs = [lists_of(fit_restyler(prepared, m, "one-hot-dial"), test, [0, 1]) for m in models]
plain, injected = zip(*runs, strict=True)  # each holds, for each seed, a list per style and user

# %% [markdown]
# The paper draws five items from each injected list and gives them to the model's own text encoder,
# as if they were a user's history. It then subtracts the user's own profile. This is its Figure 6,
# on our data.

# %%
own_profiles = np.mean([m.text_encoder.profiles(test.shown.matrix) for m in models], axis=0)
read = [
    list(map(m.text_encoder.profiles, lists)) for m, lists in zip(models, injected, strict=True)
]
read = np.mean(read, axis=0)  # style injected × user × style read
shift = (read - own_profiles).mean(axis=1)

# %% tags=["hide-input"]
axes = plots.heat_map(pd.DataFrame(shift, styles, styles), "mean change in the profile")
axes.set(ylabel="style injected", xlabel="style that the text encoder reads from the list")
page.figure(
    axes,
    "Each row is one injection. If injection works, the diagonal is the largest entry of its row, "
    f"as it is in {(shift.argmax(axis=1) == np.arange(len(styles))).sum()} of these {len(styles)}.",
    alt="A heat map of injected style against detected style, with each change written in its cell.",
)

# %% [markdown]
# The paper's headline is that the injected style's **presence** rises by 133%. It gives no formula.
# We compare the injected style's entry after injection with its entry in the users' own profiles.
# The paper speaks of an *average* rise, which can be read in two ways, so we judge both: the mean
# of each style's rise, and the rise in the mean over styles. A rare style dominates the first. If
# one goes from 2% to 6%, and another from 30% to 36%, the mean rise is 110%, but the mean rises 31%.

# %%
asked_entry = read.diagonal(axis1=0, axis2=2)  # user × style
readings = {
    "mean of the rises": lambda new, old: (new.mean(axis=0) / old.mean(axis=0)).mean() - 1,
    "rise in the mean": lambda new, old: new.mean() / old.mean() - 1,
}
for reading, rise in readings.items():
    found = intervals.bootstrap(rise, asked_entry, own_profiles)
    results.put(shop.name, "one-hot", "presence-lift", found, f"by the text encoder, {reading}")
    claim = f"injection raises presence by 133%, as the text encoder sees it ({reading})"
    page.verdict(results, shop, claim, 1.33, found, "+.0%")

# %% [markdown]
# A verdict can turn on a formula that a paper leaves out. Trust the size more than the label.
#
# ## An independent measure
#
# In that test the model marks its own homework. If the text encoder mistook every tale of knights
# for history, the decoder would learn the same mistake, and the two would agree. We have the true
# labels, so we can simply count. The scale is different: a profile says whether *any* of five items
# has a style, which is often true already, while a count gives the style's *share* of the list. So
# the same change can look larger when counted.

# %%
truth = prepared.labels.to_numpy()
before, after = Outcome.of(plain, test, truth), Outcome.of(injected, test, truth)

# %% tags=["hide-input"]
shares = {"plain": before.presence.mean(axis=0), "one-hot": after.presence.mean(axis=0)}
shares = 100 * pd.DataFrame(shares, styles).sort_values("one-hot")
axes = shares.plot.barh(color=["#c9c9c9", plots.BLUE], width=0.75, figsize=(plots.WIDTH, 3.6))
axes.set(xlabel="% of the top 20 that truly has the style")
page.figure(
    axes,
    f"By the true labels. Averaged over styles, the requested style fills {shares['plain'].mean():.0f}% "
    f"of a plain list and {shares['one-hot'].mean():.0f}% of an injected one.",
    alt="For each style, a bar for its share of plain lists and a bar for its share after injection.",
)

# %% [markdown]
# Any method can raise presence by ignoring the user, so presence alone settles nothing. We use
# three numbers, and a good method has all of them high.
#
# - `presence-lift`: the style's true share of the steered lists, over its share of the plain ones,
#   minus 1. A lift of 1 means twice as much, and 3 means four times.
# - `ndcg-kept`: the steered lists' NDCG@20 over the plain lists'. At 1, steering cost nothing.
# - `style-ndcg`: NDCG@20 against only her hidden items *of that style*, where she has any. It asks
#   whether the romance that we added is her kind of romance.
#
# ## Strength, and some rivals
#
# A shop will want to say *how much*. Any method gets a **strength** if we interpolate between the
# plain scores and its own.
#
# $$\text{scores} = \text{plain} + \text{strength} \times (\text{steered} - \text{plain})$$
#
# At 0 nothing changes, 1 is the method as it stands, and 2 doubles its change.
#
# **Try it** on the first six validation users. A strength of 1 is the paper's one-hot injection.

# %% tags=["hide-input"]
readers = prepared.validation.shown.rows(np.arange(len(prepared.validation))[:6])
explorers.injection(model, readers, styles, shop.titles(), prepared.labels)

# %% [markdown]
# **Re-ranking** is the obvious rival: keep the plain scores, and add a bonus to each item for its
# chance of having the style. It needs no conditional model, only a guess at every item's styles.
# `rerank-text` asks the text encoder. `rerank` uses a better guess, from a logistic regression that
# also looks at which items are clicked together. Neither sees a label that was kept back.
#
# **`steered`** is ours. SCR's decoder was only ever taught to rebuild *all* of a user's clicks, and
# a one-hot is a profile that it has hardly seen. So we train a copy on wishes. It also gets a
# learnt bonus for each style and item, which starts out as `rerank`'s. At each step we
#
# 1. hide some of a user's clicks;
# 2. pretend that she asked for a style that the hidden ones have;
# 3. reward the network for finding the hidden clicks, above all those of that style.
#
# More training might help even with no wishes in it. So there is one more rival, as a control:
# `rerank-trained` gets the same extra training with meaningless wishes, and is then re-ranked.
#
# Here they all are. An item's *guess* is its chance of having the wanted style.
#
# | Method | Its scores at strength 1 |
# |---|---|
# | `one-hot-dial` | the paper's: the decoder's, given a one-hot profile |
# | `rerank-text`, `rerank` | the plain scores, plus 3 × the item's guess |
# | `rerank-trained` | the control's scores, plus 3 × the item's guess |
# | `steered` | those of the decoder that was trained on wishes |
#
# Now we vary each strength on the *validation* users, counting with no test item's label, and see
# what each gain in presence costs.

# %%
swept = injection.sweep(prepared, model)  # every method, at each of STRENGTHS
curves, lifts = swept.curves, swept.lifts

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.5), sharex=True)
colours = [plots.ORANGE, plots.GREY, plots.GREEN, plots.RED, plots.BLUE]
for (name, curve), colour, marker in zip(curves.items(), colours, "s^Dxo", strict=True):
    look = {"color": colour, "marker": marker, "markersize": 3.5, "linewidth": 1.1}
    kept = [o.ndcg.mean() / curve[0].ndcg.mean() for o in curve]
    left.plot(lifts[name], kept, label=name, **look)
    right.plot(lifts[name], [o.style_ndcg_by_user().mean() for o in curve], **look)
for panel, measure in ((left, "ndcg-kept"), (right, "style-ndcg")):
    panel.axvline(swept.lift, color=plots.GREY, linestyle=":")
    panel.set(xlabel="presence-lift", ylabel=measure)
figure.legend(loc="outside lower center", ncols=5)
page.figure(
    figure,
    f"Presence against relevance, on validation. Each line is one method, at strengths from 0 to "
    f"{STRENGTHS[-1]}. Higher is better, and the dotted line marks the lift at which we test.",
    alt="Two panels of four curves: the NDCG kept, and the style NDCG, against the lift in presence.",
)

# %% [markdown]
# ## Common mistake: comparing at different strengths
#
# Suppose that we set each strength by feel, with a gentle setting for one method and a firm one for
# another, and then reported only the relevance kept.

# %%
by_feel = {"one-hot-dial": 1, "steered": 5}  # places in STRENGTHS
table = {
    f"{name} at {STRENGTHS[place]}": {
        "ndcg-kept": curves[name][place].ndcg.mean() / curves[name][0].ndcg.mean(),
        "presence-lift": lifts[name][place],
    }
    for name, place in by_feel.items()
}
page.table(pd.DataFrame(table).T)

# %% [markdown]
# The first column alone crowns whichever method steered less, and doing nothing at all would beat
# both. Only the second column gives that away.
#
# ## Results
#
# So methods must be compared at **equal presence**. We set each strength where its validation curve
# meets the dotted line, and then test once. `one-hot` is the paper's method as it stands, which is
# `one-hot-dial` at a strength of 1.


# %%
def compare(prepared):
    swept = injection.compare(prepared, results)
    strengths = ", ".join(f"{method} {value:.2f}" for method, value in swept.strengths.items())
    short = ", ".join(method for method in METHODS if method not in swept.able)
    page.say(
        f"We compare at a lift of {swept.lift:.2f}. The strengths for it are: {strengths}.",
        short and f"These fall far short of it, and are shown at their best: {short}.",
    )


compare(prepared)

# %% tags=["hide-input"]
for other in other_shops:
    page.introduce(other)
    compare(injection.prepare(other, settings.for_others))
headline = ["presence-lift", "ndcg-kept", "style-ndcg"]
page.figure(
    plots.intervals(results.frame(shop.name, "").query("model != 'plain'"), headline, ["steered"]),
    f"The test users of {shop.name}, judged by the true labels. Lines are 95% bootstrap intervals "
    f"over users, after averaging {page.count(n_seeds, 'seed')}.",
    alt="A dot and an interval for each method on three measures. The table gives the values.",
)
page.results_table(results.frame(setting="").query("metric in @headline"))
for pair in [("rerank", "one-hot-dial"), ("steered", "rerank"), ("steered", "rerank-trained")]:
    gaps = {m: results.difference(shop.name, *pair, m) for m in ("style-ndcg", "ndcg@20")}
    page.say(*(page.compare(*pair, metric, gap) for metric, gap in gaps.items()))
if (
    gaps["style-ndcg"].low
    <= 0
    < results.get(shop.name, "steered", "style-ndcg", "minus rerank").low
):
    page.say("So what steered gains over rerank may come from more training, not from the wishes.")
gap = results.difference(shop.name, "steered", "rerank", "presence")
page.say(f"As a check on equal presence, steered's minus rerank's is {gap:+.3f}.")

# %% [markdown]
# Read the steps one at a time. From `rerank-text` to `rerank`, only the guesses improve. From
# `rerank` to `rerank-trained`, only training is added. From there to `steered`, only the requests
# in that training. Credit each idea with its own step, and no more.
#
# The paper offers injection as a way to **diversify**. `diversity` is 1 minus the mean cosine
# between the text vectors of two items in one list. `coverage` is the share of the catalogue that
# is shown to anyone, when everyone asks for the same style. The two can disagree: each list may
# grow more varied while different people's lists grow more alike.

# %% tags=["hide-input"]
page.results_table(results.frame(shop.name, "").query("metric in ('diversity', 'coverage')"))
gap = results.difference(shop.name, "one-hot", "plain", "diversity")
page.verdict(results, shop, "injection makes a list more diverse", 0, gap)
change = results.lift(shop.name, "one-hot", "plain", "ndcg@20")
claim = "injection keeps the list relevant (NDCG@20 is no worse)"
page.verdict(results, shop, claim, 0, change, "+.1%", tolerance=0.02)

# %% [markdown]
# ## Where it fails
#
# The paper says that injection does not take when the style is negatively correlated with the
# user's own, and that her list then falls back, gracefully, to what it was. If so, more of her
# plain list should survive a request for the style most *opposed* to her leading one than a request
# for the style most *allied* to it. The correlations are those of chapter 3.

# %%
links = pd.DataFrame(model.text_encoder.profiles(prepared.train.matrix)).corr().fillna(0)
links = links.mask(np.eye(len(styles), dtype=bool)).iloc[own_profiles.argmax(axis=1)]
asks = {"most allied": links.idxmax(axis=1), "most opposed": links.idxmin(axis=1)}
survives = np.mean(list(map(steering.overlap, plain, injected, strict=True)), axis=0)
everyone = np.arange(len(test))

# %% tags=["hide-input"]
columns = {
    "plain list that survives": survives,
    "style's share, plain": before.presence,
    "style's share, injected": after.presence,
    "NDCG kept": after.ndcg / before.ndcg.mean(),
}
rows = {
    ask: {k: v[everyone, style].mean() for k, v in columns.items()} for ask, style in asks.items()
}
page.table(pd.DataFrame(rows).T.map("{:.0%}".format))
gap = intervals.paired_difference(*(survives[everyone, asks[ask]] for ask in reversed(asks)))
results.put(shop.name, "one-hot", "list-kept", gap, "opposed", minus="allied")
claim = "an opposed style leaves more of the user's own list in place (in percentage points)"
page.verdict(results, shop, claim, 0, gap, "+.1%")
opposed = rows["most opposed"]
page.say(
    "Here an opposed wish does take, and her old interests pay for it."
    if opposed["style's share, injected"] > 0.25
    else "Here an opposed wish does little. However graceful, to her that is a quiz that failed."
)

# %% [markdown]
# A shop that wants a fallback should set one with the dial, not
# hope for one.
#
# No offline figure can fully judge such a request. We score relevance by what she *did* click,
# while steering exists for what she has not clicked yet. Only a live test can say whether she likes
# it.
# ## On your own shop
#
# Given [your own folder](../book/appendix/your-data.md), the chapter ends by making a list for each
# user in each style. It takes the method with the best validation `style-ndcg` at the dotted line,
# and fits it again on every user, every clicked item and every label.


# %% tags=["hide-input"]
made = injection.export(prepared, swept)
page.explain_export(
    shop,
    made.file,
    f"It has 20 unseen and available items for each user and style, by {made.name} at a strength of",
    f"{made.model.strength if made.model else 1:.2f}. {sentences.FALLBACK}",
)

# %% [markdown]
# ## Take-aways
#
# - A condition with a meaning is a dial that you can turn after training.
# - Do not let a model judge its own output when true labels can be had.
# - Steering trades relevance for presence. Compare methods at equal presence.
# - Try the obvious rival first, and give it every advantage that your own method has.
#
# ## Check yourself
#
# <details><summary>
# Why does the encoder get her real profile, and only the decoder the wanted one?
# </summary>
#
# The latent vector should still say who she is. The encoder learnt to make it from clicks and a
# profile that agree with each other.
#
# </details>
# <details><summary>What is wrong with asking the text encoder whether injection worked?</summary>
#
# The decoder was trained on that encoder's profiles, so the two share their mistakes, and can agree
# without being right.
#
# </details>
# <details><summary>How could a method get the highest possible presence, and be useless?</summary>
#
# By showing everyone the same items of that style. That is why relevance is measured too.
#
# </details>
#
# ## Exercises
#
# ### Exercise 1: `inject`
#
# Write injection for any encoder and decoder. Encode with her own profile. Decode with a profile
# that lies `strength` of the way from her own to the one-hot for `style`. (The chapter's dial mixes
# the scores. This one mixes the profiles.)


# %% tags=["exercise", "remove-output"]
def inject(encode, decode, clicks, own, style, strength):
    """Call `encode(clicks, profile)` and `decode(latent, profile)`, and return the scores.

    `own` is an array of users × styles, and `style` is a column of it.
    """
    raise NotImplementedError


check(inject)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `np.eye(n_styles)[style]` is the one-hot. Only the decoder gets the mixed profile.
#
# </details>


# %% tags=["hide-cell"]
def inject(encode, decode, clicks, own, style, strength):
    wanted = own + strength * (np.eye(own.shape[1])[style] - own)
    return decode(encode(clicks, own), wanted)


check(inject)

# %% [markdown]
# ### Exercise 2: `strength_for`
#
# A product manager asks for a presence, and not for a strength. You have measured the presence at a
# few rising strengths. Join the points by straight lines, and find the lowest strength that reaches
# her target. She may ask for too much.


# %% tags=["exercise", "remove-output"]
def strength_for(strengths, presences, target):
    """Two arrays of one length, and a number. Return None if the target is out of reach."""
    raise NotImplementedError


check(strength_for)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Find the first point at or above the target, and interpolate between it and the one before.
# Presence need not keep rising, so `np.interp` over all the points can go wrong.
#
# </details>


# %% tags=["hide-cell"]
def strength_for(strengths, presences, target):
    reached = np.flatnonzero(presences >= target)
    if len(reached) == 0:
        return None
    stretch = slice(max(reached[0] - 1, 0), reached[0] + 1)
    return np.interp(target, presences[stretch], strengths[stretch])


check(strength_for)

# %% [markdown]
# ### Exercise 3: an experiment with a gentler rule
#
# One-hot injection wipes out her other styles. Write a rule that sets the wanted style to 1 and
# leaves the rest of her profile alone. What presence and NDCG does it reach on the validation users,
# at a strength of 1?
#
# <details><summary>Hint</summary>
#
# A rule takes `(histories, plain, wish)`, where `wish` is a one-hot array, and returns scores such as
# `model.inject(histories, profiles)`. Their own profiles are
# `model.text_encoder.profiles(histories)`. With `users = prepared.validation`, make the lists by
# `steering.steer(model.score, rule, users, len(styles), [1])`, and measure them by
# `Outcome.of(lists, users, prepared.labels_for_choosing())`.
#
# </details>


# %% tags=["hide-cell"]
def raise_one(histories, plain, wish):
    return model.inject(histories, np.maximum(model.text_encoder.profiles(histories), wish))


users, paper = prepared.validation, fit_restyler(prepared, model, "one-hot-dial").steer
for name, rule in {"one-hot": paper, "raise one": raise_one}.items():
    lists = steering.steer(model.score, rule, users, len(styles), [1])
    found = Outcome.of(lists, users, prepared.labels_for_choosing())
    page.say(f"{name}: presence {found.presence.mean():.1%}, NDCG@20 {found.ndcg.mean():.3f}.")

# %% tags=["remove-cell"]
results.save(output_dir)

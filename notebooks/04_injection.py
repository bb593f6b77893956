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
# - steer a trained model, by changing its condition or by re-ranking its scores;
# - measure what steering gains and what it costs, and compare methods at equal gain;
# - test it on wishes that real customers made.
#
# **You need** [chapter 3](03_scr.ipynb). **Time:** about 90 minutes.
#
# ## Set-up

# %% tags=["parameters"]
data: str = "goodbooks,rent-the-runway"  # the first needs styles; rent-the-runway has real wishes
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

# %% tags=["build"]
import numpy as np
import pandas as pd
import torch
from torch.nn import functional as F

pd.set_option("display.precision", 3)

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from stylerec.book import chapter, explorers, page, plots, sentences
from stylerec.book.exercises import check
from stylerec.chapters import injection, lessons, style_lessons, wishes
from stylerec.chapters.steering import Outcome
from stylerec.data import load_all
from stylerec.evaluation import intervals
from stylerec.scr import feedback
from stylerec.scr.wishes import recent_counts, suitability

results = chapter.start(globals())
settings = results.settings
shop, *other_shops = shops = load_all(data, injection.TABLES)
prepared = injection.prepare(shop, settings)
models = injection.Models(prepared)  # chapter 3's: from the cache, or else trained here
lesson, note = style_lessons.styled(prepared)
taught = models if lesson is prepared else injection.Models(lesson)
model, users = taught.vaes[0], lesson.validation.at_most(1000)

# %% [markdown]
# ## The problem
#
# We start where chapter 3 ended: with a trained SCR, and some validation users. To *measure* a
# list's styles, we may use the labels of the training and validation items. The test items' labels
# stay hidden. There are as many test items as validation items, so we count each validation item's
# label twice, which estimates what all the labels would give. To *steer*, a method may use only the
# training items' labels, as a shop would use those that it has.

# %% tags=["data"]
weights = style_lessons.vae_weights(model)  # by layer, under the names of chapter 3's ClickVAE
shown, hidden = users.shown.matrix.toarray(), users.hidden.toarray()  # users × items, 0 or 1
own = model.text_encoder.profiles(users.shown.matrix)  # users × styles
styles, titles = lesson.styles, lesson.shop.titles()[lesson.train.items].to_numpy()
labels = lesson.labels_for_choosing()  # items × styles: 0, 1 or 2, for measuring
guesses = lesson.guesses.to_numpy()  # items × styles: chapter 3's chance of each style

# %% tags=["hide-input"]
names = lesson.shop.titles() + " [" + lesson.shop.column("styles").str.replace("|", ", ") + "]"
names = names.str.removesuffix(" []")[lesson.train.items].to_numpy()


def show_lists(lists):  # the first user's, by heading
    page.table(
        pd.DataFrame({head: names[items[0, :7]] for head, items in lists.items()}), index=False
    )


page.introduce(
    lesson.shop,
    note,
    "Here is the first user, not a chosen one. True styles are in square brackets.",
)
show_lists({"some of her items": np.flatnonzero(shown[0])[None]})

# %% [markdown]
# ## The idea, on a toy
#
# With three styles, take a reader whose own profile $s$ is (0.9, 0.1, 0.4), and who asks for the
# second. The paper's wanted profile $s'$ is **one-hot**: (0, 1, 0). The encoder gets $s$, and the
# decoder $s'$.
#
# $$\mu = \text{encoder}(\text{clicks},\, s) \qquad \text{scores} = \text{decoder}(\mu,\, s')$$
#
# Why should that work? In training the decoder was always told her styles, so the latent vector had
# no need to carry them, and the KL term charged for whatever it did carry. So we hope that $\mu$
# holds the *rest* of her taste: long books, say, or recent ones. That hope is only partly met. In
# chapter 3's experiment a stranger's profile did no harm, so $\mu$ does carry her styles. But a
# real profile is a gentle push, and a one-hot is far from any that the decoder has seen. On `goodbooks`,
# step 4 shows that half the push does much less than half as much.

# %% tags=["hide-input"]
boxes = {"her own profile\n(0.9, 0.1, 0.4)": (1.2, 1), "the wanted profile\n(0, 1, 0)": (3.6, 1)}
boxes |= {"her clicks": (0, 0), "encoder": (1.2, 0), "latent\nvector": (2.4, 0)}
boxes |= {"decoder": (3.6, 0), "a score for\neach item": (4.8, 0)}
page.figure(
    plots.diagram(boxes, [(0, 3), (1, 5), (2, 3), (3, 4), (4, 5), (5, 6)], learnt=[3, 5]),
    "Style injection. The blue networks are chapter 3's, unchanged. In training, the two profiles were "
    "always the same.",
    alt="Her clicks and profile enter the encoder; its output and the wanted profile, the decoder.",
)

# %% [markdown]
# ## Build it
#
# ### Step 1: encode with one profile, and decode with another
#
# These are chapter 3's two halves, as plain functions of the trained weights. The encoder runs
# once, as no wish changes it.


# %% tags=["build"]
def layer(name, inputs):
    return F.linear(inputs, weights[f"{name}.weight"], weights[f"{name}.bias"])


def encode(clicks, profile):  # users × items, and users × styles
    joined = torch.cat([F.normalize(torch.tensor(clicks)), torch.tensor(profile)], dim=1)
    return layer("to_latent", layer("from_clicks", joined).tanh()).chunk(2, dim=1)[0]  # μ alone


def decode(mu, profile):  # one profile for each user, or one for all
    profile = torch.tensor(profile).float().expand(len(mu), -1)
    inner = layer("from_latent", torch.cat([mu, profile], dim=1)).tanh()
    return layer("to_items", inner).numpy()  # users × items


def top_20(scores):
    return torch.tensor(np.where(shown > 0, -np.inf, scores)).topk(20).indices.numpy()


# %% [markdown]
# Our reader asks for a style from the middle of her profile: a plausible wish, but not her leading
# one. That profile comes from just five of her items, so another five could tell another story.

# %% tags=["build"]
ranked = np.argsort(-own[0])
favourite, wish = ranked[0], ranked[len(styles) // 2]
one_hots = np.eye(len(styles), dtype=np.float32)  # row n is the wish for style n
mu = encode(shown, own)
plain, injected = decode(mu, own), decode(mu, one_hots[wish])
print(f"She leans to {styles[favourite]}, and asks for {styles[wish]}.")

# %% tags=["hide-input"]
show_lists({"before": top_20(plain), f"after injecting {styles[wish]}": top_20(injected)})

# %% [markdown]
# Ask two things of the right-hand list. Does it have the style? And would you still know that it is
# hers?
#
# ### Step 2: profiles from a quiz, or from ratings
#
# Any profile can be injected, so each kind of feedback only has to be turned into one. A **quiz**
# sets the styles that she answered, from 1 ("not for me") to 5 ("love it"), and leaves the others.
# For **ratings**, we give the text encoder her best-rated items alone.

# %% tags=["data"]
loved = style_lessons.best_rated(lesson, users.shown.rows([0]))  # all her items, if none is rated
item_vectors = model.text_encoder.vectors  # items × the length of a word vector
reader = style_lessons.encoder_weights(model.text_encoder)  # its linear layers are 1, 3 and 5


# %% tags=["build"]
def from_quiz(profile, answers):  # answers: from a style's number to a score from 1 to 5
    profile = profile.copy()
    for style, answer in answers.items():
        profile[style] = (answer - 1) / 4
    return profile


def from_items(items):  # chapter 3's text encoder, on the mean of some items' vectors
    x = torch.tensor(item_vectors[items].mean(axis=0))
    for n in (1, 3):
        x = F.linear(x, reader[f"{n}.weight"], reader[f"{n}.bias"]).relu()
    return F.linear(x, reader["5.weight"], reader["5.bias"]).sigmoid().numpy()


wanted = {"her own": own[0], "one-hot": one_hots[wish]}
wanted |= {"quiz": from_quiz(own[0], {wish: 5, favourite: 2}), "ratings": from_items(loved[:5])}
table = pd.DataFrame(wanted, styles).T.iloc[:, [favourite, wish]].astype(float).round(2)
lists = [top_20(decode(mu, profile))[0] for profile in wanted.values()]
table.assign(new_in_her_top_20=[len(set(items) - set(lists[0])) for items in lists])

# %% [markdown]
# ### Step 3: measure the gain and the cost
#
# One list proves nothing, so every user asks for every style in turn. The paper judges the lists with
# its own text encoder. But then the model marks its own homework: if the encoder took every tale of
# knights for history, the decoder would learn the same mistake, and the two would agree. We have true
# labels, so we count.
#
# - **Presence** is the share of a list that has the style asked for. Its **lift** is the rise over
#   the plain lists: 1 means twice as much, and 3 means four times.
# - **NDCG** against all her hidden items says what the steering cost. As a share of the plain lists',
#   it is the **NDCG kept**.
# - **Style NDCG** is against only her hidden items *of that style*, where she has any. It asks
#   whether the romance that we added is her kind of romance.


# %% tags=["build"]
def ndcg(lists, right):  # one per user; NaN if she has no right answer
    credit, n_right = 1 / np.log2(np.arange(2, 22)), right.sum(axis=1).astype(int)
    ideal = np.r_[np.nan, credit.cumsum()][np.minimum(n_right, 20)]
    return np.take_along_axis(right, lists, axis=1) @ credit / ideal


def measure(scores_for):  # a function from a style's number to scores, users × items
    rows = []
    for style in range(len(styles)):
        lists, has = top_20(scores_for(style)), labels[:, style]
        found = {"presence": has[lists].mean(axis=1), "NDCG": ndcg(lists, hidden)}
        rows.append(pd.DataFrame(found | {"style NDCG": ndcg(lists, hidden * (has > 0))}))
    return pd.concat(rows).groupby(level=0).mean().mean()  # over her styles, then over users


before, after = measure(lambda style: plain), measure(lambda style: decode(mu, one_hots[style]))
print(f"lift {after['presence'] / before['presence'] - 1:.2f}")
print(f"NDCG kept {after['NDCG'] / before['NDCG']:.2f}")
pd.DataFrame({"plain": before, "one-hot": after})

# %% [markdown]
# ### Step 4: a strength
#
# A shop will want to say *how much*. Any method gets a **strength** if we interpolate between the
# plain scores and its own. At 0 nothing changes, 1 is the method as it stands, and 2 doubles its
# change.
#
# $$\text{scores} = \text{plain} + \text{strength} \times (\text{steered} - \text{plain})$$


# %% tags=["build"]
def curve(plain, steered_for, strengths=(0, 0.5, 1, 1.5, 2.5)):
    changes = [steered_for(style) - plain for style in range(len(styles))]
    found = {s: measure(lambda style, s=s: plain + s * changes[style]) for s in strengths}
    return pd.DataFrame(found).T.rename_axis("strength")


curves = {"one-hot": curve(plain, lambda style: decode(mu, one_hots[style]))}
curves["one-hot"]

# %% [markdown]
# **Try it** on six users. A strength of 1 is the paper's injection.

# %% tags=["hide-input"]
readers = users.shown.rows(np.arange(6))
explorers.injection(model, readers, styles, lesson.shop.titles(), lesson.labels)

# %% [markdown]
# ### Step 5: the obvious rival
#
# **Re-ranking** keeps the plain scores, and adds a bonus to each item for its chance of having the
# style. It needs no conditional model, only chapter 3's guesses, which saw no label that was kept
# back. The 3 merely sets what a strength of 1 means.

# %% tags=["build"]
curves["rerank"] = curve(plain, lambda style: plain + 3 * guesses[:, style])
curves["rerank"]

# %% [markdown]
# ### Step 6: compare at equal presence
#
# Any method can buy presence with relevance, and a strength of 1 means something different for
# each. So pick one presence, and read every curve there, by joining its points with straight lines.


# %% tags=["build"]
def at_presence(curve, target):
    rising = curve.loc[: curve["presence"].idxmax()].reset_index()  # too much strength can lower it
    return rising.apply(lambda column: np.interp(target, rising["presence"], column))


target = after["presence"]  # what the paper's method reaches
pd.DataFrame({name: at_presence(curves[name], target) for name in curves}).T

# %% [markdown]
# ## Check it
#
# The library has its own injection, quiz and measures. They must agree with ours.

# %% tags=["check"]
histories = users.shown.matrix
np.testing.assert_allclose(injected, model.inject(histories, one_hots[wish]), atol=1e-3)
theirs = feedback.from_quiz(own[0], styles, {styles[wish]: 5, styles[favourite]: 2})
np.testing.assert_allclose(wanted["quiz"], theirs)
theirs = model.text_encoder.predict(item_vectors[loved[:5]].mean(axis=0, keepdims=True))
np.testing.assert_allclose(wanted["ratings"], theirs[0], atol=1e-4)

its = Outcome.of(
    injection.lists_of(next(taught.restylers("one-hot-dial")), users, [1]), users, labels
)
theirs = [its.presence.mean(), np.nanmean(its.ndcg), its.style_ndcg_by_user().mean()]
np.testing.assert_allclose(after, theirs, atol=2e-3)
print("The injected scores, both profiles and all three measures agree with the library's.")

# %% [markdown]
# The library scores a few hundred users at a time, and keeps only their lists. So its memory does not
# grow with users × items, as ours does.
#
# ## Judge it
#
# The paper's headline is that an injected style's presence rises by 133% on average. For that claim
# we use its own measure, on the test users: the text encoder reads five items from each injected
# list, and we compare the asked-for style's entry with the one in her own profile.

# %% tags=["hide-input"]
if lesson is not prepared:
    page.introduce(shop)
test = prepared.test
runs = injection.plain_and_injected(prepared, models.vaes)
theirs, read = injection.read_back(models.vaes, test, runs["one-hot"])
pair = read.diagonal(axis1=0, axis2=2), theirs  # each is users × styles
rise = intervals.bootstrap(lambda new, old: (new.mean(axis=0) / old.mean(axis=0)).mean() - 1, *pair)
pooled = intervals.bootstrap(lambda new, old: new.mean() / old.mean() - 1, *pair)
for reading, found in {"mean of the rises": rise, "rise in the mean": pooled}.items():
    results.put(shop.name, "one-hot", "presence-lift", found, f"by the text encoder, {reading}")
claim = (
    "injection raises presence by 133%, as the text encoder sees it (we take the mean of the styles' "
    f"rises; the rise in their mean is {pooled.value:+z.0%})"
)
page.verdict(results, shop, claim, 1.33, rise, "+.0%")

# %% tags=["hide-input"]
truth = prepared.labels.to_numpy()
shares = {
    name: Outcome.of(lists, test, truth).presence.mean(axis=0) for name, lists in runs.items()
}
shares = 100 * pd.DataFrame(shares, prepared.styles).sort_values("one-hot")
axes = shares.plot.barh(color=[*map(plots.colour_of, shares)], width=0.75)
axes.set(xlabel="% of the top 20 that truly has the style")
page.figure(
    axes,
    f"Counted by the true labels, the requested style fills {shares['plain'].mean():.0f}% of a plain "
    f"list and {shares['one-hot'].mean():.0f}% of an injected one. The paper's measure can rise less, "
    "since it asks whether any of five items has the style, which is often true already.",
    alt="For each style, a bar for its share of plain lists and a bar for its share after injection.",
)

# %% [markdown]
# The paper gives no formula for its average, hence the two figures. If one style goes from 2% to 6%
# and another from 30% to 36%, the mean of the rises is 110%, but their mean rises by 31%.
#
# That success rests on two choices that we made in the library's decoder: dropout spares the
# profile, and the profile's weights learn at the *outer* layers' rate. Without them, [the companion
# page](04_injection_further.ipynb#does-an-opposed-style-fall-back) finds that injection does almost
# nothing. Chapter 3's plain `ClickVAE` has only the first. To steer it, give the profile its own
# `nn.Linear` into the decoder's hidden layer, and put that among the outer weights.
#
# ## Improve it
#
# Re-ranking works on *any* model's scores, so use the best that we have. On `goodbooks`, that was not
# SCR.
#
# There is also another way to re-rank, for a customer who wants *only* that style. Read her score
# for item $i$ as the chance that she picks it. Suppose that the fit of an item to a wish is the
# same for everyone. Then Bayes' rule says to *multiply*:
#
# $$P(i \mid \text{her}, \text{wish}) \;\propto\; P(i \mid \text{her}) \times P(\text{wish} \mid i)$$
#
# Here are three books, for a reader who asks for romance.
#
# | | Her score | Chance of romance | Score + chance | Score × chance |
# |---|---|---|---|---|
# | a thriller that she would love | 0.8 | 0.05 | 0.85 | 0.04 |
# | a romance that suits her | 0.1 | 1 | 1.1 | 0.1 |
# | a romance that does not | 0 | 1 | 1 | 0 |
#
# A bonus lifts both romances above the thriller. The product lifts only the one that suits her. A
# product is a sum of logarithms, so our `curve` still serves. Two small floors keep the logarithms
# finite, and allow for wrong guesses.

# %% tags=["data"]
ease, trimmed = (taught.linear[name].score(histories) for name in ("ease", "ours"))  # users × items


# %% tags=["build"]
def relative(scores):  # a long history has larger scores, so measure them by her best 20
    best = np.partition(scores, -20, axis=1)[:, -20:].clip(min=0).mean(axis=1, keepdims=True)
    return scores / np.maximum(best, 1e-9)


added, logs = relative(ease), np.log(relative(trimmed).clip(min=0) + 0.05)
curves["EASE + bonus"] = curve(added, lambda style: added + guesses[:, style])
curves["trimmed EASE × guess"] = curve(logs, lambda style: logs + np.log(guesses[:, style] + 0.1))
pd.DataFrame({name: at_presence(curves[name], target) for name in curves}).T

# %% tags=["check"]
ours = logs + np.log(guesses[:, wish] + 0.1)
np.testing.assert_allclose(
    ours, next(taught.restylers("ours")).score(histories, styles[wish]), atol=1e-4
)
print("The product agrees with the library's.")

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.4), sharex=True)
looks = plots.lines(["one-hot", "rerank", "rerank-ease", "ours"]).values()
for panel, name in zip(panels, ["NDCG", "style NDCG"], strict=True):
    for (method, points), look in zip(curves.items(), looks, strict=True):
        panel.plot(points["presence"], points[name], label=method, **look)
    panel.axvline(target, color=plots.GREY, linestyle=":")
    panel.set(xlabel="presence", ylabel=name, ylim=0)
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
page.figure(
    figure,
    "The trade-off, on validation. Each line is one method, at strengths from 0 to 2.5. Higher is "
    "better, and the dotted line marks the presence of the paper's method.",
    alt="Two panels of four curves: NDCG, and style NDCG, against the presence of the style.",
)
show_lists({"one-hot": top_20(injected), "trimmed EASE × guess": top_20(ours)})

# %% [markdown]
# Now the test. Each strength is set on validation, for one common lift. `one-hot` is the paper's
# method as it stands, and `one-hot-dial` the same with a strength. `rerank-ease` is EASE with a
# bonus, and `ours` is the product.

# %%
swept = injection.compare(models, results)

# %% tags=["hide-input"]
page.say(*sentences.about_strengths(swept))
for other in [other for other in other_shops if not wishes.has_wishes(other)]:
    its = injection.Models(injection.prepare(other, settings.for_others))
    page.introduce(other, *sentences.about_strengths(injection.compare(its, results)))
headline = ["presence-lift", "ndcg-kept", "style-ndcg"]
page.figure(
    plots.intervals(results.frame(shop.name, "").query("model != 'plain'"), headline, ["ours"]),
    f"The test users of {shop.name}, judged by the true labels. The lift and the NDCG kept are measured "
    "against SCR's plain lists, so a better model can keep more than 1. Lines are 95% bootstrap "
    f"intervals over users; the methods on SCR are means over {page.count(n_seeds, 'seed')}.",
    alt="A dot and an interval for each method on three measures, with the value above each dot.",
)
pairs = [("rerank", "one-hot-dial"), ("rerank-ease", "rerank"), ("ours", "rerank-ease")]
for pair in [pair for pair in pairs if pair[0] in swept.strengths]:
    gaps = {m: results.difference(shop.name, *pair, m) for m in ("style-ndcg", "ndcg@20")}
    page.say(*(page.compare(*pair, metric, gap) for metric, gap in gaps.items()))

# %% [markdown]
# The two measures can disagree, because they imagine different customers. If she wants *only*
# romance today, go by style NDCG. If she wants her usual list with some romance in it, go by NDCG.
# And `ours` differs from `rerank-ease` in both its model and its rule, so [the companion
# page](04_injection_further.ipynb#the-model-or-the-product) tries all four pairings.
#
# ## A test on real wishes
#
# So far nobody has really asked for a style: we pretended that everyone did. But each of Rent the
# Runway's rentals states its **occasion**, such as a wedding or work. Take that as her wish, and
# what she rented as the right answer. As in chapter 1, we split by time.

# %% tags=["data"]
rented = lessons.rentals(shops)
page.introduce(rented.shop, rented.note)
log, (start, _) = rented.table, rented.dates
past = log[log["timestamp"] < start]  # a row for each rental of the training period
past[["timestamp", "title", "occasion"]].tail(3)

# %% [markdown]
# The simple answer is to show recent best-sellers *for that occasion*. But that splits a few recent
# rentals among all the occasions. So we try the same product as before. What is popular changes
# fast, so take $P(i)$ from recent rentals, for any occasion. What a gown is *for* hardly changes,
# so take $P(\text{wish} \mid i)$ from all time. A **prior** of five imaginary rentals, shared among
# the occasions as the whole shop's are, stops one wedding from making a wedding dress.

# %% tags=["build"]
age = (past["timestamp"].max() - past["timestamp"]) / pd.Timedelta(days=1)
ever = pd.crosstab(past["occasion"], past["item_id"])  # occasions × garments
recent = pd.crosstab(past["occasion"], past["item_id"], 0.5 ** (age / 60), aggfunc="sum").fillna(0)

usual = ever.sum(axis=1) / len(past)  # each occasion's share of all the rentals
suits = ever.add(5 * usual, axis=0) / (ever.sum() + 5)  # P(wish | garment); columns add up to 1
for_wish = suits * recent.sum()  # occasions × garments; a rental counts half after 60 days

kinds = past.groupby("item_id")["title"].first()
best = {name: kinds[row.nlargest(4).index].to_numpy() for name, row in for_wish.iterrows()}
pd.DataFrame(best, ["first", "second", "third", "fourth"]).T

# %% tags=["check"]
all_time, lately = (recent_counts(past, ever.columns, ever.index, days) for days in (np.inf, 60))
np.testing.assert_allclose(
    for_wish, suitability(all_time, 5) * lately.sum(axis=0), rtol=1e-3, atol=1e-6
)
print("The scores for each occasion agree with the library's.")

# %% [markdown]
# `wish-ndcg` is NDCG@20 against what she rented for that occasion. All that a model knows of a
# garment comes from earlier rentals. Half-lives and priors are chosen on validation. SCR keeps
# chapter 3's settings and has one seed, so read it as a first try, and not as the method's best.
# Garments have no text, so it reads each one's category and its shares of the occasions, and a
# garment's style is the occasion that it is most unusually often rented for. For a new customer it
# encodes a row of zeros.
#
# | Model | What it is |
# |---|---|
# | `plain` | the best that ignores the wish: recent best-sellers, or chapter 1's winner |
# | `one-hot` | the paper's method, with the occasions as its styles |
# | `seasonal-one-hot` | the same, times chapter 1's trend, since the others know the date |
# | `wish-popularity` | recent best-sellers for that occasion |
# | `ours` | the product above |

# %% tags=["hide-input"]
for other in filter(wishes.has_wishes, shops):
    wishes.compare(other, settings, results)
    found = results.frame(other.name).query("metric == 'wish-ndcg'")
    found = found.assign(metric=found["setting"])
    page.figure(
        plots.intervals(found, found["metric"].unique(), ["ours"]),
        f"wish-ndcg in the test period of {other.name}, with 95% intervals over customers. The panels "
        "have different scales.",
        alt="A dot and an interval for each model, for new and for returning customers.",
    )
    for group in found["metric"].unique():
        page.say(*sentences.about_wishes(results, other.name, group))
if not any(map(wishes.has_wishes, shops)):
    page.say("That test needs rent-the-runway, which this run does not name.")

# %% [markdown]
# On Rent the Runway, knowing the wish is worth a great deal, and plain counting collects it: our
# product loses to `wish-popularity` for new customers, and only ties with it for returning ones.
# Start with counting. The paper's method as it stands is not clearly better than ignoring the wish,
# and a trend mends only part of that.
#
# ## Where it fails
#
# - **Injection needs a history and a settled catalogue.** Most renters come once, and the stock turns
#   over. A VAE has little to encode then, and counting is hard to beat.
# - **A log cannot judge a change of taste.** We score relevance by what she *did* choose, while
#   steering exists for what she has not chosen yet. Only a live test can say whether she likes it.
# - **Do not count on a graceful failure.** The paper says that a style opposed to hers does not
#   take, and leaves her list alone. [The companion page](04_injection_further.ipynb) tests that,
#   with its claim of diversity and three more ways to steer.
#
# ## Common mistake: comparing at different strengths
#
# Suppose that we set each strength by feel, gently for one method and firmly for another, and then
# reported only the relevance.

# %%
by_feel = {"one-hot": 0.5, "rerank": 2.5}
rows = {f"{name} at {strength}": curves[name].loc[strength] for name, strength in by_feel.items()}
pd.DataFrame(rows).T[["NDCG", "presence"]]

# %% [markdown]
# The first column alone crowns whichever method steered less, and doing nothing at all would beat
# both. Only the second column gives that away.
#
# ## On your own shop
#
# Given [your own folder](../book/appendix/your-data.md), the chapter ends by making a list for each
# user in each style. It takes the method with the best validation `style-ndcg` at the common lift,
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
# - Try the obvious rivals first: re-rank your best model, or count what sold for that wish.
# - If customers state their wishes, log them. They are the only right answers to test against.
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
# that lies `strength` of the way from her own to the one-hot for `style`. (Step 4's dial mixes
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
# her target. If the first already does, return that one. She may also ask for too much.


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
# One-hot injection wipes out her other styles. Try a rule that sets the wanted style to 1, and leaves
# the rest of her profile alone. Does it keep more NDCG than one-hot, *at equal presence*?
#
# <details><summary>Hint</summary>
#
# `np.maximum(own, one_hots[style])` is the profile. Give it to `decode`, inside `curve`. It may not
# reach `target`, so read both curves with `at_presence` at a presence that it does reach.
#
# </details>

# %% tags=["hide-cell"]
gentle = curve(plain, lambda style: decode(mu, np.maximum(own, one_hots[style])))
reach = min(target, gentle["presence"].max())
both = {"one-hot": curves["one-hot"], "raise one": gentle}
pd.DataFrame({name: at_presence(points, reach) for name, points in both.items()}).T

# %% tags=["remove-cell"]
results.save(output_dir)

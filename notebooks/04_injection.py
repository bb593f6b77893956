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
# The last chapter's model takes a style profile as an input, twice. **Style injection**
# ([Iqbal, Aryafar and Anderton, 2019](https://arxiv.org/abs/1907.12388)) gives the encoder her real
# profile, and tells the decoder a different one. The hope is that the code keeps who she is, while
# the new profile changes the style. Nothing is retrained.
#
# **You will learn to**
#
# - steer a trained model by changing its condition;
# - measure both what steering gains and what it costs;
# - notice when a model is marking its own homework.
#
# **You need** chapter 3. **Time:** about 25 minutes.
#
# ## Set-up
#
# The first cell holds everything that you can change when you re-execute the chapter.

# %% tags=["parameters"]
data: str = "goodbooks"  # names or folders, comma-separated; the first is walked through
seed: int = 0  # fixes the split and the first model
n_seeds: int = 3  # how many trained models are steered
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/04_injection"  # where metrics.csv goes
min_items: int = 15  # users with fewer items are left out
min_users: int = 30  # items with fewer users are left out
labelled_share: float = 0.2  # the share of items whose styles the model may see
word2vec: str = ""  # a file of pre-trained word vectors; empty trains them on the items' texts
epochs: int = 20  # passes of the click VAE over the training users

# %% tags=["hide-input"]
from functools import partial

import numpy as np
import pandas as pd

from stylerec import chapter, page, plots
from stylerec.cache import cached
from stylerec.data import load_all
from stylerec.evaluation.intervals import paired_lift
from stylerec.recommenders.base import top_lists
from stylerec.scr.data import prepare_styles
from stylerec.scr.injection import Outcome, measure, rerank
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder

results = chapter.start(globals())
shop, *other_shops = load_all(data)

# %% [markdown]
# These are chapter 3's models. They come from the cache if that chapter has been executed, and are
# trained here if not.


# %%
def trained(shop):
    study = prepare_styles(shop, min_items, min_users, labelled_share, seed)
    users, models = study.users, []
    inputs = (users.train.matrix, study.item_vectors(word2vec, seed), study.labels_of("train"))
    for n in range(n_seeds):
        encoder = cached(TextEncoder(seed=seed + n, device=device).fit, *inputs)
        vae = SCR(encoder, epochs=epochs, seed=seed + n, device=device)
        models.append(cached(vae.fit, users.train, users.validation))
    page.introduce(shop, f"We steer the lists of its {len(users.test):,} test users.")
    return study, models


study, models = trained(shop)
model, styles = models[0], study.styles

# %% [markdown]
# ## The idea: tell the decoder something else
#
# This is the whole method. The encoder gets `own_style`, and the decoder gets `wanted_style`.

# %%
page.source(SCR.inject)

# %% [markdown]
# The paper's choice of wanted profile is **one-hot**: 1 for the style asked for, and 0 for all the
# rest. With three styles, a reader whose own profile is (0.9, 0.1, 0.4) and who asks for the second
# is decoded as (0, 1, 0). A first check: if we inject her own profile, nothing should change.

# %%
reader = study.users.validation.shown.rows([0])
own = model.encoder.profiles(reader.matrix)
change = np.abs(model.inject(reader.matrix, own) - model.score(reader.matrix)).max()
page.say(f"Injecting her own profile moves her scores by at most {change:g}.")


# %%
def one_hot(model, histories, style):
    wanted = np.zeros(model.n_styles)
    wanted[style] = 1
    return model.inject(histories, wanted)


# %% [markdown]
# ## One reader, before and after
#
# We take the first validation user, not a flattering one, and ask for the style that is third in
# her profile: a plausible wish, but not what she reads most.

# %% tags=["hide-input"]
order = np.argsort(-own[0])
wish = order[min(2, len(styles) - 1)]
page.say(
    f"Her leading style is {styles[order[0]]} ({own[0, order[0]]:.2f}). She asks for",
    f"{styles[wish]} ({own[0, wish]:.2f}). Each item's true styles are in square brackets.",
)
names = shop.titles() + " [" + shop.column("styles").str.replace("|", ", ") + "]"
scorers = {
    "before": model.score,
    f"after injecting {styles[wish]}": partial(one_hot, model, style=wish),
}
lists = {name: top_lists(score, reader, 8).set_index("rank") for name, score in scorers.items()}
shown = pd.DataFrame({name: top["item_id"].map(names) for name, top in lists.items()})
page.table(shown.replace(r" \[\]$", "", regex=True).reset_index(), index=False)

# %% [markdown]
# One list proves nothing. So we ask every test user's list for every style in turn, and record what
# happens to the top 20. A `plain` list ignores the request.


# %%
def plain(model, histories, style):
    return model.score(histories)


def outcome(steer, models, users, labels):
    runs = [measure(partial(steer, m), users, np.asarray(labels), m.encoder) for m in models]
    return Outcome._make(np.mean(by_seed, axis=0) for by_seed in zip(*runs, strict=True))


before = outcome(plain, models, study.users.test, study.labels)
after = outcome(one_hot, models, study.users.test, study.labels)

# %% [markdown]
# ## The paper's measure
#
# The paper draws five items from each injected list and gives them to the model's own text encoder,
# as if they were a user's history. It then subtracts the user's own profile. This is its Figure 6,
# on our data.

# %%
own_profiles = np.mean([m.encoder.profiles(study.users.test.shown.matrix) for m in models], axis=0)
shift = (after.profile - own_profiles[:, None, :]).mean(axis=0)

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
# The paper's headline is that the injected style's presence rises by 133%. It gives no formula. We
# take the mean of the injected style's entry after injection, over its mean in the users' own
# profiles, minus 1.

# %%
injected_entry = after.profile.diagonal(axis1=1, axis2=2)
own_measure = paired_lift(injected_entry.mean(axis=1), own_profiles.mean(axis=1))
results.put(shop.name, "one-hot", "presence-lift", own_measure, "by the text encoder")
claim = "injection raises a style's presence by 133%, as the text encoder sees it"
page.verdict(results, shop, claim, 1.33, own_measure, "+.0%")

# %% [markdown]
# ## An independent measure
#
# In that test the model marks its own homework. If the text encoder mistook every tale of knights
# for history, the decoder would learn the same mistake, and the two would agree. We have the true
# labels that were kept back, so we can simply count.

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
# ## The obvious rival
#
# There is a much simpler way to get more romance: keep the plain scores, and give a bonus to items
# that the text encoder thinks are romance. It needs no conditional model, and like injection it
# never sees the labels that were kept back.

# %%
page.source(rerank)

# %% [markdown]
# Any method can raise presence by ignoring the user, so presence alone settles nothing. We report
# two numbers, and a good method has both high.
#
# - `presence-lift`: the style's true share of the steered lists, over its share of the plain ones,
#   minus 1. A lift of 1 means twice as much.
# - `ndcg-kept`: the steered lists' NDCG@20 over the plain lists'. At 1, steering cost nothing.
#
# To be fair to both, we give re-ranking the weight at which its presence equals injection's. We
# find that weight on the validation users, with only the validation items' labels.


# %%
def reranker(weight):
    return lambda m, histories, style: rerank(m, weight, histories, style)


def matching_weight(study, models, weights=(0, 1, 2, 3, 5, 8, 16)):
    setting = (models[:1], study.users.validation, study.labels_of("validation"))
    presences = [outcome(reranker(w), *setting).presence.mean() for w in weights]
    return np.interp(outcome(one_hot, *setting).presence.mean(), presences, weights)


weight = matching_weight(study, models)
reranked = outcome(reranker(weight), models, study.users.test, study.labels)


# %% tags=["hide-input"]
def evaluate(name, before, steered):
    for method, found in steered.items():
        lift = paired_lift(found.presence.mean(axis=1), before.presence.mean(axis=1))
        change = paired_lift(found.ndcg.mean(axis=1), before.ndcg.mean(axis=1))
        results.put(name, method, "presence-lift", lift)
        results.put(name, method, "ndcg-kept", change._make(1 + np.array(change)))
        results.add(name, method, "ndcg@20", found.ndcg.mean(axis=1))


evaluate(shop.name, before, {"one-hot": after, "rerank": reranked})
for other in other_shops:
    more, fitted = trained(other)
    on_test = partial(outcome, models=fitted, users=more.users.test, labels=more.labels)
    rival = reranker(matching_weight(more, fitted))
    evaluate(other.name, on_test(plain), {"one-hot": on_test(one_hot), "rerank": on_test(rival)})

# %% tags=["hide-input"]
page.figure(
    plots.intervals(results.frame(shop.name, ""), ["presence-lift", "ndcg-kept"], ["one-hot"]),
    f"Injection against re-ranking with weight {weight:.1f}, on the test users of {shop.name}. Lines "
    f"are 95% bootstrap intervals over users, after averaging {page.count(n_seeds, 'seed')}.",
    alt="A dot and an interval for injection and for re-ranking. The table gives the values.",
)
page.results_table(results.frame(setting=""))
gap = results.difference(shop.name, "one-hot", "rerank", "ndcg@20")
page.say(page.compare("one-hot", "rerank", "ndcg@20", gap))

# %% [markdown]
# ## Where it fails
#
# The code $z$ was computed from the user's clicks, so it already carries her styles. Nothing in the
# loss forces the decoder to take the style from the profile *instead*, and it may well prefer the
# code. If so, injection will strengthen a taste that she has more easily than create one. We sort
# the requests by how much of the style her plain list already held.

# %% tags=["hide-input"]
cases = pd.DataFrame({"plain": before.presence.ravel(), "one-hot": after.presence.ravel()})
cases["rerank"] = reranked.presence.ravel()
bands = ["none", "up to 10%", "10 to 30%", "over 30%"]
groups = cases.groupby(pd.cut(cases["plain"], [-1, 0, 0.1, 0.3, 1], labels=bands), observed=True)
summary = groups.mean().map("{:.1%}".format).assign(requests=groups.size().map("{:,}".format))
page.table(summary.rename_axis("style in her plain list").reset_index(), index=False)
page.say("The middle columns give the style's mean share of the top 20 under each method.")

# %% [markdown]
# Look at the first row: those are the customers who ask for something new. The paper saw lists
# that stay unchanged, and calls that a graceful fallback. To the customer it is a quiz that did
# nothing.
#
# ## Take-aways
#
# - A condition with a meaning is a dial that you can turn after training.
# - Do not let a model judge its own output when true labels can be had.
# - Steering trades relevance for presence. Compare methods at equal presence.
# - Try the obvious rival first. A bonus on the scores is a few lines of code.
#
# ## Exercises
#
# **1.** One-hot injection wipes out her other styles. Write a gentler rule that sets the wanted
# style to 1 and leaves the rest of her profile alone. Compare the two on the validation users.


# %% tags=["hide-cell"]
def raise_one(model, histories, style):
    wanted = model.encoder.profiles(histories)
    wanted[:, style] = 1
    return model.inject(histories, wanted)


for rule in (plain, raise_one, one_hot):
    found = outcome(rule, [model], study.users.validation, study.labels)
    page.say(
        f"{rule.__name__}: presence {found.presence.mean():.1%}, NDCG@20 {found.ndcg.mean():.3f}."
    )

# %% [markdown]
# **2.** A style's share goes from 2% to 6% of the list, and another's from 30% to 36%. What is the
# mean of the two lifts, and what is the lift of the mean? Which does this chapter report?

# %% tags=["hide-cell"]
old, new = np.array([0.02, 0.30]), np.array([0.06, 0.36])
page.say(
    f"The mean of the lifts is {(new / old - 1).mean():+.0%}, which the rare style dominates.",
    f"The lift of the mean, which we report, is {new.mean() / old.mean() - 1:+.0%}.",
)

# %% tags=["remove-cell"]
results.save(output_dir)

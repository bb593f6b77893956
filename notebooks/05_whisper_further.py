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
# # Further: taking Whisper apart
#
# This optional page goes on from [chapter 5](05_whisper.ipynb). It trains Whisper on all the pairs,
# changes one thing at a time, builds a larger search, and rebuilds the paper's human study.
# Fine-tuning is slow on a CPU, so the trials that repeat it many times wait for `slow_trials`.
#
# Where a figure has several panels, read each one's own axes: their scales usually differ.
#
# ## Set-up

# %% tags=["parameters"]
data: str = "fashion-iq,amazon-clothing,rotten-tomatoes"  # the first is taken apart
seed: int = 0  # fixes the split and the first model
n_seeds: int = 1  # how many times each model is trained, unless it fine-tunes the encoder
device: str = "auto"  # auto, cpu or cuda
output_dir: str = "outputs/05_whisper_further"  # where metrics.csv and the rating sheet go
encoder: str = "auto"  # a hub name or a folder; auto is a MiniLM that can read your script
whisper_encoder: str = ""  # the one that Whisper fine-tunes; empty takes a copy of `encoder`
keywords: str = ""  # the categories that Whisper highlights; empty takes our list of clothes
epochs: int = 20  # WhisperLite's passes over the training pairs
whisper_epochs: int = 2  # and Whisper's
slow_trials: str = "no"  # yes trains Whisper until it settles, also on noise and reviews
large_on: int = 2  # how many of the data sets get ours-large
graded: str = "home-depot"  # a name or folder whose requests have grades; empty skips it
n_rated: int = 10  # requests on the rating sheet; each gives six lists
ratings: str = ""  # a folder of filled-in rating sheets, one for each rater

# %% tags=["hide-input"]
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from stylerec.book import chapter, page, plots
from stylerec.chapters import whisper
from stylerec.chapters.exports import write_csv
from stylerec.chapters.sheets import read_sheets
from stylerec.data import load, load_all
from stylerec.data.clicks import select_entries
from stylerec.errors import check_name
from stylerec.evaluation import intervals
from stylerec.pretrained import model_label
from stylerec.whisper import raters
from stylerec.whisper.keywords import CATEGORIES, highlight
from stylerec.whisper.pairs import split_requests
from stylerec.whisper.study import BASELINES

# %% tags=["hide-input"]
results = chapter.start(globals())
settings = results.settings
check_name(slow_trials, ["yes", "no"], "slow_trials")
is_slow = slow_trials == "yes"
towers = ["whisper"] * is_slow + ["whisper-lite"]  # for the noise, and the other data sets
MOST_DOUBLINGS = 3 if is_slow else 0
shops = load_all(data)

# %% tags=["hide-input"]
prepared = {shop.name: whisper.prepare(shop, settings) for shop in shops}
splits = {name: its.split for name, its in prepared.items()}
shop, first = shops[0], shops[0].name
page.introduce(
    shop,
    f"The split is the chapter's, and the encoder is {model_label(prepared[first].study.encoder)}.",
    f"A fine-tuned model has one seed, and the other models {page.count(n_seeds, 'seed')}. An",
    "interval covers the luck of the test requests, and not that of the seed.",
)

# %% [markdown]
# Most experiments below are one call of `trial`, which fits a model and records its test scores
# under a label. Before we say that a claim about Whisper against WhisperLite holds or fails,
# neither may be cut short. So `settle` doubles a model's epochs until validation stops improving,
# and says whether it did stop.


# %%
def trial(name, model, label=None, train=None, **changes):
    its = whisper.trained_on(prepared[name], train) if train else prepared[name]
    whisper.record(
        its, results, label or model, runs := whisper.fit_runs(its, model, **changes), [10]
    )
    return runs[0]


def settle(name, model, label, train=None):
    its = whisper.trained_on(prepared[name], train) if train else prepared[name]
    run, has_settled = whisper.fit_until_settled(its, model, MOST_DOUBLINGS)
    whisper.record(its, results, label, [run])
    return run, has_settled


# %% tags=["hide-input"]
def both_protocols(name, labels):
    rows = results.frame(name).query("model in @labels and setting in ['', 'list of two']")
    rows = rows.assign(metric=rows["metric"].replace("precision@1", "precision@1 of two"))
    return rows.sort_values("model", key=lambda models: models.map(labels.index), kind="stable")


def compare(name, model, rival):
    on_two = results.difference(name, model, rival, "precision@1", "list of two")
    whole = results.difference(name, model, rival, "recall@10")
    page.say(
        page.compare(model, rival, "recall@10", whole), f"On lists of two it is {on_two:+.3f}."
    )


# %% [markdown]
# ## WhisperLite's loss
#
# An **ablation** removes or swaps one part and keeps the rest. We keep each term of the loss alone,
# and then swap the batch's hundreds of negatives for one random one. With one seed, a small gap may
# be the luck of training even if its interval leaves out zero. Raise `n_seeds` before you rely on
# it.

# %%
variants = {
    "whisper-lite": {},
    "lite, yes-or-no only": {"contrastive": 0},
    "lite, contrastive only": {"yes_no": 0},
    whisper.ONE_NEGATIVE: {"negatives": "random"},
}
fitted = {
    label: trial(first, "whisper-lite", label, **change) for label, change in variants.items()
}

# %% tags=["hide-input"]
page.results_table(both_protocols(first, list(variants)))
for label in list(variants)[1:]:
    compare(first, label, "whisper-lite")

# %% [markdown]
# ## Whisper on all the pairs
#
# The library's Whisper is the chapter's, with one more step. It **highlights** the clothing
# categories in a request, to draw the model's attention to the kind of garment. The paper does not
# say how, so we put brackets round them.

# %%
page.say(highlight("Two dresses and a warm jacket, please", keywords or CATEGORIES))

# %% [markdown]
# Whisper differs from WhisperLite in three ways at once: its encoder is fine-tuned, its towers are
# LSTMs, and its loss has one easy negative. To tell them apart, we also give it InfoNCE with in-batch
# negatives, and change nothing else. With `slow_trials`, we turn its highlighting off too.

# %%
variants = {"whisper": {}, "whisper, contrastive": {"loss": "contrastive", "negatives": "in-batch"}}
if is_slow:
    variants["whisper, no highlighting"] = {"keywords": ""}
fitted |= {label: trial(first, "whisper", label, **change) for label, change in variants.items()}
fitted |= {model: trial(first, model) for model in (*BASELINES, "ours")}
train = splits[first].train

# %% tags=["hide-input"]
rows = both_protocols(first, ["bm25", "zero-shot", *variants, "whisper-lite"])
page.figure(
    plots.intervals(rows, ["recall@10", "precision@1 of two"], ["whisper"]),
    f"Whisper on {first}, on the whole catalogue and on lists of two. Each panel has its own scale. "
    "Lines are 95% bootstrap intervals over test requests.",
    alt="A dot and an interval for each model, under two protocols.",
)
curve = " and ".join(f"{mrr:.4f}" for mrr in fitted["whisper"].validation_mrr)
marked = np.mean([highlight(text, keywords or CATEGORIES) != text for text in train.requests])
page.say(
    f"After each epoch, Whisper's validation MRR was {curve}. Highlighting marks a word in",
    f"{marked:.0%} of the training requests.",
)
compare(first, "whisper", "bm25")
for label in list(variants)[1:]:
    compare(first, label, "whisper")
compare(first, "whisper, contrastive", "whisper-lite")
if results.get(first, "whisper, contrastive", "recall@10", "minus whisper-lite").low > 0:
    page.say(
        "So with the same encoder, towers and epochs, another loss and its negatives put it ahead."
    )

# %% [markdown]
# Whisper's loss asks only for rough sorting, so look at where it stands against BM25 in each panel.
#
# ## The paper's protocol: short lists
#
# The paper does not say how many candidates it ranks. Its random baseline puts a right item first
# half the time, and its recall suggests one or two right items a list. We try a list of two, and a
# list of ten, each with one right item.
#
# `precision@k` is the share of the top k places that hold a right item. With one right item it is
# just `recall@k` divided by k, so it usually *falls* as k grows. The table calls them P and R. NDCG
# is [chapter 0](00_start.ipynb)'s score, which gives more credit to higher places.

# %% tags=["hide-input"]
listed = [*BASELINES, "whisper", "whisper-lite", "ours"]
short = results.frame(first).query("setting in ['list of two', 'list of ten']")
short["metric"] = short["metric"].str.replace("precision", "P").str.replace("recall", "R")
short["setting"] = short["setting"].str.removeprefix("list ")
wide = short.pivot_table("value", "model", ["setting", "metric"], sort=False).loc[listed]
order = [("of two", "P@1"), *(("of ten", f"{m}@{k}") for m in "PR" for k in range(1, 5))]
page.table(wide[[*order, ("of ten", "ndcg")]].rename_axis(index=None, columns=["list", None]))

# %% [markdown]
# On its private data, the paper's Table 3 gives a precision@1 of 0.763 for WhisperLite, 0.538 for
# Whisper and 0.504 for BM25. The size of the gap over BM25 depends on a list length that we have
# had to guess, so we judge its direction. The gap over Whisper, the paper says, appears *only* on
# that private data, so no public data can test it. We give our figure all the same, for a Whisper
# that has had only `whisper_epochs`.

# %% tags=["hide-input"]
gap = results.difference(first, "whisper-lite", "bm25", "precision@1", "list of two")
page.verdict(results, shop, "WhisperLite beats BM25 (precision@1 on lists of two)", 0, gap)
gap = results.difference(first, "whisper-lite", "whisper", "precision@1", "list of two")
page.verdict(
    results,
    shop,
    "on the paper's private data, WhisperLite beats Whisper by 0.226 in precision@1",
    0.226,
    gap,
    untestable="The claim is about other data, so this is no evidence for or against it.",
)

# %% [markdown]
# ## A larger search
#
# `ours` is a weighted sum of signals. `ours-large` adds three more: the residual towers from two
# other seeds, whose errors partly cancel, and `fine-tuned`. That is the encoder itself, mean-pooled
# as in the chapter, with the upper half of its layers trained by InfoNCE for one epoch. The
# weights of the sum are those under which a softmax over the catalogue best predicts the validation
# pairs.

# %%
fusions = {}
for name in list(prepared)[:large_on]:
    found = {model: trial(name, model) for model in ("bm25", "ours", "fine-tuned", "ours-large")}
    fusions[name] = found["ours-large"]

# %% tags=["hide-input"]
rows = results.frame(setting="").query("dataset in @fusions and metric == 'recall@10'")
rows = pd.concat(rows[rows["model"] == model] for model in found)
rows["metric"] = "recall@10 on " + rows["dataset"]
page.figure(
    plots.intervals(rows, rows["metric"].unique(), ["ours-large"]),
    "Searching the whole catalogue. Each panel has its own scale.",
    alt="A dot and an interval for each of four models, in a panel per data set.",
)
for name in fusions:
    times = 1 + np.array(results.lift(name, "ours-large", "bm25", "recall@10"))
    gap = results.difference(name, "ours-large", "ours", "recall@10")
    page.say(
        f"On {name}, ours-large finds {times[0]:.2f} times as many right items as bm25 (95% interval",
        f"{times[1]:.2f} to {times[2]:.2f}).",
        page.compare("it", "ours", "recall@10", gap),
    )

# %% [markdown]
# To see what each signal brings, we multiply its weight by the spread of its scores. (`letters` is
# the character n-grams, and the numbered `residual`s are the other seeds.) A signal near zero adds
# little that the others have not said already, and a negative one takes back what several of them
# repeat. For a shop's own requests, run chapter 5 with `-p export_model ours-large`.

# %% tags=["hide-input"]
sways = {name: model.sway(splits[name].validation) for name, model in fusions.items()}
page.table(pd.DataFrame(sways).round(2))

# %% [markdown]
# ## Is noise the explanation?
#
# The paper offers one reason why Whisper trails on its private data, and not elsewhere: that data
# is noisy, and a model that can change its encoder overfits the noise. If so, adding noise should
# hurt Whisper more than WhisperLite. We give a share of the *training* pairs one another's items.
# The validation and test pairs stay clean.

# %%
labels, all_settled = {model: [] for model in towers}, True
for share in (0, 0.3, 0.6):
    noisy = train.with_noise(share, seed) if share else None
    for model in towers:
        labels[model].append(f"{model}, {share:.0%} noise")
        all_settled &= settle(first, model, labels[model][-1], noisy)[1]

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(plots.WIDTH, 2.8))
measures = [("precision@1", "list of two"), ("recall@10", "")]
for panel, (metric, setting) in zip(panels, measures, strict=True):
    for model, look in plots.lines(towers[::-1]).items():
        value, low, high = np.transpose(
            [results.get(first, m, metric, setting) for m in labels[model]]
        )
        panel.errorbar([0, 30, 60], value, [value - low, high - value], label=model, **look)
    panel.set(
        xlabel="% of training pairs spoilt", ylabel=metric, title=setting or "whole catalogue"
    )
panels[0].legend()
page.figure(
    figure,
    f"Training on noisier labels of {first}. Bars are 95% bootstrap intervals over test requests.",
    alt="Two panels, each with a line per model, of test accuracy against the share of spoilt pairs.",
)

# %% tags=["hide-input"]
NO_VERDICT = "That claim gets no verdict: " + (
    "a model was still improving when it stopped."
    if is_slow
    else "it needs Whisper trained until validation stops improving, which waits for slow_trials."
)
falls = {}
for model in towers:
    clean, _, spoilt = (
        results.runs[first, m, "list of two", "precision@1"][0] for m in labels[model]
    )
    falls[model] = clean - spoilt
    page.say(f"The most noise costs {model} {intervals.mean(falls[model])} in precision@1.")
if all_settled:
    extra = intervals.paired_difference(*falls.values())
    setting = "list of two, fall with noise minus whisper-lite's"
    results.put(first, "whisper", "precision@1", extra, setting)
    claim = "noisy labels cost Whisper more precision@1 than they cost WhisperLite"
    page.verdict(results, shop, claim, 0, extra)
else:
    page.say(NO_VERDICT)

# %% [markdown]
# Shuffled labels are one kind of noise. The paper also has vague requests in mind, which fit almost
# any item. This test does not cover those.
#
# ## Longer texts, and films
#
# On its public data the paper lets a review stand in for a request, and finds the two models very
# close. Here are the models on the other data sets, where Whisper joins in only with `slow_trials`.
# It reads the first 128 tokens of a text, and the frozen encoder the first 256.

# %%
seconds = {first: {model: fitted[model].seconds for model in ("whisper", "whisper-lite")}}
has_settled = {}
for other in shops[1:]:
    for model in (*BASELINES, "ours"):
        trial(other.name, model)
    runs = {model: settle(other.name, model, model) for model in towers}
    has_settled[other.name] = all(settled for _, settled in runs.values())

# %% tags=["hide-input"]
for other in shops[1:]:
    its = splits[other.name].test
    n_wanted = len(set(its.right.indices))
    page.introduce(other, f"The test asks for {n_wanted:,} of its {len(its.items):,} items.")
    page.results_table(both_protocols(other.name, [*BASELINES, *towers, "ours"]))
    if has_settled[other.name]:
        gap = results.difference(other.name, *towers, "precision@1", "list of two")
        claim = "on public reviews, Whisper's precision@1 is no worse than WhisperLite's"
        page.verdict(results, other, claim, 0, gap, tolerance=0.02)
if not all(has_settled.values()):
    page.say("Are the two models close on reviews?", NO_VERDICT)

# %% [markdown]
# Where few of the items are ever asked for, `popularity` looks strong on a short list without
# reading a word: a random wrong item is usually one that nobody asks for.
#
# ### Training time
#
# These are by the clock, from whenever each model was fitted. A busy machine can double either one,
# so read the ratio as an order of magnitude.

# %% tags=["hide-input"]
times = pd.DataFrame(seconds).T
ratios = times["whisper"] / times["whisper-lite"]
page.table(times.add_suffix(", seconds").assign(ratio=ratios).map("{:,.0f}".format))
page.say(
    f"That is for {page.count(whisper_epochs, 'epoch')} of Whisper and {epochs} of WhisperLite, with",
    "validation. WhisperLite also needs each text embedded, which is paid once for any number of runs.",
)

# %% [markdown]
# ### New arrivals
#
# An item that answered requests in training can be found by remembering them, and a new one only by
# its text. When every test item was seen in training, nothing tests the second. So we make some: we
# drop every training pair of a random fifth of the items, and score those items apart.

# %%
warm = max(splits, key=lambda name: splits[name].test.items.isin(splits[name].train.items).mean())
old = splits[warm].train
stays = np.random.default_rng(seed).random(len(old.items)) > 0.2
thinned = replace(old, right=select_entries(old.right, stays[old.right.indices]))
for model in ("bm25", "zero-shot", "bm25-expanded", "whisper-lite", "ours"):
    trial(warm, model, f"{model}, new stock", thinned)

# %% tags=["hide-input"]
rows = results.frame(warm).query("model.str.endswith('stock') and setting.str.endswith('items')")
rows = rows.assign(metric=rows["setting"], model=rows["model"].str.removesuffix(", new stock"))
page.figure(
    plots.intervals(rows, rows["metric"].unique(), ["ours"]),
    f"Recall@10 on {warm}, for items that were and were not in the training pairs. A model that has "
    "learnt particular items favours them over newcomers.",
    alt="A dot and an interval for each of five models, for seen items and for unseen ones.",
)


# %% [markdown]
# ## The human study
#
# A logged pair names one right item, though many others may suit the request. So the paper also
# asks people. A rater sees a request with k items, for k of 3, 5 or 7, and says how relevant they
# are, from 1 to 5. Each list gets three raters. A 1 or 2 counts as −1, a 3 as 0, and a 4 or 5
# as +1. A list's *opinion* is the mean of those.
#
# Its Table 4 has WhisperLite at 0.52, 0.72 and 0.59, and random lists at 0.31, 0.31 and 0.38. It
# gives error bars of 0.24 to 0.38, which describe how much the ratings vary. That is not how
# uncertain their *mean* is, so our figures show both.


# %% tags=["hide-input"]
def show_opinions(name, opinions, setting, what):
    _, axes = plt.subplots(figsize=(plots.WIDTH, 3))
    for n, (model, lists) in enumerate(opinions.groupby("model", sort=False)):
        colour, label = plots.colour_of(model), model
        colour = f"{max(0, 0.8 - 0.25 * n):.2f}" if colour == plots.GREY else colour  # a shade each
        for k, values in lists.groupby("k")["opinion"]:
            found, x = intervals.mean(values.to_numpy()), k + 0.22 * n - 0.3
            results.put(name, model, f"opinion@{k}", found, setting)
            axes.errorbar(x, found.value, values.std(), color=colour, linewidth=0.7)
            axes.plot(
                [x, x], found[1:], color=colour, linewidth=5, solid_capstyle="butt", label=label
            )
            label = None
    axes.set(
        xticks=raters.KS, xlabel="k, the items in a list", ylabel="mean opinion, from −1 to +1"
    )
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    page.figure(
        axes,
        f"{what} A thick bar is the 95% interval of the mean, and a thin one reaches one standard "
        "deviation of the lists each way.",
        alt="For lists of three, five and seven items, an interval for each model's mean opinion.",
    )
    page.results_table(results.frame(name, setting))


# %% [markdown]
# ### With real grades
#
# We hired no raters, and simulate none. The nearest honest thing is a data set in which people have
# already graded pairs of a search and a product. For each test request with ten or more graded
# items, a model orders those items, and we average the grades of its top k. `random` is their mean
# grade. The scale is stretched to run from −1 to +1.

# %%
if graded:
    store = load(graded)
    its = whisper.prepare(store, settings.but(n_seeds=1))
    models = {
        name: whisper.fit_runs(its, name)[0] for name in ("bm25", "zero-shot", "whisper-lite")
    }
    pairs = raters.well_graded(store, split_requests(store, seed).test)
    scores = {name: its.study.score(model, pairs) for name, model in models.items()}
    opinions = raters.graded_opinions(store, pairs, scores)

# %% tags=["hide-input"]
if graded:
    page.introduce(store, f"{opinions['request'].nunique():,} test requests have enough grades.")
    show_opinions(store.name, opinions, "graded items", f"People's grades on {store.name}.")
    by_request = opinions.pivot_table("opinion", "request", "model")
    gaps = {
        m: intervals.paired_difference(*by_request[["whisper-lite", m]].to_numpy().T)
        for m in ("random", "bm25", "zero-shot")
    }
    for rival, gap in gaps.items():
        results.put(store.name, "whisper-lite", "opinion", gap, "graded items", minus=rival)
    claim = "WhisperLite puts better-graded items first than a random order does"
    page.verdict(results, store, claim, 0, gaps["random"])
    page.say(
        *(page.compare("whisper-lite", m, "opinion", gaps[m]) for m in ("bm25", "zero-shot")),
        "So the credit belongs to the encoder, and not to the towers."
        * (gaps["zero-shot"].low <= 0),
    )
else:
    page.say("This run has no graded data set.")

# %% [markdown]
# This is harder than the paper's test, so only the direction can be compared. Our random items are
# not any items: a search engine had already chosen them for the request. And people graded single
# products, not lists. So the paper's own claim, that people prefer WhisperLite's *lists*, stays
# untested, unless you test it.
#
# ### With your class
#
# The next cell writes a blind `rating_sheet.csv`, for WhisperLite against random lists. It uses the
# first data set whose items have titles, since raters need something to read. The paper rated the
# two models in separate studies. Our sheet mixes them, so that one class can rate both.
#
# 1. Give a copy to each of three or more people. Keep `rating_key.csv`, which names the models, to
#    yourself.
# 2. For each row, they judge how well the items suit the request: 1 is certainly not, 3 is unsure,
#    and 5 is certainly. They type that under `rating`, and save the file as CSV.
# 3. Put the files in one folder, and execute this page again with `-p ratings FOLDER`. Change no
#    other parameter, or the lists will change, and the sheets will be refused.

# %%
rated_on = next((name for name, split in splits.items() if any(split.test.titles)), first)
pairs = splits[rated_on].test
requests = pd.Series(pairs.requests).sample(frac=1, random_state=seed)[:n_rated].tolist()
entrants = {m: whisper.fit_runs(prepared[rated_on], m)[0] for m in ("random", "whisper-lite")}
names = pd.Series([a or b for a, b in zip(pairs.titles, pairs.texts, strict=True)], pairs.items)
key = raters.lists_to_rate(entrants, pairs.asking(requests), names)
write_csv(raters.blind_sheet(key), Path(output_dir) / "rating_sheet.csv")
write_csv(key, Path(output_dir) / "rating_key.csv")

# %% tags=["hide-input"]
if ratings:
    sheets = read_sheets(ratings, key)
    rated = raters.opinions(sheets, key).sort_values("model")
    about = f"{len(rated)} of the {len(key)} lists have ratings from three or more of your raters."
    show_opinions(rated_on, rated, "your raters", about)
else:
    page.say(f"The sheet has {len(key)} lists from {rated_on}. No ratings were given to this run.")

# %% [markdown]
# ## Take-aways
#
# - When two models differ in several ways, change one at a time before you explain the gap.
# - An explanation is a claim too. Work out what it predicts, and test that.
# - Score new items apart from known ones, and ask people when a log cannot say what is right.

# %% tags=["remove-cell"]
results.save(output_dir)

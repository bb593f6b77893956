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
# # 0. Start here
#
# Every chapter of this book is a program. The page that you read is what it printed the last time
# it ran, and you can run it again with other settings. This short chapter shows you how, and then
# builds the two tools that every later result depends on: a score for a list, and an error bar for
# a score.
#
# **You will learn to**
#
# - find a chapter's files, change a setting and execute it again;
# - score a list of recommendations with NDCG, by hand;
# - put a bootstrap interval round an average, by hand.
#
# **You need** to be able to read Python. **Time:** about 30 minutes.
#
# ## One notebook, two files
#
# A **notebook** is a sequence of *cells*, each holding either prose or code. In the `notebooks`
# folder you will find this one twice, as a pair:
#
# | File | What it is good for |
# |---|---|
# | `00_start.ipynb` | opening in JupyterLab, where you run a cell with Shift+Enter |
# | `00_start.py` | any text editor, and version control. A line `# %%` starts a cell. |
#
# Edit whichever you like. A tool called jupytext brings the other into line when you save in
# JupyterLab, or run `make book`. Neither file holds results. Those come from executing it.
#
# ## Parameters
#
# The first code cell of every chapter holds its **parameters**: all that you may want to change.

# %% tags=["parameters"]
data: str = "boutique"  # names or folders, comma-separated; the first is walked through
seed: int = 0  # fixes every random choice, so that a run can be repeated
n_seeds: int = 1  # how many times a model is trained; this chapter's two need only one
device: str = "auto"  # auto, cpu or cuda; this chapter runs on the CPU
output_dir: str = "outputs/00_start"  # where metrics.csv goes
k: int = 10  # the length of a list

# %% [markdown]
# On the site, cells that only import things or draw a figure are folded, like the next one. Open
# them when you are curious. `page.say` prints a sentence with this run's numbers in it, which
# appears with a bar at its left.

# %% tags=["hide-input"]
from pathlib import Path
from tempfile import TemporaryDirectory

import jupytext
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import papermill

from stylerec.book import chapter, page, plots
from stylerec.chapters.start import TABLES, compare, prepare
from stylerec.data import load_all
from stylerec.evaluation import intervals, ranking
from stylerec.recommenders.baselines import EASE

results = chapter.start(globals())
settings = results.settings
shop, *other_shops = load_all(data, TABLES)
QUIETLY = {"kernel_name": "python3", "language": "python", "progress_bar": False}
QUIETLY["extra_arguments"] = ["--IPKernelApp.log_level=CRITICAL"]

# %% [markdown]
# You need not edit the parameters to change them. **papermill** executes a notebook from top to
# bottom, and first slips in a new cell, just below the parameters, with your values. To see it
# happen, here is a whole notebook of two cells, as the lines of its `.py` file.

# %%
tiny = [
    '# %% tags=["parameters"]',
    "k = 10",
    "# %%",
    "print(f'A list has {k} places.')",
]

# %% [markdown]
# We save it, and ask papermill to execute it with `k` set to 3.

# %%
with TemporaryDirectory() as folder:
    path = Path(folder, "tiny.ipynb")
    jupytext.write(jupytext.reads("\n".join(tiny), "py:percent"), path)
    executed = papermill.execute_notebook(path, None, parameters={"k": 3}, **QUIETLY)

# %% tags=["hide-input"]
cells = {
    "code": [cell.source.strip().splitlines()[-1] for cell in executed.cells],
    "output": ["".join(o.text.strip() for o in cell.outputs) for cell in executed.cells],
    "written by": ["us", "papermill", "us"],
}
page.table(pd.DataFrame(cells), index=False)

# %% [markdown]
# **Try it** on this very chapter. In a terminal, in the book's folder:
#
# ```bash
# source .venv/bin/activate       # `make install` creates it
# papermill notebooks/00_start.ipynb mine.ipynb -p k 3
# ```
#
# Open `mine.ipynb`, and you have this page for lists of three. The book's own command does the
# same, and can turn the result into a site:
#
# ```bash
# stylerec run 0 -p k 3
# stylerec build --from outputs
# ```
#
# ## Scoring a list: NDCG
#
# A recommender makes an ordered list for each customer. To judge it, we hide some of the items that
# she clicked, let the model see the rest, and look for the hidden ones in its list. Each one that
# we find is a **hit**.

# %%
prepared = prepare(shop, settings)
split = prepared.split
model = EASE().fit(split.train)  # chapter 1 explains this model; for now it just makes lists
page.introduce(
    shop, f"{len(split.train):,} customers teach the model, and {len(split.test):,} test it."
)

# %% [markdown]
# A hit at the top of a list is worth more than one at the bottom, where few people look. **NDCG**,
# the normalised discounted cumulative gain, gives a hit in place $r$ a credit of
# $1 / \log_2(1 + r)$.

# %%
places = np.arange(1, k + 1)
credit = 1 / np.log2(1 + places)

# %% [markdown]
# Take a test customer with a couple of hits, and mark the places that hold her hidden items.

# %%
scores = model.score(split.test.shown.matrix)  # customers × items; higher is better
scores[split.test.shown.matrix.nonzero()] = -np.inf  # never offer what she has already clicked
lists = np.argsort(-scores, axis=1)[:, :k]
hits = np.take_along_axis(split.test.hidden.toarray(), lists, axis=1)  # 1 for a hidden item
n_hidden = split.test.hidden.sum(axis=1).astype(int)
her = np.abs(hits.sum(axis=1) - 2).argmin()

# %% tags=["hide-input"]
_, axes = plt.subplots(figsize=(plots.WIDTH, 2.3))
bars = axes.bar(places, credit, color=np.where(hits[her] > 0, plots.BLUE, "#d4d4d4"))
axes.bar_label(bars, np.where(hits[her] > 0, [f"hit: {c:.2f}" for c in credit], ""), size=8)
axes.set(
    xlabel="place in her list",
    ylabel="credit for a hit",
    xticks=places[:: 1 + k // 25],
    ylim=(0, 1.12),
)
page.figure(
    axes,
    f"Her list. She has {page.count(n_hidden[her], 'hidden item')}, and earns only the blue bars.",
    alt="Bars that shrink from the first place to the last, with the places of her hits in blue.",
)

# %% [markdown]
# Add up her credit. Then divide by the most that she could have earned, with all her hidden items
# at the top. That puts every customer between 0 and 1, however many items she has.

# %%
earned = hits @ credit
possible = np.array([credit[:n].sum() for n in n_hidden])
ndcg = earned / possible

# %% tags=["hide-input"]
by_library = ranking.ndcg(ranking.rank_hidden(model.score, split.test), k)
page.say(
    f"She earns {' + '.join(f'{c:.2f}' for c in credit[hits[her] > 0]) or 0} = {earned[her]:.2f}.",
    f"The most possible is {' + '.join(f'{c:.2f}' for c in credit[: n_hidden[her]])} =",
    f"{possible[her]:.2f}. So her NDCG@{k} is",
    f"{ndcg[her]:.3f}.",
    f"The mean over all the test customers is {ndcg.mean():.3f}, and the library's is",
    f"{by_library.mean():.3f}. The part after the @ is the length of the list.",
)

# %% [markdown]
# ## How sure are we? The bootstrap
#
# With other customers we would have got another mean. How different might it be? We cannot fetch
# more customers, but we can imitate that. Draw as many as we have from the ones we have, at random
# and *with repeats*, and take their mean. Do that many times. This is the **bootstrap**.

# %%
rng = np.random.default_rng(seed)
means = [rng.choice(ndcg, size=len(ndcg)).mean() for _ in range(2000)]
low, high = np.percentile(means, [2.5, 97.5])

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 2.6), sharex=True)
left.hist(ndcg, bins=25, color=plots.GREY)
left.set(xlabel=f"one customer's NDCG@{k}", ylabel="customers")
right.hist(means, bins=25, linewidth=0)
right.axvspan(low, high, color=plots.ORANGE, alpha=0.3, zorder=0)
right.set(xlabel="the mean of a redrawn sample", ylabel="samples")
page.figure(
    figure,
    f"Customers differ a great deal, and their mean far less. The middle 95% of the redrawn means, "
    f"shaded, run from {low:.3f} to {high:.3f}.",
    alt="A wide histogram of customers' scores, beside a narrow one of means on the same scale.",
)

# %% [markdown]
# That range is the **95% interval**. If you repeated the whole study with new customers, an
# interval made this way would hold the true mean about 95 times in 100. The library does the same
# in one call, with its own random draws.

# %%
page.say(f"NDCG@{k} is {intervals.mean(ndcg)}.")

# %% [markdown]
# ## Is the model any good?
#
# A score means nothing alone. Set it beside a **baseline**, something simple that it ought to beat,
# such as showing everyone the best-sellers. Both are tested on the same customers, so we subtract
# customer by customer, and bootstrap that **paired difference**. If its interval does not hold
# zero, the gap is more than luck.


# %%
gap = compare(prepared, results)  # fits and scores both models, on the same customers
page.say(page.compare("ease", "popularity", f"ndcg@{k}", gap))

# %% tags=["hide-input"]
for other in other_shops:
    page.introduce(other)
    gap = compare(prepare(other, settings), results)
    page.say(page.compare("ease", "popularity", f"ndcg@{k}", gap))
page.results_table(results.frame(setting=""))

# %% [markdown]
# Every results table in the book reads like that one: a mean, then its 95% interval in brackets.
#
# ## Take-aways
#
# - A chapter is a notebook with parameters. papermill executes it again with other values.
# - NDCG scores one customer's list between 0 and 1, with more credit for earlier hits.
# - The bootstrap shows how much an average owes to the luck of the sample.
# - Compare with a baseline, on the same cases.
#
# ## Exercises
#
# Put each result in a variable named `answer`. On the site, the solutions are folded below.
#
# **1.** A customer has one hidden item, and it comes third in her list. What is her NDCG?

# %% tags=["hide-cell"]
answer = (1 / np.log2(1 + 3)) / 1
page.say(f"It is {answer}: the credit for third place, over the credit for first.")

# %% [markdown]
# **2.** Pretend to have four times the customers, with `np.tile(ndcg, 4)`. The new interval from
# `intervals.mean` is what fraction of the old one's width? Round to one decimal.

# %% tags=["hide-cell"]
few, many = intervals.mean(ndcg), intervals.mean(np.tile(ndcg, 4))
answer = round((many.high - many.low) / (few.high - few.low), 1)
page.say(
    f"It is {answer}. To halve an interval takes four times the customers. They must be new ones:",
    "copies tell us nothing more, so duplicate rows make an interval look better than it is.",
)

# %% tags=["remove-cell"]
results.save(output_dir)

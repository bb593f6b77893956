"""What the report says of one job, in plain words."""

from dataclasses import dataclass, field

from stylerec.book.report.examples import Rows
from stylerec.chapters.decisions import Decision
from stylerec.chapters.results import LOWER_WINS

FEW = 30  # validation cases
CONTROLS = {
    "popularity": "best-sellers",
    "recent-popularity": "recent best-sellers",
    "random": "a random order",
    "prior": "one guess for every photo",
}
MODELS = CONTROLS | {
    "carousels": "best-sellers among items that share a title word with the customer's",
    "item-cosine": "items that the same customers buy",
    "ials": "matrix factorisation",
    "ease": "a regression of each item on the others",
    "trimmed-ease": "a sparse regression of each item on the others",
    "vae-cf": "a neural autoencoder",
    "scr": "a neural autoencoder that knows styles",
    "tfidf-neighbours": "items with like words",
    "rerank": "an autoencoder's list, with a bonus for the style",
    "rerank-ease": "a regression's list, with a bonus for the style",
    "bm25": "keyword search",
    "bm25-expanded": "keyword search that remembers past requests",
    "zero-shot": "a pre-trained text encoder",
    "whisper-lite": "two small networks on a text encoder",
    "residual": "a corrected text encoder",
    "co-occurrence": "items that are often in one basket",
    "logistic-mf": "matrix factorisation of baskets",
    "pixels": "a regression on the pixels",
}
# For each job: what its `ours` is, what a test case is, and how those were held out.
JOBS = {
    "lists": ("a blend of a regression and matrix factorisation", "customers", "{split}"),
    "arrivals": (
        "items with a like description, and those bought with them",
        "customers",
        "Some items were treated as new, with all their clicks hidden.",
    ),
    "styles": (
        "a regression's list, weighted by the style",
        "customers",
        "A fifth of each one's items were hidden, and those of the style asked for had to be found.",
    ),
    "search": ("keywords and a text encoder, fused", "requests", "No model had seen them."),
    "carts": ("a mixture of DPPs", "baskets", "One item of each was hidden, and had to be found."),
    "personas": ("", "photos", "No model had seen their ratings."),
}
METRICS = {
    "ndcg": "NDCG@{k} is 1 if a list of {k} starts with all the right items, and 0 if it has none.",
    "style-ndcg": "Style-NDCG is 1 if a list starts with all the right items, and 0 if it has none.",
    "recall": "Recall@{k} is the share of the right items that are in the top {k}.",
    "precision": "Precision@{k} is here the share of baskets whose hidden item is in the top {k}.",
    "kl": "KL is the distance from people's ratings, so lower is better.",
}


@dataclass
class Section:
    key: str
    title: str
    advice: str = ""  # a few words, for the summary
    about: str = ""  # the model that it names
    gain: str = ""
    is_proven: bool = False
    file: str = ""
    note: str = ""  # on the file
    facts: dict[str, str] = field(default_factory=dict)
    models: list[tuple[str, str, str]] = field(default_factory=list)  # name, validation and test
    examples: Rows = field(default_factory=list)


def describe(key: str, decision: Decision) -> Section:
    job, name, gain = decision.job, decision.chosen, decision.gain
    control, (_, cases, split) = decision.rivals.control, JOBS[key]
    before, after = (decision.on_test(model).mean() for model in (control, name))
    spec, rival = ".4f" if max(before, after) < 0.05 else ".3f", CONTROLS[control]
    is_proven = gain.high < 0 if job.metric in LOWER_WINS else gain.low > 0
    section = Section(key, job.title, is_proven=is_proven)
    section.advice = f"Keep {rival}" if "popularity" in control else "No clear gain"
    if is_proven:
        section.advice = f"Ship {name}"
    elif name != control:
        section.note = f"Made by {name}, as a candidate for a live test."
    section.about = _explained(key, name) if is_proven else ""
    if name == control:
        section.gain = "No model clearly does better."
        section.facts["Ship"] = f"{rival.capitalize()}. On validation, no model clearly beats them."
    else:
        section.gain = f"{job.metric} {gain:+{spec}} over {rival}"
        doubt = " But the test shows no clear gain, so ship it only after a live test."
        section.facts["Ship" if is_proven else "Best candidate"] = (
            f"{': '.join(filter(None, [name, _explained(key, name)]))}.{'' if is_proven else doubt}"
        )
        section.facts["Gain"] = (
            f"From {before:{spec}} for {rival} to {after:{spec}} in {job.metric}: {gain:+{spec}}."
        )
    others = [model for model in decision.ties() if model != name]
    section.facts["Ties"] = (
        f"On validation, these tie for first: {', '.join([name, *others])}. Of them, {name} is the "
        "cheapest to run."
        if others
        else "None. It is clearly ahead of every other model on validation."
    )
    if (n_cases := len(decision.rivals.validation[name])) < FEW:
        ties = f"Validation had only {n_cases} {cases}, too few to be sure of the choice."
        section.facts["Ties"] = f"{section.facts['Ties']} {ties}" if others else ties
    if name != control and key != "personas":
        section.facts["A/B test"] = _about_the_test(decision, cases, rival)
    kind, _, k = job.metric.partition("@")
    by_time = "timestamp" in decision.shop.tables.get("interactions", ())
    held = "Their latest purchases" if by_time else "Some of their purchases"
    section.facts["Tested on"] = " ".join(
        [
            f"{len(decision.on_test(name)):,} {cases}.",
            split.format(split=f"{held} of items that were new to them had to be found."),
            METRICS[kind].format(k=k),
        ]
    )
    found = decision.results.frame(setting=job.setting).query("metric == @job.metric")
    for row in found.sort_values("value", ascending=job.metric in LOWER_WINS).itertuples():
        role = "chosen" if row.model == name else "ties" if row.model in others else ""
        score = f"{row.value:{spec}} ({row.low:{spec}} to {row.high:{spec}})"
        section.models.append((str(row.model), role, score))
    return section


def _explained(key: str, name: str) -> str:
    plain = name.removeprefix("seasonal-")
    words = JOBS[key][0] if name == "ours" else MODELS.get(plain, "")
    return words + ", weighted by what is selling now" * (plain != name)


def _about_the_test(decision: Decision, cases: str, rival: str) -> str:
    before, after = decision.hit_rates
    said = f"Its list held a right item for {after:.1%} of the {cases}, "
    said += f"against {before:.1%} for {rival}."
    if not (size := decision.test_size()):
        return f"{said} That is no rise, so there is nothing for a live test to confirm."
    smaller = decision.test_size(0.25)
    return (
        f"{said} To confirm a rise of that size, a live test needs at least {size:,} {cases} in each "
        f"arm. Live gains are often smaller: one a quarter of the size needs {smaller:,}."
    ) + (
        ""
        if cases == "customers"
        else f" Assign by customer, and count only one of each customer's {cases}."
    )

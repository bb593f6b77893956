import os

# Before anything imports them: no model downloads, and one thread for each of pytest's workers.
os.environ |= {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
for name in ("STYLEREC_DATA_MIRROR", "STYLEREC_RESULTS_CACHE"):
    os.environ.pop(name, None)

import re  # noqa: E402
from pathlib import Path  # noqa: E402

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

SLOWEST = ("test_notebooks.py", "test_report.py")


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name not in SLOWEST)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Empty at the start of a run, and shared by its workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    folder.mkdir(exist_ok=True)
    os.environ["STYLEREC_CACHE"] = str(folder)


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def settings_of(root):
    """A chapter's default parameters, with some changes."""
    from stylerec.book.runner.project import Project
    from stylerec.chapters import Settings

    return lambda number, **changes: Settings(
        **Project(root).chapters([number])[0].values(changes)
    ).but(device="cpu")


@pytest.fixture(scope="session")
def boutique():
    from stylerec.data.boutique import simulate

    return simulate()


@pytest.fixture(scope="session")
def save_encoder(tmp_path_factory, boutique):
    """Saves a tiny, randomly initialised text model of a real class, and returns its folder."""
    import tokenizers
    import torch
    import transformers as hf

    text = " ".join([*boutique.shop.texts(), *boutique.shop["requests"]["request"]]).lower()
    words = ["[PAD]", "[UNK]", "[START]", *sorted(set(re.findall(r"\w+", text))), "[END]"]
    vocabulary = {word: number for number, word in enumerate(words)}
    end = vocabulary["[END]"]
    small = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    small |= {"num_attention_heads": 2}
    text_side = {**small, "vocab_size": len(words), "bos_token_id": 2, "eos_token_id": end}
    models = {
        "bert": lambda: hf.BertModel(hf.BertConfig(**text_side)),
        "clip": lambda: hf.CLIPModel(hf.CLIPConfig(text_config=text_side, vision_config=small)),
        "xlnet": lambda: hf.XLNetModel(
            hf.XLNetConfig(vocab_size=len(words), d_model=32, d_inner=32, n_layer=1, n_head=2)
        ),
    }

    def save(kind):
        folder = tmp_path_factory.mktemp(f"tiny-{kind}")
        splitter = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token="[UNK]"))
        splitter.normalizer = tokenizers.normalizers.Lowercase()
        splitter.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
        splitter.post_processor = tokenizers.processors.TemplateProcessing(
            single="[START] $A [END]", special_tokens=[("[START]", 2), ("[END]", end)]
        )
        side = "left" if kind == "xlnet" else "right"
        tokenizer = hf.PreTrainedTokenizerFast(
            tokenizer_object=splitter, pad_token="[PAD]", unk_token="[UNK]", padding_side=side
        )
        tokenizer.save_pretrained(folder)
        torch.manual_seed(0)
        models[kind]().save_pretrained(folder)
        return folder

    return save


@pytest.fixture(scope="session")
def tiny_dinov2(tmp_path_factory):
    """The folder of a tiny, randomly initialised picture model."""
    import torch
    import transformers as hf

    config = hf.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    torch.manual_seed(0)
    hf.Dinov2Model(config).save_pretrained(folder := tmp_path_factory.mktemp("b") / "dinov2")
    return folder

# The landing page's picture. The figures come from results/, when the site is built.
- chapter: 01_baselines
  question: 1. What will she buy next?
  label: NDCG@20, gift shop
  dataset: online-retail
  metric: ndcg@20
  baseline: recent-popularity
  source: ials
  ours: ours
- chapter: 02_personas
  question: 2. What is in this picture?
  label: error in the shares, KL (shorter is better)
  dataset: fashion-mnist
  metric: kl
  baseline: pixels
  source: vgg11-kl
  ours: vgg11-kl-best
- chapter: 03_scr
  question: 3. Does a style profile help?
  label: NDCG@20, books
  dataset: goodbooks
  metric: ndcg@20
  baseline: ease
  source: scr
  ours: ours
- chapter: 04_injection
  question: 4. Can her list follow a wish?
  label: NDCG@20 within the style, books
  dataset: goodbooks
  metric: style-ndcg
  baseline: rerank-ease
  source: one-hot
  ours: ours
- chapter: 05_whisper
  question: 5. Which item did she describe?
  label: recall@10, clothes
  dataset: fashion-iq
  metric: recall@10
  baseline: bm25-expanded
  source: whisper-lite
  ours: ours
- chapter: 06_dpp
  question: 6. What completes her basket?
  label: mean percentile rank, outfits
  dataset: polyvore
  metric: mpr
  baseline: logistic-mf
  source: dpp-bayes
  ours: ours

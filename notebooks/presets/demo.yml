# Every chapter on the simulated boutique, in a few minutes. No data is downloaded.
all:
  data: boutique
  n_seeds: 1
05_whisper:
  whisper_epochs: 1
05_whisper_further:
  whisper_epochs: 1
  graded: ""
06_dpp: &dpp
  rank: 10
  steps: 300
  n_samples: 40
06_dpp_further: *dpp

# Every chapter on the simulated boutique, in a few minutes. No data is downloaded.
all:
  data: boutique
  n_seeds: 1
03_scr: &scr
  min_users: 10
03_scr_further: *scr
04_injection: *scr
06_dpp:
  rank: 10
  steps: 500
  n_samples: 40

# IDPres against its published form and the three baselines, each given the same time. Under 30 minutes on two cores.
transfer:
  min_content_retention: 0.95
  model: {seconds: 75}
  search: &search {trials: 8}
  rivals:
    # At a quarter of their published width, to suit the time.
    - {model: {kind: idpres_paper, seconds: 75, width: 32, batch_size: 8, learning_rate: 3e-3}, search: *search}
    - {model: {kind: lcm, seconds: 75, width: 32}, search: *search}
    - {model: {kind: transmomo, seconds: 75, width: 32, batch_size: 8}, search: *search}
    - {model: {kind: mocanet, seconds: 75, width: 32, batch_size: 8}, search: *search}

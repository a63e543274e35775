# IDPres against its published form and the three baselines, each given the same time. About 10 minutes on two cores.
transfer:
  min_content_retention: 0.95
  model: {seconds: 45}
  search: &search {trials: 6}
  rivals:
    # At a quarter of their published width, to suit the time.
    - {model: {kind: idpres_paper, seconds: 45, width: 32, batch_size: 8, learning_rate: 3e-3}, search: *search}
    - {model: {kind: lcm, seconds: 45, width: 32}, search: *search}
    - {model: {kind: transmomo, seconds: 45, width: 32, batch_size: 8}, search: *search}
    - {model: {kind: mocanet, seconds: 45, width: 32, batch_size: 8}, search: *search}

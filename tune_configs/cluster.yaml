# Several GPU and CPU nodes for two hours: wide spaces, and every kind of transfer model. See docs/clusters.md.
# Checked against the schema; it has not been run at this size.
minutes: 120
checkpoint_seconds: 60      # what a lost node costs each of its trials
recognition:
  features:
    space:
      mirror: {choices: [false, true]}
      frames: {choices: [24, 40, 64]}
      pacing: {low: 0, high: 1}
      amplitude_removed: {low: 0, high: 1}
      mean_pose_removed: {low: 0, high: 1}
      components: {low: 8, high: 24}
      whitening: {low: 0, high: 0.7}
      max_lag: {choices: [1, 2, 3]}
      prior_variance: {low: 0.08, high: 0.6, log: true}
      variance_strength: {low: 50, high: 1000, log: true}
  size:                     # 15 points, so all are tried
    trials: 15
    space:
      n_states: {choices: [6, 8, 10, 12, 16]}
      n_mixtures: {choices: [1, 2, 4]}
transfer:
  gpus_per_trial: 0.25
  model: {steps: 8000, batch_size: 32}
  search:
    space:
      width: {choices: [32, 64, 128]}
      posture: {choices: [false, true]}
      learning_rate: {low: 3e-4, high: 6e-3, log: true}
      fidelity_weight: {low: 0.35, high: 0.8, log: true}
      length_weight: {low: 0.1, high: 2, log: true}
      tpp_scales: {choices: [[1], [1, 2, 4], [1, 2, 4, 8, 16]]}
  rivals:                   # at their published widths; each search gets an equal share of the cards
    - model: {kind: idpres_paper, steps: 8000}
    - model: {kind: lcm, steps: 8000}
    - model: {kind: transmomo, steps: 8000}
    - model: {kind: mocanet, steps: 8000}
  judge: {steps: 2000}

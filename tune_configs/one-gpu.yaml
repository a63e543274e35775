# One machine with a GPU. Transfer trials share the card, while recognition trials take the other cores.
# Checked against the schema; it has not been run on a GPU.
recognition:
  features: {trials: 64}
transfer:
  gpus_per_trial: 0.25      # four trials at once. Ray does not divide the card's memory: raise this if it runs out.
  model: {steps: 4000, batch_size: 32}
  search:
    trials: 40
    space:
      width: {choices: [32, 64, 128]}
      learning_rate: {low: 5e-4, high: 6e-3, log: true}
      fidelity_weight: {low: 0.35, high: 0.8, log: true}
      length_weight: {low: 0.1, high: 2, log: true}
      tpp_scales: {choices: [[1], [1, 2, 4], [1, 2, 4, 8, 16]]}
  judge: {steps: 1000}

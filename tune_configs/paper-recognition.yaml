# Our reading of the VB-CD-HMM paper's recipe. It is far less accurate than the default; see docs/benchmarks.md.
recognition:
  model:
    recipe: paper           # positions and joint-pair distances, at the clip's own length
    components: 1000
    variance_kept: 0.99     # the authors use 0.95 on MSR Action3D
    whitening: 0
    prior_variance: null    # half of each action's own variance
    variance_strength: 1    # D + 2 degrees of freedom
    init: kmeans
    max_iter: 20
  features:
    space: {}               # nothing is chosen by validation
  size:
    trials: 6
    space:
      n_states: {choices: [10, 15]}
      n_mixtures: {choices: [2, 4, 8]}

# A smoke test of the whole path, in about a minute. Its transfer model and judge are too small to be of use.
recognition:
  features: {trials: 3}
  size: {trials: 2}
transfer:
  model: {width: 16, steps: 16}
  search: {trials: 3}
  judge: {steps: 10, identities: 20}

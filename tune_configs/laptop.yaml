# Half an hour on whatever cores there are. Close the lid or press Ctrl-C, and go on later with --resume.
minutes: 30                 # with no `trials` given, each search runs as many as fit
transfer:
  model: {steps: 1600}      # twice the default
  gpus_per_trial: 0

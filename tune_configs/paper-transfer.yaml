# Our reading of IDPres as published, at the paper's size. Meant for a GPU; it has not been run at this size.
transfer:
  model:
    kind: idpres_paper
    batch_size: 64
    steps: 20000          # the paper does not say
    learning_rate: 5e-4
  unseen_motions: 0
  judge: {steps: 2000, crop_frames: 64, identities: 0}

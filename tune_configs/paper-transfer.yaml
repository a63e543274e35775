# Our reading of IDPres as published, at the paper's width. Meant for a GPU; it has not been run at this size.
transfer:
  model:
    width: 128
    tpp_scales: [1, 2, 4, 8, 16]
    batch_size: 64
    steps: 20000          # the paper does not say
    learning_rate: 5e-4
    limb_scale: 2
    align_pairs: false
    random_bodies: false
    keep_source_detail: false
  judge: {steps: 2000, crop_frames: 64}

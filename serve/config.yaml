# The champions on one machine. Best with `kinetune cluster` running:
#   serve run serve/config.yaml        or        serve deploy serve/config.yaml
http_options:
  host: 127.0.0.1  # Serve's own default is every interface, where kinetune refuses to start without KINETUNE_API_KEY
  port: 8000

applications:
  # The page, the documentation and status. It follows the registry, and the models find it by this name.
  - name: kinetune
    route_prefix: /
    import_path: kinetune.serving.applications:front
    args: {name: kinetune}  # the project, as in `kinetune sweep --name`

  - name: kinetune-recognition
    route_prefix: /v1/recognize
    import_path: kinetune.serving.applications:model
    args: {task: recognition}

  - name: kinetune-transfer
    route_prefix: /v1/transfer
    import_path: kinetune.serving.applications:model
    args: {task: transfer}

  - name: kinetune-identity
    route_prefix: /v1/identify
    import_path: kinetune.serving.applications:model
    args: {task: identity}

  # With kinetune[video], and a champion from `kinetune train-renderer`:
  # - name: kinetune-renderer
  #   route_prefix: /v1/render
  #   import_path: kinetune.serving.applications:model
  #   args: {task: renderer}

"""The peer: the same champions on Ray Serve as its tutorials write it, with FastAPI, pydantic and default settings.

python benchmarks/serving_stock.py PORT REPLICAS
"""

import sys
import threading
from typing import Any

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel

from kinetune.cluster.session import ray_session
from kinetune.models import build_model
from kinetune.payloads import recognition_answer
from kinetune.skeleton.clip import Clip
from kinetune.tracking.registry import Registry

api = FastAPI()


class ClipBody(BaseModel):
    joints: list[list[list[float | None]]]
    layout: str

    def to_clip(self) -> Clip:
        return Clip(np.array(self.joints, float), self.layout)


class TransferBody(BaseModel):
    source: ClipBody
    target: ClipBody


class Models:
    def __init__(self, recognition: Any, transfer: Any) -> None:
        self._recognizer, self._transfer = (
            build_model(saved._replace(arrays={name: array.copy() for name, array in saved.arrays.items()}))
            for saved in (recognition, transfer)
        )

    @api.post("/v1/recognize")
    async def recognize(self, body: ClipBody) -> dict[str, Any]:
        return recognition_answer(self._recognizer, body.to_clip())

    @api.post("/v1/transfer")
    async def transfer(self, body: TransferBody) -> dict[str, Any]:
        return {"joints": self._transfer.transfer(body.source.to_clip(), body.target.to_clip()).joints.tolist()}


if __name__ == "__main__":
    from contextlib import nullcontext
    from unittest.mock import patch

    from ray import serve

    port, replicas = map(int, sys.argv[1:])
    registry = Registry()
    saved = [registry.read(registry.holder(f"kinetune-{task}")) for task in ("recognition", "transfer")]
    # kinetune's session keeps Ray off the internet. Its Serve settings are what is being compared, so they go.
    with patch("kinetune.cluster.session.haproxy_mode", nullcontext), ray_session():
        serve.start(http_options={"host": "127.0.0.1", "port": port})
        serve.run(serve.deployment(num_replicas=replicas)(serve.ingress(api)(Models)).bind(*saved))
        print("Ctrl-C stops it", flush=True)
        threading.Event().wait()

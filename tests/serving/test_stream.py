import numpy as np
import pytest
from starlette.testclient import WebSocketDenialResponse
from starlette.websockets import WebSocketDisconnect

from kinetune.serving.champions import Served
from served import client_of

STREAM = "ws://127.0.0.1/v1/recognize/stream"


def test_frames_get_running_probabilities_and_then_the_segments(recognizer, demo_clips):
    first, second = demo_clips[-3], demo_clips[-1]
    joints = np.concatenate([first.joints, second.joints, second.joints[:7]])
    champions = {"recognition": Served(recognizer, "r", 1)}
    with client_of(champions).websocket_connect(f"{STREAM}?layout=kinect20&fps=30") as socket:

        def ask(message):
            socket.send_json(message)
            return socket.receive_json()

        answers = [ask({"joints": frame}) for frame in joints[:70].tolist()]
        assert "shape" in ask({"joints": [[1, 2, 3]]})["detail"]
        assert "needs 'joints'" in ask({})["detail"]
        champions["recognition"] = Served(None, "r", 2)
        later = ask({"joints": joints[70:].tolist()})
        last = ask({"finish": True})
        with pytest.raises(WebSocketDisconnect):
            socket.receive_json()
    assert answers[0] == {"frames": 1, "segment": None, "probabilities": None, "model": "r", "version": 1}
    for answer, clip in (answers[-1], first), (later, second):
        assert (
            answer["segment"]["action"] == max(answer["probabilities"], key=answer["probabilities"].get) == clip.action
        )
        assert sum(answer["probabilities"].values()) == pytest.approx(1)
    whole = recognizer.segment(first.with_joints(joints))
    assert last == {"frames": 135, "segments": [each._asdict() for each in whole], "model": "r", "version": 1}


@pytest.mark.parametrize(
    ("query", "cause"), [("layout=squid", "unknown layout"), ("fps=0", "fps"), ("a=1", "unknown key")]
)
def test_wrong_options_end_a_stream_with_the_cause(recognizer, query, cause):
    with client_of({"recognition": Served(recognizer, "r", 1)}).websocket_connect(f"{STREAM}?{query}") as socket:
        assert cause in socket.receive_json()["detail"]
        assert socket.receive()["code"] == 1008


def test_without_a_champion_there_is_no_stream():
    with pytest.raises(WebSocketDenialResponse) as refused, client_of({}).websocket_connect(STREAM):
        pass
    assert refused.value.status_code == 404

import numpy as np
import pytest

import sample_files as files
from kinetune import UserError, read_clips
from sample_files import FRAMES, assert_body, pixels, save, save_openpose, scored, staged

BODY = pixels("body15")


def one_person(order="body25"):
    return [[pose] for pose in scored(pixels(order))]


@pytest.mark.parametrize(
    ("layout", "key"), [("body25", "pose_keypoints_2d"), ("coco18", "pose_keypoints"), ("mpi15", "pose_keypoints_2d")]
)
@pytest.mark.parametrize("name", ["a vidéo_{:012}_keypoints.json", "frame_{}.json", "{}.json"])
def test_openpose(tmp_path, layout, key, name):
    save(tmp_path / ".DS_Store", b"\0\1")
    save(tmp_path / "._0.json", b"\0\1")
    [clip] = read_clips(save_openpose(tmp_path, one_person(layout), name, key=key))
    assert (clip.layout, clip.units, clip.history.format) == (layout, "px", "openpose")
    assert_body(clip, BODY)


def test_openpose_documents_in_one_file(tmp_path):
    frames = [files.openpose_frame(*people) for people in one_person("coco18")]
    by_picture = {f"{number}.jpg": frames[number] for number in sorted(range(FRAMES), key=str)}
    for document in frames, by_picture:
        assert_body(read_clips(save(tmp_path / "all.json", document))[0], BODY)


def test_several_videos_in_one_folder(tmp_path):
    save_openpose(tmp_path, one_person()[:7], "kick_10_{:012}_keypoints.json")
    save_openpose(tmp_path, one_person(), "kick_2_{:012}_keypoints.json")
    assert [(clip.take, clip.frames) for clip in read_clips(tmp_path)] == [("kick_2", FRAMES), ("kick_10", 7)]


def test_gaps_keep_the_timeline(tmp_path):
    frames = one_person()
    frames[3], frames[10:16] = None, [[]] * 6
    frames[19][0][4] = 0
    frames[20][0][7] = 900, 5, 0.02
    save_openpose(tmp_path, frames)
    save(tmp_path / "video_000000000006_keypoints.json", '{"people": [{"pose_')
    with pytest.warns(UserWarning, match="video_000000000006_keypoints.json: is not valid JSON"):
        [clip] = read_clips(tmp_path)
    expected = BODY.copy()
    expected[10:16] = np.nan
    assert_body(clip, expected)
    assert clip.history.repairs["missing frames kept as gaps"] == 2
    assert clip.history.repairs["frames without the person kept as gaps"] == 6
    assert clip.history.repairs["low-confidence joints taken as missing"] == 1


def test_every_third_frame_is_a_slower_video(tmp_path):
    frames = [people if number % 3 == 0 else None for number, people in enumerate(one_person())]
    [clip] = read_clips(save_openpose(tmp_path, frames), fps=30)
    assert_body(clip, BODY[::3])
    assert clip.fps == 10


@pytest.mark.parametrize(("follow", "who"), [(1, 0), (2, 1), (3, 2), ("left", 1), ("right", 2)])
def test_one_person_is_followed_through_shuffled_detections(tmp_path, follow, who):
    def crowd(order):
        return [pixels(order), pixels(order) * 0.9 - (250, 0), pixels(order) * 0.7 + (600, 0)]

    rng = np.random.default_rng(0)
    frames = [list(rng.permutation([scored(person[frame]) for person in crowd("body25")])) for frame in range(FRAMES)]
    assert_body(read_clips(save_openpose(tmp_path, frames), follow=follow)[0], crowd("body15")[who])


def test_a_bystander_does_not_stand_in_for_someone_unseen(tmp_path):
    frames = [[scored(pose * 0.75 + (70, 90)), scored(pose)] for pose in pixels("body25")]
    for people in frames[9:14]:
        people.pop()
    expected = BODY.copy()
    expected[9:14] = np.nan
    assert_body(read_clips(save_openpose(tmp_path, frames))[0], expected)
    with pytest.raises(UserError, match="shows only 2 people"):
        read_clips(tmp_path, follow=3)


def test_people_who_cross_are_not_exchanged(tmp_path):
    walk = np.linspace(-300, 300, FRAMES)[:, None, None] * (1, 0)
    pairs = zip(scored(pixels("body25") + walk), scored(pixels("body25") * 0.97 - walk), strict=True)
    frames = [sorted(pair, key=lambda person: person[0, 0]) for pair in pairs]
    assert_body(read_clips(save_openpose(tmp_path, frames))[0], BODY + walk)


@pytest.mark.parametrize("layout", ["coco17", "halpe26", "halpe136", "wholebody133"])
@pytest.mark.parametrize(("picture", "kind"), [("{}.jpg".format, "alphapose"), (int, "coco")])
def test_alphapose_and_coco_results(tmp_path, layout, picture, kind):
    results = sorted(files.coco_results(pixels(layout), picture), key=lambda found: str(found["image_id"]))
    [clip] = read_clips(save(tmp_path / "results.json", results))
    assert (clip.layout, clip.history.format) == (layout, kind)
    assert_body(clip, BODY)


def test_other_shapes_of_alphapose_and_coco_files(tmp_path):
    results = files.coco_results(pixels("coco17"), int)
    cmu = {f"{n}.jpg": {"bodies": [{"joints": p.ravel().tolist()}]} for n, p in enumerate(scored(pixels("coco18")))}
    tracked = {f"{found['image_id']}.png": [{"keypoints": found["keypoints"], "idx": 1}] for found in results}
    images = [{"id": 500 - n, "file_name": f"run_{n}.jpg"} for n in range(FRAMES)]
    annotated = {"images": images, "annotations": [found | {"image_id": 500 - found["image_id"]} for found in results]}
    for document in cmu, tracked, annotated, files.coco_results(pixels("mpii16")):
        assert_body(read_clips(save(tmp_path / "results.json", document))[0], BODY)


def test_openpose_3d(tmp_path):
    frames = [[pose] for pose in scored(staged("body25") * (1, -1, -1))]
    assert_body(read_clips(save_openpose(tmp_path, frames, key="pose_keypoints_3d"))[0], staged("body15") * (-1, 1, -1))


def test_unrelated_pictures_are_no_video(tmp_path):
    results = files.coco_results(pixels("coco17"), lambda number: number**4)
    with pytest.raises(UserError, match="only 24 frames are there"):
        read_clips(save(tmp_path / "results.json", results))


@pytest.mark.parametrize("layout", ["coco17", "halpe26", "wholebody133"])
def test_mmpose_2d(tmp_path, layout):
    frames = files.mmpose_frames(pixels(layout))
    for frame in frames:
        save(tmp_path / "pictures" / f"img_{frame['frame_id']}.json", frame["instances"])
    demo = save(tmp_path / "demo.json", {"meta_info": {}, "instance_info": frames})
    for path in save(tmp_path / "video.json", frames), demo, tmp_path / "pictures":
        [clip] = read_clips(path)
        assert clip.layout == layout
        assert_body(clip, BODY)


@pytest.mark.parametrize("x_sign", [1, -1])
@pytest.mark.parametrize("named", [True, False])
def test_mmpose_3d_from_releases_of_either_handedness(tmp_path, x_sign, named):
    names = "root right_hip right_knee right_foot left_hip left_knee left_foot spine thorax neck_base head"
    names += " left_shoulder left_elbow left_wrist right_shoulder right_elbow right_wrist"
    frames = files.mmpose_frames(staged("h36m17")[..., [0, 2, 1]] * (x_sign, -1, 1))
    meta = {"keypoint_id2name": dict(enumerate(names.split()))}
    [clip] = read_clips(save(tmp_path / "3d.json", {"meta_info": meta, "instance_info": frames} if named else frames))
    assert clip.layout == "h36m17"
    assert_body(clip, staged("body15") * (-1, 1, -1))


def test_mmpose_asks_when_the_bones_contradict_its_usual_order(tmp_path):
    path = save(tmp_path / "2d.json", files.mmpose_frames(pixels("h36m17")))
    with pytest.raises(UserError, match="--layout coco17 or --layout h36m17"):
        read_clips(path)
    assert_body(read_clips(path, layout="h36m17")[0], BODY)


def mediapipe_file(folder, shape, points):
    values = scored(points)
    keys = ["x", "y", "z", "visibility"]
    if shape == "json":
        frames = [{"landmarks": [dict(zip(keys, mark, strict=True)) for mark in pose.tolist()]} for pose in values]
        return save(folder / "landmarks.json", frames)
    if shape == "npy":
        np.save(folder / "landmarks.npy", values.reshape(FRAMES, -1))
        return folder / "landmarks.npy"
    names = [files.long_name(joint).upper() for joint in files.ORDERS["mediapipe33"].split()]
    if shape.startswith("long"):
        marks = names if shape == "long, named" else range(33)
        rows = [[frame, mark, *values[frame, n]] for frame in range(FRAMES) for n, mark in enumerate(marks)]
        return save(folder / "landmarks.csv", files.table(["Frame", "Landmark", *keys], rows))
    header = [shape.format(n=n, m=n + 1, name=names[n], key=key, k=key[0]) for n in range(33) for key in keys]
    return save(folder / "landmarks.csv", files.table(header, values.reshape(FRAMES, -1)))


MEDIAPIPE_SHAPES = ["L{n}_{key}", "{k}{m}", "landmark_{n}_{key}", "{name}.{key}", "long", "long, named", "json", "npy"]


@pytest.mark.parametrize("shape", MEDIAPIPE_SHAPES)
def test_mediapipe_fractions(tmp_path, shape):
    path = mediapipe_file(tmp_path, shape, scored(pixels("mediapipe33") / (1280, 720), -0.3))
    [sized], [shaped], [unsized] = read_clips(path, size="1280x720"), read_clips(path, aspect="16:9"), read_clips(path)
    assert_body(sized, BODY)
    assert_body(shaped, BODY / 720)
    assert_body(unsized, BODY / (1280, 720))
    assert (sized.units, shaped.units) == ("px", None)
    assert ["assumed to be square" in "".join(clip.history.notes) for clip in (shaped, unsized)] == [False, True]


@pytest.mark.parametrize("shape", MEDIAPIPE_SHAPES)
def test_mediapipe_world_landmarks(tmp_path, shape):
    from_hips = staged("mediapipe33") - staged("pelvis")
    [clip] = read_clips(mediapipe_file(tmp_path, shape, from_hips * (1, -1, -1)))
    assert clip.units == "m"
    assert_body(clip, (staged("body15") - staged("pelvis")) * (-1, 1, -1))

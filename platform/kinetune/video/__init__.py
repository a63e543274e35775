"""Reading and writing video files. Its modules need the `video` extra, which `require_extra` checks for."""

from importlib.util import find_spec

from kinetune.errors import UserError

SUFFIXES = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm")
_LIBRARIES = ("ai_edge_litert", "av", "diffusers", "skimage")


def is_video(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def has_extra() -> bool:
    return all(map(find_spec, _LIBRARIES))


def require_extra() -> None:
    if not has_extra():
        raise UserError(
            "video needs the extra kinetune[video]; install kinetune again with it, as by `pip install '.[video]'` "
            "in a clone or `pip install 'WHEEL.whl[video]'`, and run `kinetune weights`"
        )

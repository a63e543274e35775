"""What each of the ReadOptions means, for `--help` and the API's document. It imports nothing, so `--help` is quick."""

OPTION_HELP = {
    "layout": "The joints' order where a file does not say, such as coco17 or h36m17.",
    "follow": "Among several people: 1 (the main one, and the default), 2, ..., left or right.",
    "size": "The picture's size, such as 1920x1080, for coordinates that are fractions of it.",
    "aspect": "The picture's shape, such as 16:9, if its size is not known.",
    "fps": "The recording's frames per second.",
    "up": "Up in arrays, tables and BVH: y, -y, z or -z. By default, the way the body stands.",
    "min_confidence": "Joints below this count as missing. By default 0.1.",
}

// Three skeletons side by side, on one clock.

const SIDE_COLOURS = { left: "#1b8bd0", right: "#e06c0f" };
const MARGIN = 0.1;

export class Stage {
  #canvases;
  #layouts;
  #onFrame;
  #figures = {};
  #position = 0;
  #lastTime;
  playing = !matchMedia("(prefers-reduced-motion: reduce)").matches;

  constructor(canvases, layouts, onFrame) {
    this.#canvases = canvases;
    this.#layouts = layouts;
    this.#onFrame = onFrame;
    requestAnimationFrame((time) => this.#tick(time));
  }

  show(role, clip) {
    this.#figures[role] = clip && figureOf(clip, this.#layouts[clip.layout]);
  }

  seek(frame) {
    this.#position = frame;
  }

  #tick(time) {
    const { source } = this.#figures;
    if (source) {
      if (this.playing) this.#position += ((time - (this.#lastTime ?? time)) / 1000) * source.fps;
      this.#position %= source.poses.length;
      this.#onFrame(Math.floor(this.#position), source.poses.length);
      for (const [role, canvas] of Object.entries(this.#canvases)) {
        draw(canvas, this.#figures[role], this.#position / source.poses.length, this.#sharingScale(role));
      }
    }
    this.#lastTime = time;
    requestAnimationFrame((next) => this.#tick(next));
  }

  // The result is in the source's units. The target's size can be compared with theirs only in metres.
  #sharingScale(role) {
    const { source, target, result } = this.#figures;
    if (source.metric && target?.metric) return [source, target, result].filter(Boolean);
    return (role === "target" ? [target] : [source, result]).filter(Boolean);
  }
}

function figureOf(clip, layout) {
  // A 3-D clip is shown as its camera saw it.
  const flat = (point) => (point.includes(null) ? null : point.length === 3 ? [-point[0], -point[1]] : point);
  const poses = clip.joints.map((pose) => pose.map(flat));
  const low = [Infinity, Infinity];
  const high = [-Infinity, -Infinity];
  for (const point of poses.flat().filter(Boolean)) {
    for (const axis of [0, 1]) {
      low[axis] = Math.min(low[axis], point[axis]);
      high[axis] = Math.max(high[axis], point[axis]);
    }
  }
  return { poses, low, high, layout, fps: clip.fps ?? 30, metric: clip.units === "m" };
}

function draw(canvas, figure, progress, peers) {
  // Setting the size also clears it.
  const width = (canvas.width = canvas.clientWidth * devicePixelRatio);
  const height = (canvas.height = canvas.clientHeight * devicePixelRatio);
  if (!figure) return;
  const extent = (axis) => Math.max(1e-9, ...peers.map(({ low, high }) => high[axis] - low[axis]));
  const scale = (1 - 2 * MARGIN) * Math.min(width / extent(0), height / extent(1));
  const { poses, low, high, layout } = figure;
  const place = ([x, y]) => [
    width / 2 + (x - (low[0] + high[0]) / 2) * scale,
    height * (1 - MARGIN * 0.8) + (y - high[1]) * scale,
  ];
  const pose = poses[Math.min(poses.length - 1, Math.floor(progress * poses.length + 1e-6))];
  const pen = canvas.getContext("2d");
  const ink = getComputedStyle(canvas).color;
  const thickness = Math.min(width, height) / 70;
  pen.lineCap = "round";
  layout.joints.forEach((name, joint) => {
    if (!pose[joint]) return;
    const parent = pose[layout.parents[joint]];
    const isDetail = name.includes("_point_");
    pen.strokeStyle = pen.fillStyle = SIDE_COLOURS[name.split("_")[0]] ?? ink;
    if (parent && !isDetail) {
      pen.lineWidth = thickness;
      pen.beginPath();
      pen.moveTo(...place(parent));
      pen.lineTo(...place(pose[joint]));
      pen.stroke();
    }
    pen.beginPath();
    pen.arc(...place(pose[joint]), thickness * (name === "head" ? 2.8 : isDetail ? 0.25 : 0.9), 0, 2 * Math.PI);
    pen.fill();
  });
}

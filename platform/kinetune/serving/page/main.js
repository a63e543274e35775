// Labels and file names are users' text, so they enter the page only as text, never as markup.

import { ask, request, setKey } from "./api.js";
import { droppedFiles } from "./drops.js";
import { Stage } from "./stage.js";

const ROLES = ["source", "target"];
const MODEL_POLL_MS = 3000;

const find = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const chosen = (role) => recordings[find(`#${role}-picker select`).selectedIndex].clip;

const recordings = [];
const underWay = {};
let stage;
let knownModels;

// Runs a section's request in place of its previous one, and shows a refusal in that section.
async function attempt(section, work) {
  underWay[section]?.abort();
  const { signal } = (underWay[section] = new AbortController());
  find(`#${section} .problem`).textContent = "";
  try {
    await work(signal);
  } catch (error) {
    if (!signal.aborted) find(`#${section} .problem`).textContent = error.message;
  }
}

function recognize() {
  find("#actions").replaceChildren();
  find("#unknown").hidden = true;
  return attempt("recognition", async (signal) => {
    const answer = await ask("v1/recognize", chosen("source"), signal);
    find("#actions").replaceChildren(...[answer, ...answer.runners_up].map(actionRow));
    find("#unknown").hidden = !answer.unknown;
  });
}

function actionRow({ action, probability }) {
  const row = make("li");
  row.append(
    make("span", { textContent: action }),
    make("span", { textContent: `${(100 * probability).toFixed(1)}%` }),
    make("progress", { value: probability, ariaHidden: "true" }),
  );
  return row;
}

function transferBody() {
  const factors = all(".switch input:checked:enabled").map((input) => input.value);
  return { source: chosen("source"), target: chosen("target"), factors };
}

function transfer() {
  const showResult = (clip) => {
    stage.show("result", clip);
    for (const button of all(".downloads button")) button.disabled = !clip;
  };
  showResult(null);
  return attempt("transfer", async (signal) => showResult(await ask("v1/transfer", transferBody(), signal)));
}

function download(format) {
  return attempt("transfer", async (signal) => {
    const response = await request(`v1/transfer?format=${format}`, transferBody(), signal);
    const link = make("a", { href: URL.createObjectURL(await response.blob()), download: `transfer.${format}` });
    link.click();
    URL.revokeObjectURL(link.href);
  });
}

function choose(role, index) {
  const picker = find(`#${role}-picker`);
  picker.querySelector("select").selectedIndex = index;
  picker.querySelector(".notes").textContent = (recordings[index].notes ?? []).join("\n");
  picker.querySelector(".problem").textContent = "";
  stage.show(role, chosen(role));
  if (role === "source") recognize();
  transfer();
}

function addRecordings({ clips, notes }) {
  for (const { name, clip } of clips) {
    recordings.push({ clip, notes });
    for (const role of ROLES) find(`#${role}-picker select`).add(new Option(name));
  }
}

function openFiles(role, files) {
  const form = new FormData();
  for (const file of files) form.append("file", file);
  if (find("#layout").value) form.append("layout", find("#layout").value);
  return attempt(`${role}-picker`, async (signal) => {
    const answer = await ask("v1/read", form, signal);
    addRecordings(answer);
    choose(role, recordings.length - answer.clips.length);
  });
}

function acceptDrops(role, area) {
  area.ondragover = () => area.classList.add("dropping");
  area.ondragleave = () => area.classList.remove("dropping");
  area.ondrop = async ({ dataTransfer }) => {
    area.classList.remove("dropping");
    const files = await droppedFiles(dataTransfer);
    if (files.length) openFiles(role, files);
  };
}

// Asks again whenever a champion changes, so that what is shown comes from the versions that are named.
async function followModels() {
  const models = await ask("v1/models");
  const versions = JSON.stringify([models.recognition.version, models.transfer.version]);
  for (const task of ["recognition", "transfer"]) {
    const { model, version, kind, problem } = models[task];
    const lines = [version && `${model} version ${version} (${kind})`, problem];
    find(`#${task} .version`).textContent = lines.filter(Boolean).join("\n");
  }
  if (versions === knownModels) return;
  knownModels = versions;
  for (const input of all(".switch input")) {
    input.disabled = !models.transfer.factors?.includes(input.value);
    input.checked = !input.disabled && input.defaultChecked;
    input.parentElement.title = input.disabled ? "The champion cannot swap this" : "";
  }
  recognize();
  transfer();
}

function showPlaying(playing) {
  stage.playing = playing;
  find("#play").textContent = playing ? "Pause" : "Play";
}

function showFrame(frame, frames) {
  Object.assign(find("#frame"), { max: frames - 1, value: frame });
  find("#position").textContent = `${frame + 1} / ${frames}`;
}

function wireControls() {
  for (const role of ROLES) {
    find(`#${role}-picker select`).onchange = ({ target }) => choose(role, target.selectedIndex);
    find(`#${role}-picker input`).onchange = ({ target }) => {
      openFiles(role, target.files);
      target.value = ""; // so that the same file can be opened again, with another layout
    };
    for (const area of all(`#${role}, #${role}-picker`)) acceptDrops(role, area);
  }
  // Or the browser would leave the page to show the file.
  document.ondragover = document.ondrop = (event) => event.preventDefault();
  for (const input of all(".switch input")) input.onchange = transfer;
  for (const button of all(".downloads button")) button.onclick = () => download(button.value);
  find("#play").onclick = () => showPlaying(!stage.playing);
  find("#frame").oninput = ({ target }) => {
    showPlaying(false);
    stage.seek(target.valueAsNumber);
  };
}

async function start() {
  const [layouts, samples] = await Promise.all([ask("v1/layouts"), ask("v1/samples")]);
  const canvases = Object.fromEntries([...ROLES, "result"].map((role) => [role, find(`#${role} canvas`)]));
  stage = new Stage(canvases, layouts, showFrame);
  for (const name of Object.keys(layouts)) find("#layout").add(new Option(name));
  addRecordings(samples);
  find("#target-picker select").selectedIndex = recordings.length - 1;
  for (const role of ROLES) stage.show(role, chosen(role));
  wireControls();
  showPlaying(stage.playing);
  find("#sign-in").hidden = true;
  find("main").hidden = false;
  const poll = () =>
    followModels().then(
      () => (find("#problem").textContent = ""),
      (error) => (find("#problem").textContent = `The server does not answer: ${error.message}`),
    );
  poll();
  setInterval(poll, MODEL_POLL_MS);
}

function startOrAskForKey(wrongKeyText) {
  start().catch((error) => {
    find("#sign-in").hidden = error.status !== 401;
    find("#key-problem").textContent = wrongKeyText;
    find("#problem").textContent = error.status === 401 ? "" : error.message;
  });
}

find("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  setKey(find("#key").value);
  startOrAskForKey("That is not the key.");
};
startOrAskForKey("");

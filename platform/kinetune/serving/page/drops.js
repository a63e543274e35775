// The files in what was dropped, with folders opened.

export async function droppedFiles({ items }) {
  // The items are gone once the event has been handled, so this takes them before it waits for anything.
  const found = [...items].map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry ? filesIn(entry) : (item.getAsFile() ?? []);
  });
  return (await Promise.all(found)).flat();
}

async function filesIn(entry) {
  if (entry.isFile) {
    // Named by its path, from which the server rebuilds the folder.
    return [new File([await new Promise((resolve, reject) => entry.file(resolve, reject))], entry.fullPath.slice(1))];
  }
  const reader = entry.createReader();
  const files = [];
  // A folder is read a hundred entries at a time.
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    const shown = some.filter(({ name }) => !name.startsWith("."));
    files.push(...(await Promise.all(shown.map(filesIn))).flat());
  }
  return files;
}

// The files in what was dropped or chosen, each as { path, file }.

// The server leaves these out too. Here it only saves reading and uploading them.
const UNWANTED = /(^|\/)(\.git|node_modules)(\/|$)/;

export function chosenFiles(input) {
  const files = [...input.files].map((file) => ({ path: file.webkitRelativePath, file }));
  return files.filter(({ path }) => !UNWANTED.test(path));
}

export async function droppedFiles(transfer) {
  // The items are gone once the event has been handled, so they are taken before any waiting.
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const taken = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = taken.map(([entry, file]) =>
    entry?.isDirectory ? walk(entry) : [{ path: file.name, file }],
  );
  return (await Promise.all(found)).flat();
}

async function walk(entry) {
  if (UNWANTED.test(entry.name)) return [];
  if (entry.isFile) {
    return [{ path: entry.fullPath.slice(1), file: await new Promise(entry.file.bind(entry)) }];
  }
  const reader = entry.createReader();
  const found = [];
  // A folder comes a part at a time, and ends with an empty one.
  for (let part; (part = await new Promise(reader.readEntries.bind(reader))).length; ) {
    found.push(...(await Promise.all(part.map(walk))));
  }
  return found.flat();
}

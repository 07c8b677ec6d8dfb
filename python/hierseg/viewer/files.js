// The data that come with the page, and the files that it saves.

const piped = (bytes, stream) =>
  new Response(new Blob([bytes]).stream().pipeThrough(stream)).arrayBuffer();

async function unpack(text, ArrayType) {
  if (text === null) return null;
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new ArrayType(await piped(bytes, new DecompressionStream("deflate")));
}

function download(name, parts) {
  const href = URL.createObjectURL(new Blob(parts));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function asCsv(rows) {
  const cell = (value) => {
    if (typeof value === "boolean") return value ? "True" : "False";
    if (typeof value === "number") return value;
    // A spreadsheet would run such text as a formula.
    return `"${/^\s*[=+\-@]/.test(value) ? "./" : ""}${value.replaceAll('"', '""')}"`;
  };
  const lines = [Object.keys(rows[0] ?? { label: 0 }), ...rows.map(Object.values)];
  return lines.map((line) => `${line.map(cell).join()}\r\n`);
}

// A TIFF of one deflated strip, with any pixel size as ImageJ records it.
async function asTiff(labels, { height, width, spacing, unit }) {
  const [ASCII, SHORT, LONG, RATIONAL] = [2, 3, 4, 5];
  const strip = await piped(labels, new CompressionStream("deflate"));
  const escape = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const name = ((spacing && unit) || "pixel").replace(/[^ -~]/g, escape);
  const notes = `ImageJ=1.11a\nunit=${name}\n\0`;
  const [down, across] = (spacing ?? [1, 1]).map((step) => {
    const denominator = Math.ceil(2 ** 31 * Math.min(step, 1));
    return [Math.round(denominator / step), denominator];
  });
  const start = 8 + 2 + 13 * 12 + 4; // past the header and the tags
  const tags = [
    [256, LONG, 1, width],
    [257, LONG, 1, height],
    [258, SHORT, 1, 8 * labels.BYTES_PER_ELEMENT],
    [259, SHORT, 1, 8], // deflated
    [262, SHORT, 1, 1], // 0 is black
    [270, ASCII, notes.length, start + 16],
    [273, LONG, 1, start + 16 + notes.length],
    [277, SHORT, 1, 1], // one band
    [278, LONG, 1, height],
    [279, LONG, 1, strip.byteLength],
    [282, RATIONAL, 1, start],
    [283, RATIONAL, 1, start + 8],
    [296, SHORT, 1, 1], // the unit is in the notes
  ];
  const entries = tags.flatMap(([tag, type, count, value]) => [tag | type << 16, count, value]);
  const header = Uint16Array.of(0x4949, 42, 8, 0, tags.length);
  return [header, Uint32Array.of(...entries, 0, ...across, ...down), notes, strip];
}

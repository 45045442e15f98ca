// A list as an Excel workbook. It is written here, since a report has no server to ask. Text stays text in it, so a
// code keeps its digits, and a name is never a formula.

// Excel's own number formats, by the kinds of `columns.py`. A style's number is its place here, and the next is bold.
const NUMBER_FORMATS = { other: 0, text: 49, count: 3, number: 3, money: 4, share: 10, ratio: 2, seconds: 2, date: 14 };
const STYLES = Object.keys(NUMBER_FORMATS);
const OFFICE = "http://schemas.openxmlformats.org";
const SHEETS = `xmlns="${OFFICE}/spreadsheetml/2006/main"`;

// Excel reads `_x0041_` as the letter A. That spells what XML cannot hold, and so a text's own `_x` needs it too.
function xmlText(text) {
  const spelled = (letter) => `_x${letter.charCodeAt(0).toString(16).padStart(4, "0")}_`;
  const safe = text.slice(0, 32767).replace(/_(?=x[0-9a-f]{4}_)|[\0-\x08\x0b-\x1f\ufffe\uffff]/gi, spelled);
  return safe.replace(/[&<>]/g, (letter) => `&#${letter.charCodeAt(0)};`);
}

const textCell = (text, style) => `<c t="inlineStr" s="${style}"><is><t xml:space="preserve">${xmlText(text)}</t></is></c>`;

function cellOf(value, kind) {
  if (value == null) return "<c/>";
  if (kind === "date") value = Date.parse(value) / 86400000 + 25569; // Days since Excel's start of time.
  if (kind === "flag") value = value ? "yes" : "no";
  if (kind === "moment") value = moment(value);
  if (typeof value !== "number") return textCell(value, STYLES.indexOf("text"));
  return `<c s="${Math.max(0, STYLES.indexOf(kind))}"><v>${value}</v></c>`;
}

function sheetOf(fields, rows) {
  const width = ({ heading, kind, value }) => {
    const lengths = rows.slice(0, 1000).map((row) => (kind === "text" ? (value(row)?.length ?? 0) : 12));
    return Math.min(60, Math.max(heading.length, ...lengths) * 1.2 + 2);
  };
  const widths = fields.map((field, index) => `<col min="${index + 1}" max="${index + 1}" width="${width(field)}" customWidth="1"/>`);
  const lines = [
    fields.map(({ heading }) => textCell(heading, STYLES.length)),
    ...rows.map((row) => fields.map(({ value, kind }) => cellOf(value(row), kind))),
  ];
  return `<worksheet ${SHEETS}>
    <sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" state="frozen"/></sheetView></sheetViews>
    <cols>${widths.join("")}</cols>
    <sheetData>${lines.map((cells) => `<row>${cells.join("")}</row>`).join("")}</sheetData></worksheet>`;
}

// Each field is { heading, kind, value }. The notes get a sheet of their own.
function workbook(fields, rows, notes) {
  const relation = ([type, path], id) =>
    `<Relationship Id="r${id}" Type="${OFFICE}/officeDocument/2006/relationships/${type}" Target="${path}"/>`;
  const relations = (...all) => `<Relationships xmlns="${OFFICE}/package/2006/relationships">${all.map(relation).join("")}</Relationships>`;
  const typed = (name, type) =>
    `<Override PartName="/xl/${name}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${type}+xml"/>`;
  const formats = Object.values(NUMBER_FORMATS).map((id) => `<xf numFmtId="${id}" fontId="0" applyNumberFormat="1"/>`);
  const font = '<sz val="11"/><name val="Calibri"/>';
  return zipped({
    "[Content_Types].xml": `<Types xmlns="${OFFICE}/package/2006/content-types">
      <Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
      ${typed("workbook", "sheet.main")}${typed("list", "worksheet")}${typed("notes", "worksheet")}${typed("styles", "styles")}</Types>`,
    "_rels/.rels": relations(["officeDocument", "xl/workbook.xml"]),
    "xl/_rels/workbook.xml.rels": relations(["worksheet", "list.xml"], ["worksheet", "notes.xml"], ["styles", "styles.xml"]),
    "xl/workbook.xml": `<workbook ${SHEETS} xmlns:r="${OFFICE}/officeDocument/2006/relationships">
      <bookViews><workbookView/></bookViews>
      <sheets><sheet name="List" sheetId="1" r:id="r0"/><sheet name="Notes" sheetId="2" r:id="r1"/></sheets></workbook>`,
    "xl/styles.xml": `<styleSheet ${SHEETS}><fonts><font>${font}</font><font><b/>${font}</font></fonts>
      <fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
      <borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs>
      <cellXfs>${formats.join("")}<xf numFmtId="49" fontId="1" applyFont="1"/></cellXfs>
      <cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`,
    "xl/list.xml": sheetOf(fields, rows),
    "xl/notes.xml": sheetOf([{ heading: "Notes", kind: "text", value: (text) => text }], notes),
  });
}

function crc32(bytes) {
  let crc = -1;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (0xedb88320 & -(crc & 1));
  }
  return ~crc;
}

// A ZIP archive of these texts, not compressed. Its headers are made of numbers of two and of four bytes.
function zipped(texts) {
  const two = (...numbers) => numbers.flatMap((number) => [number & 255, (number >>> 8) & 255]);
  const four = (...numbers) => numbers.flatMap((number) => two(number, number >>> 16));
  const [files, directory] = [[], []];
  let offset = 0;
  for (const entry of Object.entries(texts)) {
    const [name, content] = entry.map((text) => new TextEncoder().encode(text));
    // The version, flags, method, time and date; the checksum and sizes; the lengths of the name and of no extras.
    const facts = [...two(20, 0, 0, 0, 33), ...four(crc32(content), content.length, content.length), ...two(name.length, 0)];
    const header = [...four(0x04034b50), ...facts, ...name];
    directory.push(...four(0x02014b50), ...two(20), ...facts, ...two(0, 0, 0), ...four(0, offset), ...name);
    files.push(new Uint8Array(header), content);
    offset += header.length + content.length;
  }
  const count = Object.keys(texts).length;
  const end = [...four(0x06054b50), ...two(0, 0, count, count), ...four(directory.length, offset), ...two(0)];
  const type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
  return new Blob([...files, new Uint8Array([...directory, ...end])], { type });
}

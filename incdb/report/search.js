// Finding products and categories by their names and codes.

// Some letters have a stroke or a ligature that Unicode does not take apart.
const PLAIN_LETTERS = { Ø: "O", Ł: "L", Đ: "D", Æ: "AE", Œ: "OE" };

// A text's words, without case, accents and punctuation. "50's" is one word.
function wordsOf(text) {
  const plain = text.normalize("NFKD").toUpperCase().replace(/[\p{M}ØŁĐÆŒ'’]/gu, (letter) => PLAIN_LETTERS[letter] ?? "");
  return plain.match(/[\p{L}\p{N}]+/gu) ?? [];
}

// An English plural also finds its singular.
const formsOf = (word) =>
  word.length < 4 ? [word] : [word, word.replace(/S$/, ""), word.replace(/(?<=X|CH|SH|SS|O)ES$/, ""), word.replace(/IES$/, "Y")];

const spellings = new WeakMap();

function spellingOf(row) {
  if (!spellings.has(row)) spellings.set(row, [row.item, row.name ?? ""].map((text) => wordsOf(text).join(" ")));
  return spellings.get(row);
}

// Those of a level, or the products, whose name and code hold every word. One that is called just that comes first.
async function search(text, level = null) {
  const { rows } = await ask("page_items", { level, within: null });
  const words = wordsOf(text);
  const [forms, typed] = [words.map(formsOf), words.join(" ")];
  const holds = (spelling) => forms.every((some) => some.some((form) => spelling.includes(form)));
  const closeness = (row) => {
    const [code, name] = spellingOf(row);
    return row.item === text ? 2 : Number([code, name, `${name} ${code}`, `${code} ${name}`].includes(typed));
  };
  const found = rows.filter((row) => holds(spellingOf(row).join(" ")));
  return found.map((row) => ({ ...row, level, closeness: closeness(row) })).sort((a, b) => b.closeness - a.closeness);
}

async function searchCategories(text) {
  const found = await Promise.all(shop.levels.map((level) => search(text, level)));
  return found.flat().sort((a, b) => b.closeness - a.closeness);
}

// The products: their names, their links and the search. The data refers to a product by its place in this list.

const products = data.products.map(([code, name, count, value, categories, lists], item) => {
  return { item, code, name: name ?? code, count, value, categories, lists };
});

// Products that share a name are told apart by their codes.
const namesakes = new Map();
for (const { name } of products) namesakes.set(name, namesakes.has(name));

// An item is a product's number, or a category as { level, name }.
const thing = (item) => products[item] ?? item;

function label(item) {
  const { code, name } = thing(item);
  return code && namesakes.get(name) ? `${name} (${code})` : name;
}

function itemLink(item) {
  const { code, level, name } = thing(item);
  const parts = level ? { view: "products", level, category: name } : { view: "product", code };
  return link(parts, element("bdi", {}, label(item)));
}

const labels = (items) => items.map(label).join(" + ");
const itemLinks = (items) => joined(items.map(itemLink), " + ");

// Text without case and accents. Some letters have a stroke or a ligature that Unicode does not take apart.
const PLAIN_LETTERS = { Ø: "O", Ł: "L", Đ: "D", Æ: "AE", Œ: "OE", "’": "'" };
const folded = (text) =>
  text.normalize("NFKD").toUpperCase().replace(/\p{M}|[ØŁĐÆŒ’]/gu, (letter) => PLAIN_LETTERS[letter] ?? "");

// The products whose own name and code hold every word. One that is called exactly that comes first.
function search(query) {
  const words = folded(query).split(/\s+/).filter(Boolean);
  const found = products.filter((product) => {
    product.texts ??= [folded(product.name).trim(), folded(product.code)];
    return words.every((word) => product.texts.some((text) => text.includes(word)));
  });
  const isExact = (product) => product.texts.includes(words.join(" "));
  return found.sort((a, b) => isExact(b) - isExact(a));
}

// The list of examples. Its filters live in the address, so that Back and a shared link both restore them.
const PAGE = 50;
const FILTERS = ["search", "group", "kind"];
let matches = [];
let isTyping = false;

const addressOf = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
const addressed = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const chosen = () => Object.fromEntries(FILTERS.map((name) => [name, byId(name).value]));
const link = (text, href) => Object.assign(element("a", text), { href });

function renderPiece([text, style]) {
  if (!style) return text;
  if (style === "remark") return element("small", text);
  if (!/^[\s\p{Default_Ignorable_Code_Point}]+$/u.test(text)) return element("mark", text, style);
  // An edit of spaces or invisible characters would otherwise not show.
  const codes = [...text].map((char) => `U+${char.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`);
  return Object.assign(element("mark", text, `${style} unseen`), { title: codes.join(" ") });
}

function renderLine([title, pieces, label, folded, canBeCopied], lang) {
  const heading = element("div", "", "title");
  heading.append(element("small", title), " ");
  const name = heading.appendChild(element("b"));
  // A name such as lost_or_stolen_phone may wrap between its words, and so need not break inside one.
  for (const word of label.split(/(?<=[_/])/)) name.append(word, element("wbr"));
  const body = element("div", "", "line");
  const text = body.appendChild(element("span", "", "text"));
  Object.assign(text, { lang, dir: "auto" });
  text.append(...pieces.map(renderPiece));
  if (canBeCopied) body.appendChild(element("button", "Copy", "copy")).ariaLabel = `Copy the text: ${title}`;
  if (!folded) return [heading, body];
  const fold = element("details");
  fold.append(element("summary", "Show"), body);
  return [heading, fold];
}

function renderPair(pair) {
  const about = element("small");
  about.append(link(`id ${pair.id}`, addressOf({ example: pair.anchor })), ` · ${pair.note}`);
  about.firstChild.title = "A link to this example";
  const head = element("div", "", "head");
  head.append(about);
  if (pair.key) {
    const box = Object.assign(element("input"), { type: "checkbox", checked: isMarked(pair), pair });
    box.ariaLabel = `Invalid: mark id ${pair.id}`;
    box.addEventListener("change", () => setMark(pair, box.checked));
    head.appendChild(element("label")).append(box, " Invalid");
  }
  const item = element("li");
  item.append(head, ...pair.lines.flatMap((line) => renderLine(line, pair.language)));
  return item;
}

function showMore() {
  const list = byId("pairs");
  const added = matches.slice(list.children.length, list.children.length + PAGE).map(renderPair);
  list.append(...added);
  byId("more").hidden = list.children.length >= matches.length;
  return added;
}

function searchable(pair) {
  const textOf = (pieces) => pieces.flatMap(([text, style]) => (style === "remark" ? [] : text)).join("");
  const lines = pair.lines.map(([, pieces, label]) => `${label}\n${textOf(pieces)}`);
  return (pair.searchable ??= [pair.id, pair.group, pair.note, ...pair.kinds, ...lines].join("\n").toLowerCase());
}

function matching({ search = "", group, kind, example }) {
  if (example) return listing.pairs.filter((pair) => pair.anchor === example || pair.id === example);
  const pairs = listing.pairs.filter((pair) => (!group || pair.group === group) && (!kind || pair.kinds.includes(kind)));
  const query = search.trim().toLowerCase();
  // "id 7" asks for that row alone. A bare "7" puts it before the texts that hold a 7.
  const id = query.replace(/^id[ :]\s*/, "");
  const hasId = (pair) => pair.id.toLowerCase() === id;
  if (id !== query && pairs.some(hasId)) return pairs.filter(hasId);
  return [...pairs.filter(hasId), ...pairs.filter((pair) => !hasId(pair) && searchable(pair).includes(query))];
}

function show(state) {
  for (const name of FILTERS) if (byId(name).value !== (state[name] ?? "")) byId(name).value = state[name] ?? "";
  matches = matching(state);
  byId("pairs").replaceChildren();
  showMore();
  const isMissing = state.example && !matches.length;
  byId("count").textContent = isMissing ? "This page lists no such example" : `${matches.length} of ${listing.pairs.length}`;
  byId("all").hidden = addressOf(state) === "#";
}

// All the letters of one search make a single step for Back.
function go(state, typing = false) {
  try {
    history[typing && isTyping ? "replaceState" : "pushState"](null, "", addressOf(state));
  } catch {} // A page inside a frame may have no history to write to.
  isTyping = typing;
  show(state);
}

function follow() {
  isTyping = false;
  show(addressed());
}

function jumpToList() {
  byId("examples").scrollIntoView();
  byId("examples").querySelector("h2").focus({ preventScroll: true });
}

function offer(id, values, sorted) {
  const counts = new Map();
  for (const value of values) if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
  for (const value of sorted ? [...counts.keys()].sort() : counts.keys()) byId(id).add(new Option(`${value} (${counts.get(value)})`, value));
  byId(id).addEventListener("change", () => go(chosen()));
}

// The column of titles is as wide as most of them need.
const titles = listing.pairs.flatMap((pair) => pair.lines.map(([title, , label]) => title.length + label.length));
const usualTitle = titles.sort((a, b) => a - b)[Math.floor(titles.length * 0.95)] ?? 0;
document.body.style.setProperty("--titles", `min(32%, ${30 + 8 * usualTitle}px)`);

offer("group", listing.pairs.map((pair) => pair.group), !byId("findings")); // Findings keep their rank.
offer("kind", listing.pairs.flatMap((pair) => pair.kinds), true);
byId("search").addEventListener("input", () => go(chosen(), true));
byId("more").addEventListener("click", () => showMore()[0].querySelector("a").focus());
byId("all").addEventListener("click", () => {
  go({});
  jumpToList();
});
document.addEventListener("click", (event) => {
  const address = event.target.closest("a")?.getAttribute("href");
  if (!address?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(Object.fromEntries(new URLSearchParams(address.slice(1))));
  jumpToList();
});
addEventListener("popstate", follow);
addEventListener("pageshow", follow);
follow();
if (location.hash.length > 1) jumpToList();

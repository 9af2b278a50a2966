// Users' text enters the page through textContent alone.
const PAGE = 50;
const byId = (id) => document.getElementById(id);
const pairs = JSON.parse(byId("pair-data").textContent);
let matches = pairs;

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function render(pair) {
  const item = element("li");
  item.append(element("small", `id ${pair.id} · ${pair.note}`));
  for (const [label, pieces] of pair.lines) {
    const body = element("span");
    for (const [text, marks] of pieces) body.append(marks ? element("mark", text, marks) : text);
    item.appendChild(element("p")).append(element("b", label), body);
  }
  return item;
}

function showMore() {
  const list = byId("pairs");
  list.append(...matches.slice(list.children.length, list.children.length + PAGE).map(render));
  byId("more").hidden = list.children.length >= matches.length;
  byId("count").textContent = `${matches.length} of ${pairs.length}`;
}

function searchable(pair) {
  const lines = pair.lines.map(([label, pieces]) => `${label} ${pieces.map(([text]) => text).join("")}`);
  return (pair.searchable ??= `id ${pair.id} ${lines.join(" ")}`.toLowerCase());
}

function filter() {
  const query = byId("search").value.trim().toLowerCase();
  const group = byId("group").value;
  const kind = byId("kind").value;
  const chosen = pairs.filter((pair) => (!group || pair.group === group) && (!kind || pair.kinds.includes(kind)));
  matches = chosen.filter((pair) => !query || searchable(pair).includes(query));
  byId("pairs").replaceChildren();
  showMore();
}

function offer(id, values) {
  const distinct = [...new Set(values)].sort();
  for (const value of distinct) byId(id).add(new Option(value, value));
  byId(id).hidden = distinct.length < 2;
  byId(id).addEventListener("change", filter);
}

offer("group", pairs.map((pair) => pair.group));
offer("kind", pairs.flatMap((pair) => pair.kinds));
byId("search").addEventListener("input", filter);
byId("more").addEventListener("click", showMore);
filter();

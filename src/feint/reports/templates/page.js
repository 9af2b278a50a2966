// What every page shares. Users' text enters a page through textContent alone.
const TABLE_ROWS = 8;
const byId = (id) => document.getElementById(id);

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// A long table shows its first rows, and a button for the rest.
for (const table of document.querySelectorAll("table")) {
  const rows = [...table.tBodies[0].rows];
  if (rows.length <= TABLE_ROWS + 2) continue;
  const button = element("button", "", "unfold");
  const show = (whole) => {
    for (const row of rows.slice(TABLE_ROWS)) row.hidden = !whole;
    button.textContent = whole ? `Show the first ${TABLE_ROWS}` : `Show all ${rows.length}`;
    button.ariaExpanded = whole;
  };
  button.addEventListener("click", () => {
    show(rows.at(-1).hidden);
    if (rows.at(-1).hidden) button.scrollIntoView({ block: "nearest" });
  });
  table.parentElement.after(button);
  show(false);
}

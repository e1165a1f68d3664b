"use strict";
const body = document.querySelector(".students tbody");
const headers = [...document.querySelectorAll(".students thead th")];
const search = document.getElementById("search");
const showAll = document.getElementById("all");
const collator = new Intl.Collator(undefined, { numeric: true });
const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const rows = [...body.rows].map((element) => ({
  element,
  words: fold([element.cells[0].textContent, element.cells[1].textContent, element.dataset.words].join(" ")),
}));
// Laying out a thousand rows takes longer than all the rest of the page, so they come on request.
let limit = Number(body.dataset.page);

function refresh() {
  const wanted = fold(search.value).split(/\s+/);
  let found = 0;
  for (const { element, words } of rows) {
    const matches = wanted.every((word) => words.includes(word));
    element.classList.toggle("unwanted", !matches);
    element.classList.toggle("later", matches && ++found > limit);
  }
  document.getElementById("shown").textContent = `Showing ${Math.min(found, limit)} of ${rows.length}.`;
  showAll.hidden = found <= limit;
}

function sortBy(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of headers) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const numbers = "numbers" in header.dataset;
  for (const row of rows) {
    const text = row.element.cells[header.cellIndex].textContent;
    row.key = numbers ? parseFloat(text) : text;
  }
  // No score is not a low score: it goes last in either direction.
  const byNumber = (a, b) => isNaN(a.key) - isNaN(b.key) || sign * (a.key - b.key) || 0;
  rows.sort(numbers ? byNumber : (a, b) => sign * collator.compare(a.key, b.key));
  body.append(...rows.map((row) => row.element));
  refresh();
}

for (const header of headers) header.addEventListener("click", () => sortBy(header));
search.addEventListener("input", refresh);
showAll.addEventListener("click", () => {
  const next = body.querySelector(".later a");
  limit = Infinity;
  refresh();
  next.focus();
});
refresh();

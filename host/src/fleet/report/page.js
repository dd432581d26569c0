// Draws the page from its data and from the filter in the address. Nothing else holds any state.
// Every text from the data goes in through `textContent`, and so stays text.

const get = id => document.getElementById(id);
const [fleet, tests, rows, causes] = JSON.parse(get("data").textContent);
const TESTS_AT_A_TIME = 200;
const MOST_GROUPS = 500;

const fileOf = test => test.id.split("::")[0];
const reasonOf = test => test.gap && causes[test.gap.cause][0];
const placeOf = test => test.gap && causes[test.gap.cause][1];

/** The choices at the top, each with the tests that it keeps. */
const views = new Map([["gaps", { title: "All gaps", keeps: test => test.gap }]]);
for (const { name } of fleet.machines.filter(machine => machine.tried)) {
  views.set(`try:${name}`, { title: `${name} would unlock`, keeps: test => test.gap?.unlocked_by.includes(name) });
}
for (const { kind, title } of fleet.kinds) {
  views.set(kind, { title, keeps: test => test.gap?.kind === kind });
}
views.set("all", { title: "All tests", keeps: () => true });

function add(parent, tag, text = "", properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }, properties));
}

function readFilter() {
  const filter = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (!views.has(filter.kind)) filter.kind = tests.some(test => test.gap) ? "gaps" : "all";
  return filter;
}

/** The address of the present filter with some changes. An empty value takes a key away. */
function address(changes) {
  const entries = Object.entries({ ...readFilter(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(entries)}`;
}

function matches(test, filter, words) {
  if (filter.file && fileOf(test) !== filter.file) return false;
  if (filter.reason && reasonOf(test) !== filter.reason) return false;
  const text = [test.id, rows[test.row].needs, reasonOf(test), placeOf(test)].join(" ").toLowerCase();
  return words.every(word => text.includes(word));
}

/** Each key with its tests. The largest group comes first. */
function grouped(some, keyOf) {
  const groups = new Map();
  for (const test of some) {
    const key = keyOf(test);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(test);
  }
  return [...groups].sort(([, a], [, b]) => b.length - a.length);
}

function firstFew(texts) {
  const distinct = [...new Set(texts)].filter(Boolean);
  return distinct.slice(0, 2).join(", ") + (distinct.length > 2 ? ` and ${distinct.length - 2} more` : "");
}

function drawKinds(filter, matching) {
  get("kinds").replaceChildren();
  for (const [kind, { title, keeps }] of views) {
    const link = add(get("kinds"), "a", "", { href: address({ kind }) });
    add(link, "b", matching.filter(keeps).length);
    link.append(title);
    if (kind === filter.kind) link.setAttribute("aria-current", "true");
  }
  get("chosen").replaceChildren();
  for (const key of ["reason", "file"].filter(key => filter[key])) {
    add(get("chosen"), "a", `${filter[key]} ×`, { href: address({ [key]: "" }), title: "Remove this filter" });
  }
}

/** Fills a table of groups, each a link that filters by it. `addDetails` adds to a group's line. */
function drawGroups(body, key, groups, addDetails = () => {}) {
  body.replaceChildren();
  for (const [name, members] of groups.slice(0, MOST_GROUPS)) {
    const line = add(body, "tr");
    add(line, "td", members.length);
    add(add(line, "td"), "a", name, { href: address({ [key]: name }) });
    addDetails(line, members);
  }
  const rest = groups.slice(MOST_GROUPS);
  if (rest.length) {
    const line = add(body, "tr");
    add(line, "td", rest.reduce((sum, [, members]) => sum + members.length, 0));
    add(line, "td", `in ${rest.length} more groups`);
  }
}

function addPlacesAndRunners(line, members) {
  add(line.lastChild, "small", firstFew(members.map(placeOf)));
  const nearest = add(line, "td", firstFew(members.map(test => test.gap.runner)));
  const unlocking = firstFew(members.flatMap(test => test.gap.unlocked_by));
  const which = members.length === 1 ? "it" : "some";
  if (unlocking) add(nearest, "small", `${unlocking} would run ${which}`);
}

function drawTest(test) {
  const line = add(get("tests"), "tr");
  const name = add(line, "th", test.id, { scope: "row" });
  add(name, "small", rows[test.row].needs ?? "");
  if (test.gap) add(name, "em", views.get(test.gap.kind).title);
  add(line, "td", test.gap?.runner ?? "");
  rows[test.row].cells.forEach(([outcome, cause], position) => {
    const isSelected = test.selected?.includes(position);
    let [label, className] = outcome === "skip" ? ["skips", "skips"] : ["unknown", "unknown"];
    if (outcome === "run") {
      const isUsed = !fleet.machines[position].tried && isSelected !== false;
      [label, className] = isUsed ? ["runs", "runs"] : ["could run", "could"];
    }
    const cell = add(line, "td", isSelected ? `${label}, selected` : label, { className });
    for (const text of causes[cause].filter(Boolean)) add(cell, "small", text);
  });
}

function drawMoreTests(found) {
  const start = get("tests").childElementCount;
  found.slice(start, start + TESTS_AT_A_TIME).forEach(drawTest);
  const shown = get("tests").childElementCount;
  get("count").textContent = `${shown} of ${found.length} shown`;
  get("more").hidden = shown === found.length;
  get("more").onclick = () => drawMoreTests(found);
}

function draw() {
  const filter = readFilter();
  get("text").value = filter.text ?? "";
  const words = get("text").value.toLowerCase().split(/\s+/);
  const matching = tests.filter(test => matches(test, filter, words));
  const found = matching.filter(views.get(filter.kind).keeps);
  const gaps = found.filter(test => test.gap);
  drawKinds(filter, matching);
  get("groups").hidden = gaps.length === 0;
  drawGroups(get("reasons"), "reason", grouped(gaps, reasonOf), addPlacesAndRunners);
  drawGroups(get("files"), "file", grouped(gaps, fileOf));
  get("tests").replaceChildren();
  drawMoreTests(found);
}

get("summary").textContent = fleet.summary;
for (const note of fleet.notes) add(get("notes"), "p", note);
for (const { name, machine, tried } of fleet.machines) {
  const heading = add(get("head"), "th", name, { scope: "col" });
  if (tried) add(heading, "small", "only tried");
  else if (machine !== name) add(heading, "small", machine);
}
get("text").oninput = () => {
  // Typing adds nothing to the history, so that Back goes to the last link that was followed.
  history.replaceState(null, "", address({ text: get("text").value }));
  draw();
};
window.onhashchange = window.onpageshow = draw;
draw();

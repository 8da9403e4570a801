import { cameras } from "./cameras.js";
import { report } from "./common.js";
import { enrol } from "./enrol.js";
import { events } from "./events.js";
import { people } from "./people.js";
import { person } from "./person.js";

const PAGES = { cameras, events, people, person, enrol };
const SECTIONS = { person: "people", enrol: "people" };
let visit = new AbortController();

async function show() {
  const [asked, argument] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(PAGES, asked) ? asked : "cameras";
  const main = document.querySelector("main");
  visit.abort();
  visit = new AbortController();
  report(null);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${SECTIONS[name] ?? name}` ? "page" : null;
  }
  main.replaceChildren();
  main.classList.toggle("narrow", ["events", "enrol"].includes(name));
  main.focus({ preventScroll: true });
  await PAGES[name](main, visit.signal, encodeURIComponent(argument)).catch(report);
}

// A photo that is dropped beside its target would replace the page, and lose what was typed.
for (const kind of ["dragover", "drop"]) {
  addEventListener(kind, (event) => event.target.type === "file" || event.preventDefault());
}
addEventListener("hashchange", show);
show();

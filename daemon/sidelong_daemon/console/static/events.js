import { api, degrees, element, photo, repeat } from "./common.js";

const KINDS = {
  identified: ["good", "identified"],
  unknown: ["warning", "unknown"],
  retracted: ["bad", "name withdrawn"],
  left: ["quiet", "left"],
  camera_up: ["good", "camera up"],
  camera_down: ["bad", "camera down"],
};

export async function events(main, signal) {
  const list = element("ol.card.events", { hidden: true });
  const note = element("p.quiet");
  main.append(element("h1", {}, "Events"), note, list);

  // Rows that have not changed stay as they are, and so keep the keyboard's focus.
  let rows = new Map();
  repeat(1000, signal, async () => {
    const latest = await api("events", { signal });
    const keyed = latest.map((event) => [`${event.id} ${event.person}`, event]);
    const wanted = new Map(keyed.map(([key, event]) => [key, rows.get(key) ?? row(event)]));
    for (const [key, old] of rows) if (!wanted.has(key)) old.remove();
    [...wanted.values()].forEach((each, place) => {
      if (list.children[place] !== each) list.insertBefore(each, list.children[place] ?? null);
    });
    rows = wanted;
    list.hidden = !rows.size;
    note.textContent = rows.size
      ? "The latest since the daemon started, each with the enrolled photo that matched."
      : "Nothing has happened yet.";
  });
}

function row(event) {
  const [tone, label] = KINDS[event.type];
  const nameless = event.person_id ? "Erased person" : event.track ? "Someone" : event.camera;
  const who = event.person ? element("a", { href: `#person/${event.person_id}` }, event.person) : nameless;
  const facts = [
    new Date(event.captured_at).toLocaleString([], { dateStyle: "short", timeStyle: "medium" }),
    event.track && event.camera,
    event.track && `yaw ${degrees(event.yaw_degrees)}`,
    event.role && `score ${event.score.toFixed(1)}`,
    event.role,
  ];
  return element(
    "li",
    {},
    event.person ? photo(event.person_id, event.template_id) : element("div.blank"),
    element("div", {}, element("p", {}, who), element("p.quiet", {}, facts.filter(Boolean).join(" · "))),
    element(`span.badge.${tone}`, {}, label),
  );
}

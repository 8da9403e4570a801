import { api, element, photo, report } from "./common.js";

const TYPING_MILLISECONDS = 150;

export async function people(main, signal) {
  const search = element("input", { type: "search", ariaLabel: "Search", placeholder: "Search by name or roster id" });
  const [list, note] = [element("ul.tiles"), element("p.quiet", { role: "status" })];
  const more = element("button", { hidden: true }, "Show more");
  main.append(
    element(
      "div.row",
      {},
      element("h1", {}, "People"),
      element("a.button", { href: "/api/people.csv" }, "Export list"),
      element("a.button.primary", { href: "#enrol" }, "Enrol someone"),
    ),
    search,
    list,
    note,
    element("div", {}, more),
  );

  async function load(skipped) {
    const text = search.value;
    const page = await api(`people?${new URLSearchParams({ search: text, skipped })}`, { signal });
    if (text !== search.value) return;
    list.replaceChildren(...[...list.children].slice(0, skipped), ...page.people.map(tile));
    more.hidden = !page.has_more;
    note.textContent = list.children.length ? "" : text ? "Nobody matches." : "Nobody is enrolled yet.";
    if (skipped) list.children[skipped]?.firstChild.focus();
  }

  let timer;
  search.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => load(0).catch(report), TYPING_MILLISECONDS);
  };
  more.onclick = () => load(list.children.length).catch(report);
  await load(0);
}

function tile(each) {
  const link = element("a", { href: `#person/${each.person_id}` }, photo(each.person_id), each.person);
  const expired = each.expired && element("span.badge.bad", {}, "expired");
  return element("li", {}, link, element("p.quiet", {}, each.roster_id), expired);
}

import { api, degrees, element, field, form, photo, report } from "./common.js";
import { photoForm } from "./enrol.js";

// Each with the highest yaw that counts as it.
const POSES = [["Left profile", -60], ["Half left", -20], ["Frontal", 20], ["Half right", 60], ["Right profile", 180]];

export async function person(main, signal, id) {
  const path = `people/${id}`;
  const { details } = await api(path, { signal });
  const [title, expired] = [element("h1"), element("span.badge.bad", {}, "expired")];
  const [photos, coverage, views] = [element("ul.tiles"), element("ul.coverage.quiet"), element("ul.tiles.small")];
  const card = (heading, ...parts) => element("section.card.stack", {}, element("h2", {}, heading), ...parts);

  async function refresh() {
    const { details: now, templates } = await api(path, { signal });
    title.textContent = now.person;
    expired.hidden = !now.expired;
    photos.replaceChildren(...templates.map((each) => tile(each, templates.length > 1)));
    const covered = templates.map((each) => POSES.find(([, limit]) => each.yaw_degrees <= limit)[0]);
    coverage.replaceChildren(
      ...POSES.map(([pose]) => {
        const count = covered.filter((each) => each === pose).length;
        return element(count ? "li.covered" : "li", {}, element("p", {}, `${count}`), pose);
      }),
    );
    const made = await api(`${path}/views`, { signal });
    views.replaceChildren(
      ...made.map((view) => element("li.quiet", {}, element("img", { src: view.picture, alt: "" }), degrees(view.yaw_degrees))),
    );
  }

  function tile({ template, template_id, yaw_degrees }, removable) {
    const remove = () => api(`${path}/templates/${template_id}`, { method: "DELETE" }).then(refresh);
    const onclick = () => confirm(`Erase the photo ${template}?`, remove);
    const caption = [template, `yaw ${degrees(yaw_degrees)}`].map((line) => element("p.quiet", {}, line));
    const button = removable && element("button.plain", { onclick, ariaLabel: `Remove ${template}` }, "Remove");
    return element("li", {}, photo(id, template_id), ...caption, button);
  }

  const erase = () => api(path, { method: "DELETE" }).then(() => location.assign("#people"));
  const onclick = () => confirm(`Erase ${title.textContent} and all their photos?`, erase);
  main.append(
    element(
      "div.row",
      {},
      title,
      expired,
      element("a.button", { href: `/api/${path}/export` }, "Export their data"),
      element("button.danger", { onclick }, "Erase"),
    ),
    element(
      "div.columns",
      {},
      element(
        "div.stack",
        {},
        card("Photos", photos),
        card("Pose coverage", coverage),
        card("Pose-TTA views", element("p.quiet", {}, "Their best photo, turned to meet a face that is seen from the side."), views),
      ),
      element(
        "div.stack",
        {},
        detailsForm(path, details, refresh),
        photoForm("Add photos", [element("h2", {}, "More photos"), element("input", { type: "hidden", name: "name", value: id })], refresh),
      ),
    ),
  );
  await refresh();
}

function detailsForm(path, details, refresh) {
  const saved = element("span.good", { role: "status" });
  const lastDay = details.expires_at ? new Date(details.expires_at).toLocaleDateString("sv") : "";
  const known = { name: details.person, consent: details.consent ?? "", expires: lastDay };

  // Only what was changed is sent: this browser's day may not be the box's.
  async function save(data) {
    const changes = Object.fromEntries([...data].filter(([key, value]) => value !== known[key]));
    const headers = { "Content-Type": "application/json" };
    saved.textContent = "";
    await api(path, { method: "PATCH", headers, body: JSON.stringify(changes) });
    Object.assign(known, changes);
    saved.textContent = "Saved";
    await refresh();
  }

  const facts = [`Enrolled ${new Date(details.enrolled_at).toLocaleDateString()}`, details.roster_id && `roster id ${details.roster_id}`];
  return form(
    save,
    element("h2", {}, "Details"),
    field("Name", { name: "name", value: known.name, required: true, maxLength: 200 }),
    field("How consent was given", { name: "consent", value: known.consent, maxLength: 1000 }),
    field("Last day on which to name them (blank for none)", { type: "date", name: "expires", value: known.expires }),
    element("div.row", {}, element("button.primary", {}, "Save"), saved),
    element("p.quiet", {}, facts.filter(Boolean).join(" · ")),
  );
}

function confirm(question, act) {
  const choices = element(
    "div.row",
    {},
    element("button", { autofocus: true }, "Cancel"),
    element("button.danger", { value: "erase" }, "Erase for good"),
  );
  const warning = element("p", {}, "This cannot be undone, even from a backup.");
  const dialog = element("dialog.card", { ariaLabel: question }, element("form.stack", { method: "dialog" }, element("h2", {}, question), warning, choices));
  dialog.onclose = () => {
    dialog.remove();
    if (dialog.returnValue === "erase") act().catch(report);
  };
  document.body.append(dialog);
  dialog.showModal();
}

import { api, element, field, form } from "./common.js";

export async function enrol(main) {
  const namesake = element("input", { type: "checkbox", name: "is_new" });
  const fields = [
    field("Name", { name: "name", required: true, maxLength: 200, autocomplete: "off" }),
    element("label.row", {}, namesake, "Someone else with this name is enrolled already"),
    field("How consent was given", { name: "consent", maxLength: 1000 }),
    field("Last day on which to name them (blank for none)", { type: "date", name: "expires" }),
  ];
  const onward = ({ person, person_id }) =>
    element("a", { href: `#person/${person_id}` }, `Open the page of ${person}`);
  main.append(element("h1", {}, "Enrol someone"), photoForm("Enrol", fields, onward));
  main.querySelector("input").focus();
}

// `onAdded` is called when a photo was taken, and may return something to show.
export function photoForm(verb, fields, onAdded) {
  const results = element("ul.stack", { role: "status" });
  const drop = field("Photos: drop them here. One that is sharp and frontal is enough.", {
    type: "file",
    name: "photos",
    accept: "image/*,.heic,.heif",
    multiple: true,
    required: true,
    ondragenter: ({ target }) => target.classList.add("over"),
    ondragleave: ({ target }) => target.classList.remove("over"),
    ondrop: ({ target }) => target.classList.remove("over"),
  });

  async function send(body, sent) {
    const outcome = await api("people", { method: "POST", body });
    const lines = (tone, texts) => texts.map((text) => element(`li.${tone}`, {}, text));
    results.replaceChildren(
      ...lines("good", outcome.added.map((label) => `${label}: enrolled`)),
      ...lines("quiet", outcome.already_enrolled ? [`${outcome.already_enrolled} already enrolled`] : []),
      ...lines("warning", outcome.warnings),
      ...lines("bad", outcome.refusals),
    );
    if (!outcome.added.length) return;
    sent.reset();
    const extra = await onAdded(outcome);
    if (extra) results.append(element("li", {}, extra));
  }

  return form(send, ...fields, drop, element("div", {}, element("button.primary", {}, verb)), results);
}

// Strings become text nodes here, and nothing else builds elements, so a name is never markup.
export function element(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = Object.assign(document.createElement(name), properties);
  made.classList.add(...classes);
  made.append(...children.filter(Boolean));
  return made;
}

export async function api(path, options = {}) {
  const reply = await fetch(`/api/${path}`, options);
  if (reply.status === 401) location.assign("/login");
  if (reply.ok) return reply.status === 204 ? null : reply.json();
  const { detail } = await reply.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : reply.statusText);
}

export function report(error) {
  if (error?.name === "AbortError") return;
  const text = error instanceof TypeError ? "The daemon does not answer." : (error?.message ?? "");
  const place = document.querySelector("#problem");
  if (place.textContent !== text) place.textContent = text;
}

// Each turn waits for the last, so a slow link gets fewer. A hidden tab asks for nothing.
export async function repeat(milliseconds, signal, work) {
  let failed = false;
  while (!signal.aborted) {
    const pause = new Promise((resume) => setTimeout(resume, milliseconds));
    try {
      if (!document.hidden) await work();
      if (failed) report(null);
      failed = false;
    } catch (error) {
      report(error);
      failed = true;
    }
    await pause;
  }
}

export function photo(personId, templateId) {
  const query = templateId ? `?template_id=${templateId}` : "";
  return element("img", { src: `/api/people/${personId}/photo${query}`, alt: "", loading: "lazy" });
}

export const field = (label, properties) =>
  element("label", {}, label, element("input", properties));

export const degrees = (angle) => `${angle >= 0.5 ? "+" : ""}${Math.round(angle) || 0}°`;

// A form whose button is off while `work` runs.
export function form(work, ...children) {
  const onsubmit = async (event) => {
    event.preventDefault();
    const [button, data] = [event.submitter, new FormData(event.target)];
    report(null);
    button.disabled = true;
    await work(data, event.target).catch(report);
    button.disabled = false;
    button.focus();
  };
  return element("form.card.stack", { onsubmit }, ...children);
}

import { api, element, repeat } from "./common.js";

const PICTURE_MILLISECONDS = 200;

export async function cameras(main, signal) {
  const [verdict, summary] = [element("span.badge"), element("p.quiet")];
  const [problems, grid] = [element("ul.warning"), element("div.columns")];
  const cards = new Map();
  main.append(element("div.row", {}, element("h1", {}, "Cameras"), verdict), summary, problems, grid);

  repeat(2000, signal, async () => {
    const status = await api("status", { signal });
    const names = Object.keys(status.cameras);
    verdict.textContent = status.healthy ? "Recognising" : "Not recognising";
    verdict.className = `badge ${status.healthy ? "good" : "bad"}`;
    summary.textContent = `${status.enrolled.toLocaleString()} enrolled · ${status.device}`;
    const general = status.problems.filter((problem) => !problem.startsWith("camera "));
    if (!names.length) general.push("add [[cameras]] to the settings, and reload the service");
    problems.replaceChildren(...general.map((problem) => element("li", {}, sentence(problem))));
    for (const name of names) {
      if (!cards.has(name)) cards.set(name, card(name, grid));
      cards.get(name).update(status.cameras[name]);
    }
    for (const [name, each] of cards) {
      if (!names.includes(name)) cards.delete(name) && each.element.remove();
    }
  });

  // One camera at a time, so that a wall of them costs the box no more than one does.
  let turn = 0;
  repeat(PICTURE_MILLISECONDS, signal, async () => {
    const shown = [...cards.values()].filter((each) => each.isWanted());
    if (shown.length) await shown[turn++ % shown.length].refresh(signal);
  });
}

function card(name, grid) {
  const [condition, advice, facts] = [element("span.badge"), element("p.warning"), element("p.quiet")];
  const picture = element("div.picture.dark", {}, "No picture");
  const title = element("div.row", {}, element("h2", {}, name), condition);
  const whole = grid.appendChild(element("section.card.stack", {}, title, picture, advice, facts));
  const blank = () => {
    picture.classList.add("dark");
    picture.replaceChildren("No picture");
  };
  return {
    element: whole,
    isWanted() {
      const { top, bottom } = whole.getBoundingClientRect();
      return condition.textContent !== "down" && bottom > 0 && top < innerHeight;
    },
    update(health) {
      condition.textContent = health.condition;
      condition.className = `badge ${health.condition === "up" ? "good" : "bad"}`;
      advice.textContent = health.advice ? sentence(`It ${health.advice}`) : "";
      advice.hidden = !health.advice;
      const unusable = Object.entries(health.unusable_faces).map(([why, count]) => `${count} ${why}`);
      facts.textContent = [`${health.looks} looks`, ...unusable, `decoder: ${health.decoder}`].join(" · ");
      if (health.condition === "down") blank();
    },
    async refresh(signal) {
      const view = await api(`live?camera=${encodeURIComponent(name)}`, { signal }).catch(blank);
      if (!view) return;
      const image = element("img", { src: view.picture, alt: `What ${name} sees now` });
      await image.decode();
      picture.classList.remove("dark");
      picture.replaceChildren(image, ...view.marks.map((each) => mark(each, view.size)));
    },
  };
}

function mark({ box: [left, top, right, bottom], state, caption }, [width, height]) {
  const text = caption.length && element("span", {}, caption.join("\n"));
  const box = element(`div.mark.${state}`, {}, text);
  Object.assign(box.style, {
    left: `${(100 * left) / width}%`,
    top: `${(100 * top) / height}%`,
    width: `${(100 * (right - left)) / width}%`,
    height: `${(100 * (bottom - top)) / height}%`,
  });
  return box;
}

const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

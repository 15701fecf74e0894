// Goes into a page ahead of its own script. See browser.py.

const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const cells = (selector) => all(selector).map((row) => [...row.cells].map((c) => c.textContent));

/** The point that lies `across` and `down` a lane of the first timeline, both from 0 to 1. */
function pointOfLane(lane, across, down) {
  const track = all("#timeline rect.idle")[lane];
  track.scrollIntoView({ block: "center" });
  const { x, y, width, height } = track.getBoundingClientRect();
  return [x + across * width, y + down * height];
}

function colourAt(lane, across, down = 0.5) {
  return document.elementFromPoint(...pointOfLane(lane, across, down)).getAttribute("class");
}

function tipOver(chart, [clientX, clientY]) {
  chart.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY }));
  return texts(".tooltip div");
}

const laneTip = (lane, across) => tipOver(all("#timeline svg")[0], pointOfLane(lane, across, 0.5));

function chartTip(index, across) {
  const chart = all("#speed svg")[index];
  const { x, y, width } = chart.getBoundingClientRect();
  return tipOver(chart, [x + across * width, y + 50]).slice(1);
}

function answerOnLoad(answer) {
  const flaws = [];
  addEventListener("error", (event) => flaws.push(event.message));
  addEventListener("securitypolicyviolation", (event) => flaws.push(event.blockedURI));
  addEventListener("load", () => {
    const root = document.documentElement;
    let answers = {};
    try {
      answers = answer();
    } catch (error) {
      flaws.push(String(error));
    }
    if (root.scrollWidth > root.clientWidth) flaws.push("wider than the window");
    flaws.push(...(all("main")[0].innerHTML.match(/.{0,40}(NaN|undefined|Infinity|∞)/) ?? []));
    root.dataset.answers = JSON.stringify({ ...answers, flaws });
  });
}

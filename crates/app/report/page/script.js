// Steppers and games. The page has all its markup already, and this only chooses what is shown.

/**
 * @param {ParentNode} root
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(root, selector) {
  return [.../** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll(selector))];
}

/**
 * Gives each part of the pictures its look in one frame.
 * @param {HTMLElement} root
 * @param {string | number | undefined} frame
 */
function showFrame(root, frame) {
  for (const element of all(root, "[data-cues]")) {
    const cues = element.dataset.cues?.split(" ") ?? [];
    for (const look of ["now", "possible", "absent"]) {
      element.classList.toggle(look, cues.includes(`${look}:${frame}`));
    }
  }
  for (const pane of all(root, ".source")) {
    centre(pane, all(pane, ".now, .possible")[0]);
  }
  for (const pane of all(root, ".canvas")) {
    centre(pane, all(pane, ".node.now")[0]);
  }
}

/**
 * Scrolls a pane, and not the page, if an element of it is out of sight.
 * @param {HTMLElement} pane
 * @param {HTMLElement | undefined} element
 */
function centre(pane, element) {
  const [outer, inner] = [pane.getBoundingClientRect(), element?.getBoundingClientRect()];
  if (inner && (inner.top < outer.top + inner.height || inner.bottom > outer.bottom)) {
    pane.scrollTop += inner.top - outer.top - outer.height / 2;
  }
  if (inner && inner.width < outer.width && (inner.left < outer.left || inner.right > outer.right)) {
    pane.scrollLeft += inner.left - outer.left - outer.width / 3;
  }
}

/**
 * @param {HTMLElement} root
 * @param {Record<string, () => void>} actions by the `data-go` of their buttons
 */
function connect(root, actions) {
  for (const button of all(root, "[data-go]")) {
    button.addEventListener("click", actions[button.dataset.go ?? ""]);
  }
}

/** @param {HTMLElement} stepper */
function setUpStepper(stepper) {
  const rows = all(stepper, "[data-frame]");
  const marks = rows.flatMap((row, index) => (row.classList.contains("marked") ? [index] : []));
  let current = 0;

  /** @param {number} wanted */
  function go(wanted) {
    current = Math.max(0, Math.min(wanted, rows.length - 1));
    rows.forEach((row, index) => row.classList.toggle("now", index === current));
    all(stepper, "output")[0].textContent = `row ${current + 1} of ${rows.length}`;
    centre(all(stepper, ".scrolls")[0], rows[current]);
    showFrame(stepper, rows[current].dataset.frame);
  }

  connect(stepper, {
    start: () => go(0),
    back: () => go(current - 1),
    next: () => go(current + 1),
    mark: () => go(marks.find((index) => index > current) ?? marks[0]),
  });
  rows.forEach((row, index) => row.addEventListener("click", () => go(index)));
  stepper.addEventListener("keydown", (event) => {
    if (event.key === "ArrowLeft" || event.key === "ArrowRight") {
      event.preventDefault();
      go(current + (event.key === "ArrowLeft" ? -1 : 1));
    }
  });
  go(marks[0]);
}

/**
 * The steps of the copies side by side. A step shares a row with the answers to it.
 * @param {HTMLElement} game
 * @param {HTMLElement[]} moves
 */
function showHistory(game, moves) {
  const table = /** @type {HTMLTableElement} */ (all(game, ".history")[0]);
  const body = table.tBodies[0];
  body.replaceChildren();
  let lastMover = Infinity;
  for (const { dataset } of moves.filter((move) => move.dataset.actor)) {
    const mover = Number(dataset.actor);
    if (mover <= lastMover) {
      const row = body.insertRow();
      row.append(...Array.from(table.rows[0].cells, () => document.createElement("td")));
      row.cells[0].textContent = String(body.rows.length);
    }
    body.rows[body.rows.length - 1].cells[mover + 1].textContent = dataset.event ?? "";
    lastMover = mover;
  }
}

/** @param {HTMLElement} game */
function setUpGame(game) {
  const positions = all(game, ".position");
  /** @type {HTMLElement[]} The buttons that the person pressed. */
  const decisions = [];

  // Plays from the start, until the person has a choice or a step to make, or has lost.
  function replay() {
    const pending = [...decisions];
    const moves = [];
    const visited = new Set();
    let here = 0;
    while (!visited.has(here)) {
      const options = all(positions[here], "button");
      const isForced = positions[here].matches(".opponent") || (options.length === 1 && !options[0].dataset.actor);
      const move = isForced ? options[0] : pending.shift();
      if (!move?.dataset.to) break;
      visited.add(here);
      moves.push(move);
      here = Number(move.dataset.to);
    }
    const repeats = visited.has(here);
    all(game, ".repeats")[0].hidden = !repeats;
    positions.forEach((position, index) => (position.hidden = repeats || index !== here));
    showHistory(game, moves);
    showFrame(game, here);
  }

  /** @param {number} kept */
  function takeBack(kept) {
    decisions.splice(kept);
    replay();
  }

  connect(game, { restart: () => takeBack(0), undo: () => takeBack(-1) });
  for (const button of all(game, ".moves button")) {
    button.addEventListener("click", () => {
      decisions.push(button);
      replay();
    });
  }
  // The graph has the positions in their own order, before any that cannot be played.
  all(game, ".graph .node").forEach((node, index) =>
    node.addEventListener("click", () => all(game, `.position:not([hidden]) [data-to="${index}"]`)[0]?.click()),
  );
  game.addEventListener("toggle", replay);
  replay();
}

all(document, ".stepper").forEach(setUpStepper);
all(document, ".game").forEach(setUpGame);

// Gives an operator's command: asks first where it must, and says how it went.

import { post, refusal } from "./api.js";
import { h, patch, submitted } from "./dom.js";
import { live, refresh } from "./live.js";
import { button, notice } from "./widgets.js";

/** @param {unknown} error */
function explain(error) {
  const { code, message } = refusal(error);
  return code === "unreachable"
    ? notice("bad", "No answer", "The command may or may not have been carried out.")
    : notice("bad", "Refused", message);
}

/** @param {NonNullable<Action["question"]>} question @param {Fields} fields */
function inputs({ name, data }, fields) {
  const first = { name: "name", value: fields.name ?? "", required: true, autofocus: true };
  return [
    name && h("label", null, name, h("input", { ...first, autocomplete: "off" })),
    data && h("label", null, data, h("textarea", { name: "data", rows: 4, spellcheck: "false" })),
  ];
}

/**
 * The dialog stays open on a refusal, so that what was typed is not lost.
 * @param {Action} action
 * @param {NonNullable<Action["question"]>} question
 * @returns {Promise<boolean>} Whether the command was carried out.
 */
function ask(action, question) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const close = (/** @type {string} */ result) => () => {
    dialog.close(result);
  };
  let busy = false;

  const onsubmit = submitted((field) => {
    if (busy) return;
    busy = true;
    const fields = question.name ? { ...action.fields, name: field("name") } : action.fields;
    post(action.op, fields, field("data")).then(close("done"), (/** @type {unknown} */ error) => {
      busy = false;
      draw(explain(error));
    });
  });

  function draw(/** @type {Content} */ outcome) {
    const back = button("Go back", close(""), { autofocus: !question.name });
    const go = h("button", { class: action.tone ?? "primary" }, action.label.replace("…", ""));
    patch(dialog, [
      h(
        "form",
        { onsubmit },
        h("h2", { id: "question" }, question.title),
        h("p", { id: "consequence" }, question.text),
        inputs(question, action.fields),
        h("div", { role: "alert" }, outcome),
        h("div.buttons", null, back, go),
      ),
    ]);
  }

  dialog.setAttribute("aria-labelledby", "question");
  dialog.setAttribute("aria-describedby", "consequence");
  draw(null);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    };
  });
}

/** The buttons of one page, and the outcome of the last that was pressed. */
export class Commands {
  /** @type {Content} */
  #outcome = null;
  #busy = false;

  /** @param {Action} action */
  async #give(action) {
    if (this.#busy) return;
    this.#busy = true;
    try {
      if (!action.question) await post(action.op, action.fields);
      else if (!(await ask(action, action.question))) return;
      this.#outcome = notice("quiet", action.done);
    } catch (error) {
      this.#outcome = explain(error);
    } finally {
      this.#busy = false;
    }
    live.redraw();
    // The button may be about to go. From here the outcome is read out, and the rest are near.
    document.getElementById("outcome")?.focus();
    await refresh();
  }

  /** @param {(Action | false)[]} actions */
  buttons(actions) {
    const buttons = actions.map(
      (action) =>
        action &&
        button(action.label, () => this.#give(action), { key: action.label, class: action.tone }),
    );
    return h("div.buttons", null, buttons);
  }

  outcome() {
    return this.#outcome && h("div", { id: "outcome", tabindex: -1 }, this.#outcome);
  }
}

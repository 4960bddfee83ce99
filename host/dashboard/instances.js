// The page that searches instances. Its whole state is in its address.

import { refusal } from "./api.js";
import { h, submitted } from "./dom.js";
import { count } from "./format.js";
import { instancesLink } from "./links.js";
import { Listing } from "./listing.js";
import { button, empty, heading, notice } from "./widgets.js";

const PAGE = 50;
const STATUSES = [
  "executing",
  "idle",
  "suspended",
  "failed",
  "completed",
  "cancelled",
  "terminated",
];

/** The page from which each was reached: the daemon pages one way only. @type {Map<string, string>} */
const cameFrom = new Map();

/** @param {string} title @param {string} name @param {string} value @param {string[]} choices */
function choice(title, name, value, choices) {
  const onchange = (/** @type {Event} */ event) => {
    const select = /** @type {HTMLSelectElement} */ (event.target);
    select.form?.requestSubmit();
  };
  const options = [...new Set(["", ...choices, value])].map((key) =>
    h("option", { key, value: key }, key || "Any"),
  );
  return h("label", null, title, h("select", { name, value, onchange }, options));
}

/** @param {string} title @param {Props} props */
function entry(title, props) {
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  return h("label.grow", null, title, h("input", { ...plain, ...props }));
}

/** @implements {Page} */
export class InstancesPage {
  title = "Instances";
  #refused = "";
  /** The first count: a screen reader would never finish with the later ones. */
  #announced = "";

  /** @param {URLSearchParams} parameters */
  constructor(parameters) {
    this.filter = {
      prefix: parameters.get("prefix") ?? "",
      type: parameters.get("type") ?? "",
      status: parameters.get("status") ?? "",
      label: parameters.getAll("label"),
    };
    this.after = parameters.get("after");
    this.listing = new Listing("Instances", this.filter, { after: this.after, limit: PAGE });
  }

  async refresh() {
    try {
      await this.listing.refresh();
      this.#refused = "";
      this.#announced ||= `Found ${count(this.listing.count ?? 0, "instance")}`;
    } catch (error) {
      const { code, message } = refusal(error);
      if (!["invalid", "limit", "denied", "not_found"].includes(code)) throw error;
      this.#refused = message;
    }
  }

  /** @param {Status} status */
  #form({ services }) {
    const { prefix, type, status, label } = this.filter;
    const onsubmit = submitted((field, form) => {
      const added = field("label").trim();
      const name = added.slice(0, added.indexOf("=") + 1);
      /** @type {HTMLInputElement} */ (form.elements.namedItem("label")).value = "";
      location.hash = instancesLink({
        prefix: field("prefix").trim(),
        type: field("type"),
        status: field("status"),
        label: added ? [...label.filter((old) => !old.startsWith(name)), added] : label,
      });
    });
    const chips = label.map((key) => {
      const href = instancesLink({ ...this.filter, label: label.filter((other) => other !== key) });
      return h("a.chip", { key, href, "aria-label": `Remove the label ${key}` }, key, " ×");
    });
    const types = services.map((service) => service.type);
    return h(
      "form.filters",
      { role: "search", onsubmit },
      entry("Id", { name: "prefix", value: prefix, placeholder: "An id, or its beginning" }),
      choice("Type", "type", type, types),
      choice("Status", "status", status, STATUSES),
      entry("Label", {
        name: "label",
        placeholder: "name=value",
        pattern: "[^=]+=.*",
        title: "name=value",
      }),
      h("button.primary", null, "Search"),
      chips.length > 0 && h("div.chips", null, chips),
    );
  }

  #pager() {
    const here = instancesLink({ ...this.filter, after: this.after });
    const next = this.listing.page?.next;
    const older = next ? instancesLink({ ...this.filter, after: next }) : null;
    if (older) cameFrom.set(older, here);
    const newer = this.after && (cameFrom.get(here) ?? instancesLink(this.filter));
    // Not `disabled`, which would drop the focus.
    const go = (/** @type {string} */ label, /** @type {string | null} */ to) =>
      button(label, () => to && (location.hash = to), { "aria-disabled": !to });
    return h("nav.buttons", { "aria-label": "Pages" }, go("Newer", newer), go("Older", older));
  }

  /** @param {Status} status */
  draw(status) {
    const { page, count: total } = this.listing;
    const found = total === null ? "Searching…" : count(total, "instance");
    const filtered = instancesLink(this.filter) !== instancesLink() || this.after;
    const none = filtered ? "No instance matches." : "No instance has been started yet.";
    return [
      heading("Instances"),
      this.#form(status),
      h("p.spoken", { role: "status" }, this.#announced),
      this.#refused
        ? h("div", { role: "alert" }, notice("bad", "Refused", this.#refused))
        : h(
            "section.card",
            null,
            h("header", null, h("h2", null, found), this.listing.offer(), this.#pager()),
            page && (page.instances.length ? this.listing.draw() : empty(none)),
          ),
    ];
  }
}

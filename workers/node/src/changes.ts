// What JSON would do to a value: the parts that it cannot hold, and those that it would change.

/** Each text is the path to the first such part, and what is the matter with it. */
export interface Findings {
  refusal?: string;
  change?: string;
  negativeZero?: boolean;
}

const KEY_CHARACTERS = 60;

function kindOf(value: object): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

/** Why JSON has no form at all for this part. */
function refusalOf(value: unknown): string | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? undefined : `is ${value}`;
  if (typeof value === "function" || typeof value === "symbol" || typeof value === "bigint")
    return `is a ${typeof value}`;
  if (typeof value !== "object" || value === null) return undefined;
  if (value instanceof Uint8Array) return "is bytes, which can only be a whole payload";
  const kind = kindOf(value);
  return kind === "Object" || kind === "Array" ? undefined : `is of type ${kind}`;
}

/** This goes by shape and not by identity, since a test runner may have its own `Object`. */
function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (prototype === Object.prototype || prototype === null) return !Array.isArray(value);
  if (Array.isArray(value)) return Array.isArray(prototype);
  return Object.getPrototypeOf(prototype) === null && Object.hasOwn(prototype, "hasOwnProperty");
}

/** @internal */
export function className(value: object): string {
  const name = (value.constructor as { name?: unknown } | undefined)?.name;
  return typeof name === "string" ? name : "";
}

function typeWords(value: object): string {
  return `is of type ${className(value).slice(0, KEY_CHARACTERS) || "(anonymous)"}`;
}

/** Whether an instance seems to keep its state in private fields. */
function hidesState(value: object): boolean {
  if (Array.isArray(value)) return false;
  if (Object.keys(value).length === 0) return true;
  const members = Object.getOwnPropertyDescriptors(Object.getPrototypeOf(value) as object);
  return (
    Object.values(members).some((member) => member.get !== undefined) &&
    /\bthis\.#/.test(String(value.constructor))
  );
}

/** How an object or array would change, leaving aside the parts inside it. */
function changeOf(value: object, returns: boolean): string | undefined {
  if (!isPlain(value)) {
    if (hidesState(value)) return `${typeWords(value)}, whose private state is left out`;
    return returns ? `${typeWords(value)}, and comes back without its class` : undefined;
  }
  if (!returns) return undefined;
  const count = Reflect.ownKeys(value).length;
  if (count === (Array.isArray(value) ? value.length + 1 : Object.keys(value).length))
    return undefined;
  return Array.isArray(value) && count <= value.length
    ? "has an empty slot, which comes back as null"
    : "has a property that JSON leaves out";
}

function hasToJson(value: unknown): value is { toJSON(key: string): unknown } {
  if (typeof value === "bigint") return "toJSON" in BigInt.prototype;
  return typeof value === "object" && value !== null && "toJSON" in value;
}

class Survey {
  readonly findings: Findings = {};
  private readonly path: (string | number)[] = [];

  constructor(private readonly returns: boolean) {}

  /** Release 1.0 accepted anything under a `toJSON`, so a loss that is `excused` is a change. */
  visit(value: unknown, excused: boolean): void {
    if (typeof value === "string" || typeof value === "boolean" || value === null) return;
    if (hasToJson(value) && !(value instanceof Uint8Array)) {
      excused = true;
      if (typeof value.toJSON === "function") value = this.convert(value);
    }
    const refusal = refusalOf(value);
    if (refusal) this.note(excused ? "change" : "refusal", refusal);
    else if (typeof value === "object" && value !== null) this.visitParts(value, excused);
    else if (Object.is(value, -0)) this.findings.negativeZero = true;
    else if (value === undefined && this.returns && this.path.length > 0) {
      const fate = typeof this.path.at(-1) === "number" ? "comes back as null" : "is left out";
      this.note("change", `is undefined, and ${fate}`);
    }
  }

  private convert(value: { toJSON(key: string): unknown }): unknown {
    const json = value.toJSON(String(this.path.at(-1) ?? ""));
    if (json === null && kindOf(value) === "Date")
      this.note("change", "is an invalid Date, which becomes null");
    else if (this.returns)
      this.note("change", `${typeWords(value)}, and comes back as what its toJSON gives`);
    return json;
  }

  private visitParts(value: object, excused: boolean): void {
    const change = this.findings.change ? undefined : changeOf(value, this.returns);
    if (change) this.note("change", change);
    const isArray = Array.isArray(value);
    for (const key in value) {
      const index = isArray ? Number(key) : NaN;
      this.path.push(Number.isInteger(index) && index >= 0 ? index : key);
      if (isArray && this.returns && typeof this.path.at(-1) === "string")
        this.note("change", "is a property of an array, and is left out");
      this.visit((value as Record<string, unknown>)[key], excused);
      this.path.pop();
      if (this.findings.refusal) return;
    }
  }

  private note(finding: "refusal" | "change", words: string): void {
    this.findings[finding] ??= `value${this.path
      .map((key) => (typeof key === "number" ? `[${key}]` : `.${key.slice(0, KEY_CHARACTERS)}`))
      .join("")} ${words}`;
  }
}

/**
 * @internal A class or an `undefined` counts only in a value that `returns` to this workflow. Any
 * other reader expects JSON.
 */
export function survey(value: unknown, returns: boolean): Findings {
  const walk = new Survey(returns);
  walk.visit(value, false);
  return walk.findings;
}

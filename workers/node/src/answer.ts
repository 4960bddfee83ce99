// The promise of an operation, which knows whether any code waits for it.

/** How many promises each built-in callback was given to. A race gives one to all of its own. */
const uses = new WeakMap<object, number>();

/** The callbacks of races that have been decided. */
const decided = new WeakSet();

/** A race looks twice at each promise: in `Promise.resolve` and in `then`. */
const LOOKS_OF_A_RACE = 2;

/** The callbacks that `Promise.race` and its like pass to `then` are nameless and built in. */
function isBuiltIn(callback: object & { name: string }): boolean {
  return (
    callback.name === "" && Function.prototype.toString.call(callback).includes("[native code]")
  );
}

export class Answer<T> extends Promise<T> {
  private onBuiltIn: ((callback: object) => void) | undefined;
  private looks = 0;
  private builtIns: object[] | undefined;

  static {
    // `await` does not call `then`, but both read `constructor`. As that gives `Promise`, they go
    // on exactly as they would with a plain promise.
    void Object.defineProperty(this.prototype, "constructor", {
      get(this: Answer<unknown>) {
        if (this instanceof Answer) this.looks++;
        return Promise;
      },
    });
  }

  /** Whether code has waited for it, other than in a race that it lost. */
  get heard(): boolean {
    return this.looks > 0;
  }

  /** Whether it was given to a race with other operations. */
  get raced(): boolean {
    return this.builtIns?.some((callback) => (uses.get(callback) ?? 0) > 1) ?? false;
  }

  /** Only a promise that overlaps others can be in a race, so only those pay for this. */
  watchRaces(onBuiltIn?: (callback: object) => void): void {
    this.builtIns = [];
    this.onBuiltIn = onBuiltIn;
  }

  override then<Value = T, Other = never>(
    onValue?: ((value: T) => Value | PromiseLike<Value>) | null,
    onError?: ((error: unknown) => Other | PromiseLike<Other>) | null,
  ): Promise<Value | Other> {
    if (this.builtIns && typeof onValue === "function" && isBuiltIn(onValue)) {
      this.builtIns.push(onValue);
      uses.set(onValue, (uses.get(onValue) ?? 0) + 1);
      this.onBuiltIn?.(onValue);
    }
    return super.then(onValue, onError);
  }

  /** It has its value, so it decides each of its races that no other has decided. */
  fulfilled(): void {
    for (const callback of this.builtIns ?? []) {
      if (decided.has(callback)) this.looks -= LOOKS_OF_A_RACE;
      decided.add(callback);
    }
  }

  /** It may fail while its code awaits another, which is no reason for Node to end the process. */
  rejected(): void {
    const { looks } = this;
    void super.then(undefined, () => undefined);
    this.looks = looks;
  }
}

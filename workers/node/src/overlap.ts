// Operations that overlap, as under Promise.all, and the uses of them that could not replay.
//
// The journal knows an operation by its name and by how often that name came before. Answers come
// in another order on replay, so the uses of one name must follow from each other. Answers are
// handed over one at a time, each in a turn of its own, which shows what followed from what.
import { ReplayError } from "./errors";

/** The code that ran on one answer. Its parent is the turn in which that operation began. */
export interface Turn {
  readonly parent?: Turn;
  readonly depth: number;
}

function follows(turn: Turn | undefined, earlier: Turn): boolean {
  while (turn && turn.depth > earlier.depth) turn = turn.parent;
  return turn === earlier;
}

export class Overlap {
  turn: Turn = { depth: 0 };
  /** Whether code is running on an answer just now. */
  inTurn = false;
  private readonly lastUses = new Map<string, Turn>();
  private readonly racers = new WeakSet();

  constructor(private readonly onMisuse: (error: ReplayError) => void) {}

  /** Whether this use of the name comes after the last one, whatever the order of answers. */
  use(name: string): boolean {
    if (this.turn.depth === 0) return true;
    const last = this.lastUses.get(name);
    this.lastUses.set(name, this.turn);
    return !last || follows(this.turn, last);
  }

  /** Node runs all the code that one immediate wakes before it runs the next. */
  takeTurn(parent: Turn, answer: () => void): void {
    setImmediate(() => {
      this.turn = { parent, depth: parent.depth + 1 };
      this.inTurn = true;
      answer();
    });
    setImmediate(() => (this.inTurn = false));
  }

  /** Promise.race and Promise.any give one callback to all their promises; Promise.all does not. */
  watch(promise: Promise<unknown>): void {
    const then = promise.then.bind(promise);
    // It may fail while its code awaits another, which is no reason for Node to end the process.
    void then(undefined, () => undefined);
    promise.then = (onValue, onError) => {
      if (
        onValue?.name === "" &&
        Function.prototype.toString.call(onValue).includes("[native code]")
      ) {
        if (this.racers.has(onValue))
          this.onMisuse(
            new ReplayError(
              "Promise.race and Promise.any could have another winner on replay: use ctx.race",
            ),
          );
        this.racers.add(onValue);
      }
      return then(onValue, onError);
    };
  }
}

// The uses of overlapping operations that could not replay from a journal that release 1.0 began.
//
// The journal knows an operation by its name and by how often that name came before. Such a journal
// gives its answers in another order on replay, so the uses of one name must follow from each other.
// Answers are handed over one at a time, each in a turn of its own, which shows what followed what.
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

  takeTurn(parent: Turn): void {
    this.turn = { parent, depth: parent.depth + 1 };
  }

  /** Promise.race and Promise.any give one callback to all their promises; Promise.all does not. */
  watch(callback: object): void {
    if (this.racers.has(callback))
      this.onMisuse(
        new ReplayError(
          "Promise.race and Promise.any could have another winner on replay: use ctx.race",
        ),
      );
    this.racers.add(callback);
  }
}

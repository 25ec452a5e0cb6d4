import type { Call } from './call.ts';

/** Calls in the order in which they were made, linked through their own fields. */
class CallList {
  first: Call | undefined = undefined;
  private last: Call | undefined = undefined;

  add(call: Call): void {
    call.previous = this.last;
    if (this.last) this.last.next = call;
    else this.first = call;
    this.last = call;
  }

  remove(call: Call): void {
    const { previous, next } = call;
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
    call.previous = call.next = undefined;
  }
}

interface Listening {
  readonly calls: Set<Call>;
  readonly listener: () => void;
}

/** The calls that have not settled. It numbers the writes, and listens once to each signal that they use. */
export class OpenCalls {
  size: number = 0;
  private nextWriteNumber: number = 1;
  private readonly writes: CallList = new CallList();
  private readonly others: CallList = new CallList();
  private readonly signals: Map<AbortSignal, Listening> = new Map();
  private readonly aborted: (call: Call) => void;

  constructor(aborted: (call: Call) => void) {
    this.aborted = aborted;
  }

  /** The lowest write number that is still open. */
  get floor(): number {
    return this.writes.first?.writeNumber ?? this.nextWriteNumber;
  }

  add(call: Call, isWrite: boolean): void {
    if (isWrite) call.writeNumber = this.nextWriteNumber++;
    this.listOf(call).add(call);
    call.open = true;
    this.size++;
    if (call.budget.signal) this.listen(call.budget.signal, call);
  }

  remove(call: Call): void {
    this.listOf(call).remove(call);
    call.open = false;
    this.size--;
    if (call.budget.signal) this.stopListening(call.budget.signal, call);
  }

  /** Writes first, each kind oldest first. `visit` may settle any call. */
  forEach(visit: (call: Call) => void): void {
    const calls: Call[] = [];
    for (const list of [this.writes, this.others]) for (let call = list.first; call; call = call.next) calls.push(call);
    for (const call of calls) if (call.open) visit(call);
  }

  private listOf(call: Call): CallList {
    return call.writeNumber === 0 ? this.others : this.writes;
  }

  private listen(signal: AbortSignal, call: Call): void {
    let listening = this.signals.get(signal);
    if (!listening) {
      const calls = new Set<Call>();
      listening = { calls, listener: () => calls.forEach((each) => this.aborted(each)) };
      this.signals.set(signal, listening);
      signal.addEventListener('abort', listening.listener);
    }
    listening.calls.add(call);
  }

  private stopListening(signal: AbortSignal, call: Call): void {
    const { calls, listener } = this.signals.get(signal)!;
    calls.delete(call);
    if (calls.size > 0) return;
    this.signals.delete(signal);
    signal.removeEventListener('abort', listener);
  }
}

import { Stamps } from '../../cluster/stamps.ts';

/** An analytics node's clock: the stamp up to which it has applied the logs. Only applying more moves it. */
export class AppliedStamps extends Stamps {
  /** The highest stamp seen by the client whose frame is being handled. */
  asked: number = 0;

  override next(): number {
    return this.latest;
  }

  override observeClient(stamp: number): void {
    this.asked = stamp;
  }
}

import { fleeingReference, unbackedRemoval, vanishingTarget } from './deletes.ts';
import { strandedLeader, unbackedUpdate } from './failovers.ts';
import { deafLeader, lateGrant, lateRecruiter, muteNewcomer } from './hand-overs.ts';
import type { Ambush, Scene } from './scene.ts';

/** Those that few clusters give an opening are there twice. */
const SELDOM_OPEN: readonly Ambush[] = [unbackedRemoval, fleeingReference, vanishingTarget];
const AMBUSHES: readonly Ambush[] = [
  deafLeader,
  muteNewcomer,
  lateGrant,
  lateRecruiter,
  strandedLeader,
  unbackedUpdate,
  ...SELDOM_OPEN,
  ...SELDOM_OPEN,
];

/**
 * Stages one race that takes too many steps in a row for drawn faults to meet. An ambush only aims faults and calls:
 * the same checkers judge what comes of them.
 */
export async function ambush(scene: Scene): Promise<void> {
  for (const attempt of new Set(scene.dice.shuffled(AMBUSHES))) {
    scene.world.trace.note(`looking for an ambush: ${attempt.name}`);
    if (await attempt(scene)) return;
  }
}

import { randomBytes } from 'node:crypto';
import type { Random } from '../base/host.ts';

export const realRandom: Random = { fraction: Math.random, bytes: randomBytes };

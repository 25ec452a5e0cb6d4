import type { Feature } from '../feature.ts';
import { featureOf } from './activity.ts';
import { Bookings } from './bookings.ts';
import { Claims } from './claims.ts';
import { Lists } from './lists.ts';
import { Shops } from './shops.ts';
import { Trades } from './trades.ts';
import { Transfers } from './transfers.ts';

export const TRANSACTION_FEATURES: readonly Feature[] = [
  featureOf('transfers', 0.2, (stage) => new Transfers(stage)),
  featureOf('lists', 0.2, (stage) => new Lists(stage)),
  featureOf('skew', 0.15, (stage) => new Bookings(stage)),
  featureOf('unique', 0.15, (stage) => new Claims(stage)),
  featureOf('cascades', 0.15, (stage) => new Shops(stage)),
  featureOf('history', 0.15, (stage) => new Trades(stage)),
];

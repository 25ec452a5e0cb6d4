import type { Cancel } from '../../base/host.ts';
import { RENEW_MS, TRANSACT, type TransactionStep } from '../../wire/transactions.ts';
import type { Link } from '../link/link.ts';

/** A partition that hears nothing for about this long asks the primary anyway. */
export const NOTICE_TIMEOUT_MS = 2000;

/** It is sent even after the caller has given up, and the protocol does not rely on its arriving. */
export function notify(link: Link, partition: number, step: TransactionStep): Promise<unknown> {
  return link.write(partition, step, link.budget({ timeoutMs: NOTICE_TIMEOUT_MS })).catch(() => undefined);
}

/** Tells the primary, until cancelled, that the transaction's client still lives. */
export function keepRenewing(link: Link, primary: number, id: string): Cancel {
  const renew = (): void => {
    void notify(link, primary, [TRANSACT.renew, id]);
    cancel = link.host.clock.after(RENEW_MS, renew);
  };
  let cancel = link.host.clock.after(RENEW_MS, renew);
  return () => cancel();
}

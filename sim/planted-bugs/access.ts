import { type Bug, bug } from './patch.ts';

const ADMISSION = 'src/node/access/admission.ts';

export const TOKEN_BUGS: readonly Bug[] = [
  bug('an open socket outlasts its token', [
    'src/node/access/ticket.ts',
    'return this.pass.lapse() === undefined;',
    'return true;',
  ]),
  bug('receipts go with a token, not its holder', [
    'src/platform/keyring.ts',
    'digest(holderOf(claims))',
    'digest(token)',
  ]),
  bug('holders share idempotency keys', [ADMISSION, 'markedBy(this.rights, name)', 'name']),
  bug('a plan is run whatever it reads', [
    ADMISSION,
    "this.rights.requireEach('read', this.schema, plan.tables);",
    ';',
  ]),
  bug('a client keeps showing a refused token', [
    'src/client/link/handshake.ts',
    "error.code === 'UNAUTHORIZED' ? shown : undefined",
    'undefined',
  ]),
];

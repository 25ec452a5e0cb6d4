import type { ConnectionOptions } from 'node:tls';

// Apart from its users, since an app's compiler reads this file and has no types for ws.
export type TlsOptions = Pick<
  ConnectionOptions,
  'ca' | 'cert' | 'key' | 'passphrase' | 'pfx' | 'servername' | 'rejectUnauthorized'
>;

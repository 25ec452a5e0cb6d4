import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { scratchFolder } from '../support/processes.ts';

/** Paths of PEM files. */
export interface Identity {
  cert: string;
  key: string;
}

function makeIdentity(subject: string, extra: string[]): Identity {
  const folder = scratchFolder();
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const newKey = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', key];
  const args = ['req', '-x509', '-days', '1', '-subj', subject, '-out', cert, ...newKey, ...extra];
  execFileSync('openssl', args, { stdio: 'pipe' });
  return { cert, key };
}

export function makeAuthority(): Identity {
  return makeIdentity('/CN=test authority', []);
}

/** Good for either end on loopback. It has no common name, which etcd's gateway refuses beside a password. */
export function issueCertificate(authority: Identity): Identity {
  const extensions = [
    'basicConstraints=CA:FALSE',
    'subjectAltName=IP:127.0.0.1',
    'extendedKeyUsage=serverAuth,clientAuth',
  ];
  const signer = ['-CA', authority.cert, '-CAkey', authority.key];
  return makeIdentity('/O=test', [...signer, ...extensions.flatMap((extension) => ['-addext', extension])]);
}

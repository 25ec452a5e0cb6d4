import { createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { type Log, Reread } from './reread.ts';

/** Paths of PEM files. */
export interface TlsFiles {
  /** The node's certificate, then any intermediate ones. */
  readonly cert: string;
  readonly key: string;
  /** The authorities that sign the other nodes' certificates. Default: the certificate if it signed itself, else those that Node.js trusts. */
  readonly ca?: string | undefined;
}

/** The texts of a node's `TlsFiles`. */
export type Certificate = Reread<{ readonly cert: string; readonly key: string; readonly ca: string | undefined }>;

export function openCertificate({ cert, key, ca }: TlsFiles, log?: Log): Promise<Certificate> {
  return Reread.open(
    { name: 'the TLS certificate', paths: ca === undefined ? [cert, key] : [cert, key, ca], parse },
    log,
  );
}

function parse([cert, key, ca]: readonly (string | undefined)[]): Certificate['current'] {
  // A secure context takes an empty file, a key of another type, or an authority that is no certificate.
  const own = certificateIn(cert!, 'certificate');
  if (!own.checkPrivateKey(createPrivateKey(key!))) throw new Error('the key does not belong to the certificate');
  if (ca !== undefined) certificateIn(ca, 'authority');
  createSecureContext({ cert, key, ca });
  return { cert: cert!, key: key!, ca: ca ?? (own.verify(own.publicKey) ? cert : undefined) };
}

function certificateIn(text: string, role: string): X509Certificate {
  try {
    return new X509Certificate(text);
  } catch (error) {
    throw new Error(`the ${role}'s file holds no PEM certificate`, { cause: error });
  }
}

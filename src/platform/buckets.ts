import type { Bucket } from '../base/bucket.ts';
import { checkOptionNames, invalidOption } from '../base/options.ts';
import type { S3Access } from './s3-requests.ts';

const S3_ADDRESS = /^s3:\/\/([a-z0-9][a-z0-9.-]{1,62})((?:\/[\w-][\w.-]*)*)\/?$/;
const FORMS = 'a folder, or s3://BUCKET[/PREFIX] where PREFIX has letters, digits, ".", "_", "-" and "/"';
const HEADER_WORD = /^[\x21-\x7e]+$/;

export interface S3Options {
  /** `s3://BUCKET` or `s3://BUCKET/PREFIX`. The bucket must exist. */
  readonly url: string;
  /** Such as `https://s3.eu-west-1.amazonaws.com`. There is no default. */
  readonly endpoint: string;
  /** Default: us-east-1, which most servers other than Amazon's accept. */
  readonly region?: string | undefined;
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string | undefined;
}

/** A folder, or a place in S3. */
export type BucketOptions = string | S3Options;

/** Nothing is touched until the first call, and nothing needs closing. `signal` cuts short the requests to S3. */
export async function openBucket(options: BucketOptions, signal?: AbortSignal): Promise<Bucket> {
  if (typeof options === 'string') {
    if (options.startsWith('s3:'))
      throw invalidOption('a bucket in S3 needs an endpoint, an access key and its secret');
    // A mistyped address must not become a folder on this machine, which would be lost with it.
    if (options === '' || /^\w{2,}:/.test(options)) throw invalidOption(`the bucket must be ${FORMS}`);
    return new (await import('./directory-bucket.ts')).DirectoryBucket(options);
  }
  checkOptionNames('bucket', options, ['url', 'endpoint', 'region', 'accessKeyId', 'secretAccessKey', 'sessionToken']);
  const [, name, path] = S3_ADDRESS.exec(options.url) ?? [];
  if (name === undefined) throw invalidOption(`the bucket must be ${FORMS}`);
  const access = accessOf(options);
  const [{ S3Bucket }, { S3Requests }] = await Promise.all([import('./s3-bucket.ts'), import('./s3-requests.ts')]);
  return new S3Bucket(new S3Requests(access, signal), name, path === '' ? '' : `${path.slice(1)}/`);
}

/** No error repeats a value, which may be a secret in the wrong place. */
function accessOf({ endpoint, region = 'us-east-1', accessKeyId, secretAccessKey, sessionToken }: S3Options): S3Access {
  const url = URL.parse(endpoint);
  if ((url?.protocol !== 'http:' && url?.protocol !== 'https:') || url.href !== `${url.origin}/`) {
    throw invalidOption('a bucket in S3 needs an endpoint such as https://HOST[:PORT], with no path or credentials');
  }
  const words = { region, 'access key': accessKeyId, 'secret key': secretAccessKey };
  for (const [name, word] of Object.entries(sessionToken === undefined ? words : { ...words, token: sessionToken })) {
    if (typeof word === 'string' && HEADER_WORD.test(word)) continue;
    throw invalidOption(`a bucket in S3 needs its ${name}, as ASCII text without spaces`);
  }
  return { endpoint: url, region, accessKeyId, secretAccessKey, sessionToken };
}

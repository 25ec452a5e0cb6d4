import type { Bucket, ListedObject } from '../base/bucket.ts';
import { GridError } from '../base/errors.ts';
import type { S3Requests } from './s3-requests.ts';

const PLAIN_NAME = /^[\w-][\w.-]*$/;
const ENTITIES: Readonly<Record<string, string>> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** The objects under one prefix of an S3 bucket, addressed by path. The server must honour `If-None-Match`. */
export class S3Bucket implements Bucket {
  private readonly requests: S3Requests;
  private readonly name: string;
  /** Empty, or ending in a slash. */
  private readonly prefix: string;

  constructor(requests: S3Requests, name: string, prefix: string) {
    this.requests = requests;
    this.name = name;
    this.prefix = prefix;
  }

  get(key: string): Promise<Uint8Array | undefined> {
    return this.requests.send(`read ${key}`, { method: 'GET', path: this.pathOf(key), tolerated: 'NoSuchKey' });
  }

  async put(key: string, body: Uint8Array): Promise<void> {
    await this.requests.send(`write ${key}`, { method: 'PUT', path: this.pathOf(key), body });
  }

  async create(key: string, body: Uint8Array): Promise<boolean> {
    const condition = { headers: { 'if-none-match': '*' }, tolerated: 'PreconditionFailed' };
    const asked = { method: 'PUT', path: this.pathOf(key), body, ...condition } as const;
    return (await this.requests.send(`write ${key}`, asked)) !== undefined;
  }

  async keys(folder: string): Promise<string[]> {
    return (await this.list(folder)).map(({ key }) => key);
  }

  async list(folder: string): Promise<ListedObject[]> {
    return (await this.listing(folder, 'Contents')).flatMap((entry) => {
      const name = textOf(entry, 'Key').slice(this.prefix.length + folder.length);
      if (!PLAIN_NAME.test(name)) return [];
      return {
        key: folder + name,
        bytes: Number(textOf(entry, 'Size')),
        storedAt: Date.parse(textOf(entry, 'LastModified')),
      };
    });
  }

  async folders(folder: string): Promise<string[]> {
    const prefixes = (await this.listing(folder, 'CommonPrefixes')).map((entry) => textOf(entry, 'Prefix'));
    return prefixes.map((prefix) => prefix.slice(this.prefix.length + folder.length, -1));
  }

  async remove(key: string): Promise<void> {
    await this.requests.send(`remove ${key}`, { method: 'DELETE', path: this.pathOf(key), tolerated: 'NoSuchKey' });
  }

  private pathOf(key: string): string {
    return `/${this.name}/${this.prefix}${key}`;
  }

  /** What each such element holds, on all pages. Retention trusts a listing to be whole, so a doubtful one fails. */
  private async listing(folder: string, element: string): Promise<string[]> {
    const query = new URLSearchParams({ 'list-type': '2', delimiter: '/', prefix: this.prefix + folder });
    const entries: string[] = [];
    for (;;) {
      const path = `/${this.name}?${query.toString()}`;
      const page = String(await this.requests.send(`list ${folder}`, { method: 'GET', path }));
      const isTruncated = page.trimEnd().endsWith('</ListBucketResult>') ? textOf(page, 'IsTruncated') : '';
      const next = textOf(page, 'NextContinuationToken');
      entries.push(...elementsOf(page, element));
      if (isTruncated === 'false') return entries;
      if (isTruncated !== 'true' || next === '' || next === query.get('continuation-token')) {
        throw new GridError('UNAVAILABLE', `cannot list ${folder}: the endpoint's answer is not a whole S3 listing`);
      }
      query.set('continuation-token', next);
    }
  }
}

/** The elements of a listing have no attributes, and none lies within another of its name. */
function elementsOf(xml: string, element: string): string[] {
  const opened = xml.split(`<${element}>`).slice(1);
  return opened.map((rest) => rest.split(`</${element}>`, 1)[0]);
}

function textOf(xml: string, element: string): string {
  const [text = ''] = elementsOf(xml, element);
  return text.replace(/&(?:(amp|lt|gt|quot|apos)|#(\d{1,3}|x[\da-fA-F]{1,2}));/g, (_, name?: string, code?: string) =>
    name === undefined ? String.fromCharCode(Number(`0${code}`)) : ENTITIES[name],
  );
}

import { expect } from 'chai';
import fc from 'fast-check';
import { createHmac } from 'node:crypto';
import { createToken } from '../../src/index.ts';
import { checkedSecrets, Keyring, secretLines } from '../../src/platform/keyring.ts';
import { createTokenAt } from '../../src/platform/tokens.ts';
import { LEVELS } from '../../src/wire/rights.ts';
import { schema, SECRET } from './fixture.ts';

const NOW = Date.UTC(2030, 0, 1);
const HOUR = 3_600_000;
const admit = (token: string, now = NOW, secrets = [SECRET]) =>
  new Keyring(
    () => secrets,
    () => now,
  ).admit(token);

/** As RFC 7515 has it, and so as another language's library would make it. */
function jwt(claims: unknown, secret = SECRET, alg = 'HS256') {
  const signed = [{ typ: 'JWT', alg }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  return `${signed}.${alg === 'none' ? '' : createHmac('sha256', secret).update(signed).digest('base64url')}`;
}

describe('a token', () => {
  it('gives each table, with its hidden ones, the highest level that names it', () => {
    const names = fc.subarray(['*', ...schema.model.tables.map(({ name }) => name)]);
    const property = fc.property(fc.record({ read: names, write: names, admin: names }), (grant) => {
      const { rights } = admit(createTokenAt(NOW, { secret: SECRET, monitor: true, ...grant }));
      for (const table of schema.model.stored) {
        const [name] = table.name.split('.');
        LEVELS.forEach((level, rank) => {
          const lists = LEVELS.slice(name === '' ? 2 : rank).flatMap((each) => grant[each]);
          expect(rights.may(level, table)).to.equal(lists.includes('*') || lists.includes(name));
        });
      }
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  it('lasts an hour unless it says otherwise', () => {
    const make = (expiresIn?: string) => createTokenAt(NOW, { secret: SECRET, read: ['*'], expiresIn });
    admit(make(), NOW + HOUR - 1);
    expect(() => admit(make(), NOW + HOUR)).to.throw(/expired/);
    admit(make('30d'), NOW + 719 * HOUR);
    admit(make('never'), NOW + 1e6 * HOUR);
  });

  it('is refused with any one character changed', () => {
    const token = createTokenAt(NOW, { secret: SECRET, read: ['sale'] });
    for (let at = 0; at < token.length; at++) {
      const changed = token.slice(0, at) + (token[at] === 'A' ? 'B' : 'A') + token.slice(at + 1);
      expect(() => admit(changed)).to.throw(/nor signed/);
    }
  });

  it('may be made elsewhere, as a JSON Web Token', () => {
    const claims = { aud: 'firngrid', sub: 'Åsa', exp: NOW / 1000 + 1, admin: ['*'] };
    expect(admit(jwt(claims)).rights.isAdmin).to.equal(true);
    const refused = [
      [jwt(claims, SECRET, 'none'), /nor signed/],
      [jwt({ ...claims, aud: 'another service' }), /claims/],
      [jwt({ ...claims, admin: '*' }), /claims/],
      [jwt({ ...claims, exp: 'never' }), /claims/],
      [jwt(null), /claims/],
      [jwt({ ...claims, nbf: NOW / 1000 + 1 }), /not valid yet/],
      [jwt({ ...claims, sub: 'x'.repeat(8000) }), /nor signed/],
    ] as const;
    for (const [token, message] of refused) expect(() => admit(token)).to.throw(message);
    expect(() => admit(jwt(claims, 'short'), NOW, ['short'])).to.throw(/nor signed/);
  });

  it('is not made of bad options', () => {
    const bad = [
      [{ secret: 'short' }, /32 characters/],
      [{ read: [] }, /needs a right/],
      [{ read: 'sale' }, /list of names/],
      [{ expiresIn: '5 minutes' }, /lifetime.*units/],
      [{ expires: '5m' }, /no option "expires"/],
      [{ name: '' }, /name/],
      [{ read: Array.from({ length: 1000 }, (_, at) => `table${at}`) }, /8000 characters/],
    ] as const;
    for (const [options, message] of bad)
      expect(() => createToken({ secret: SECRET, read: ['sale'], ...(options as object) })).to.throw(message);
  });
});

describe('a file of secrets', () => {
  it('makes no secret of a comment, nor of one that is commented out', () => {
    expect(secretLines(`# since March\r\n${SECRET}\r\n\n  #the earlier ${SECRET}\n`)).to.deep.equal([SECRET]);
  });

  it('is refused if a secret is wrapped, and leaves a line that could be guessed', () => {
    expect(() => checkedSecrets(secretLines(`${SECRET}\nQw==\n`))).to.throw(/16 characters/);
  });
});

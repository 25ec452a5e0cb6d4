import { expect } from 'chai';
import { type ErrorCode, GridError } from '../../src/base/errors.ts';

/** Asserts that the call fails with this code and a matching message, and returns the error. */
export async function expectRejection(call: Promise<unknown>, code: ErrorCode, message = /./): Promise<GridError> {
  const error = await call.then(
    () => expect.fail(`expected ${code}, but the call succeeded`),
    (reason: GridError) => reason,
  );
  expect(error).to.be.instanceOf(GridError);
  expect(error.code, error.message).to.equal(code);
  expect(error.message).to.match(message);
  return error;
}
